//! Times one step, leaving out what the thread did for the simulator or spent off the processor.
//!
//! The thread's CPU clock takes longer to read than most steps take to run, so steps are timed
//! by the cycle counter. The CPU clock is consulted when one is long enough to have been preempted.

use cpu_time::ThreadTime;

use super::counter::Counter;

/// The scheduler never takes the processor away for less.
const SUSPECT_NS: f64 = 10_000.0;
/// The two clocks are compared at least this often, so that calibration error cannot build up.
const STALE_NS: f64 = 500_000.0;
/// The cost of a reading follows the core's speed, so it is a running mean over so many.
const OVERHEAD_MEMORY: f64 = 16.0;

/// The clocks that a stopwatch reads. Tests bring their own.
pub(super) trait Clocks {
    fn ns_per_tick(&self) -> f64;
    fn rough_ticks(&mut self) -> u64;
    fn fenced_ticks(&mut self) -> u64;
    fn cpu_ns(&mut self) -> u64;
}

impl Clocks for Counter {
    #[inline]
    fn ns_per_tick(&self) -> f64 {
        self.ns_per_tick
    }

    #[inline]
    fn rough_ticks(&mut self) -> u64 {
        self.rough()
    }

    #[inline]
    fn fenced_ticks(&mut self) -> u64 {
        self.fenced()
    }

    fn cpu_ns(&mut self) -> u64 {
        ThreadTime::now().as_duration().as_nanos() as u64
    }
}

/// What a step took. A very short one may come out below zero, which a mean evens out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Reading {
    pub ns: f64,
    /// The longest stretch between two pauses. An interruption falls within one stretch.
    pub longest_ns: f64,
}

#[derive(Clone)]
pub(super) struct Stopwatch<C = Counter> {
    clocks: C,
    suspect: u64,
    stale: u64,
    /// The ticks that a step takes which does nothing.
    overhead: f64,
    /// The latest reading of the counter.
    mark: u64,
    /// Both clocks at one moment, since which the thread was not preempted between steps.
    baseline: (u64, u64),
    pub is_running: bool,
    /// The stretches of the step that have ended.
    banked: Reading,
}

impl<C: Clocks> Stopwatch<C> {
    pub fn new(mut clocks: C) -> Self {
        let [suspect, stale] = [SUSPECT_NS, STALE_NS].map(|ns| (ns / clocks.ns_per_tick()) as u64);
        let mut gaps = [(); 33].map(|()| {
            let before = clocks.fenced_ticks();
            clocks.fenced_ticks().wrapping_sub(before)
        });
        gaps.sort_unstable();
        let mut watch = Stopwatch {
            clocks,
            suspect,
            stale,
            overhead: gaps[gaps.len() / 2] as f64,
            mark: 0,
            baseline: (0, 0),
            is_running: false,
            banked: Reading::default(),
        };
        watch.rebase();
        watch
    }

    #[cold]
    fn rebase(&mut self) {
        // Reading the CPU clock enters the system, where preemption is likeliest. The counter is
        // read second, so time lost there falls before the baseline on both clocks.
        let cpu = self.clocks.cpu_ns();
        self.mark = self.clocks.fenced_ticks();
        self.baseline = (self.mark, cpu);
    }

    /// Cheap, and good enough for a step that turns out to be long.
    #[inline(always)]
    pub fn start_roughly(&mut self) {
        self.banked = Reading::default();
        self.catch_up();
    }

    #[inline(always)]
    pub fn start(&mut self) {
        self.banked = Reading::default();
        self.resume();
    }

    /// Takes the reading of a step that did nothing, which should have been zero.
    pub fn calibrate(&mut self, empty: Reading) {
        let error = (empty.ns / self.clocks.ns_per_tick()).min(self.overhead);
        self.overhead += error / OVERHEAD_MEMORY;
    }

    #[inline(always)]
    pub fn resume(&mut self) {
        self.catch_up();
        self.mark = self.clocks.fenced_ticks();
    }

    #[inline]
    fn catch_up(&mut self) {
        self.is_running = true;
        let now = self.clocks.rough_ticks();
        let idle = now.wrapping_sub(std::mem::replace(&mut self.mark, now));
        if idle > self.suspect || now.wrapping_sub(self.baseline.0) > self.stale {
            self.rebase();
        }
    }

    /// Gives what the step has taken so far.
    #[inline(always)]
    pub fn pause(&mut self) -> Reading {
        let now = self.clocks.fenced_ticks();
        self.is_running = false;
        let began = std::mem::replace(&mut self.mark, now);
        let taken = now.wrapping_sub(began);
        let mut ns = (taken as f64 - self.overhead) * self.clocks.ns_per_tick();
        if taken > self.suspect {
            ns = ns.min(self.on_processor(began));
        }
        self.banked.ns += ns;
        self.banked.longest_ns = self.banked.longest_ns.max(ns);
        self.banked
    }

    #[cold]
    fn on_processor(&mut self, since: u64) -> f64 {
        let (base_ticks, base_cpu) = self.baseline;
        self.rebase();
        let before = since.wrapping_sub(base_ticks) as f64 * self.clocks.ns_per_tick();
        ((self.baseline.1 - base_cpu) as f64 - before).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two ticks to the ns. A reading of the counter takes 10 ns.
    #[derive(Default)]
    struct Scripted {
        wall: u64,
        cpu: u64,
    }

    impl Scripted {
        fn work(&mut self, ns: u64) {
            self.wall += ns;
            self.cpu += ns;
        }
    }

    impl Clocks for Scripted {
        fn ns_per_tick(&self) -> f64 {
            0.5
        }

        fn rough_ticks(&mut self) -> u64 {
            self.fenced_ticks()
        }

        fn fenced_ticks(&mut self) -> u64 {
            self.work(10);
            self.wall * 2
        }

        fn cpu_ns(&mut self) -> u64 {
            self.cpu
        }
    }

    fn timed(before: impl Fn(&mut Scripted), step: impl Fn(&mut Stopwatch<Scripted>)) -> Reading {
        let mut watch = Stopwatch::new(Scripted::default());
        before(&mut watch.clocks);
        watch.start();
        step(&mut watch);
        watch.pause()
    }

    #[test]
    fn a_step_takes_its_time_less_the_measuring() {
        assert_eq!(timed(|clocks| clocks.work(700), |watch| watch.clocks.work(300)).ns, 300.0);
        assert_eq!(timed(|_| (), |_| ()).ns, 0.0);
    }

    #[test]
    fn the_measuring_is_taken_to_cost_what_empty_steps_have_lately_read() {
        let mut watch = Stopwatch::new(Scripted::default());
        let step = |watch: &mut Stopwatch<Scripted>, ns: u64| {
            watch.start();
            watch.clocks.work(ns + 6);
            watch.pause()
        };
        for _ in 0..200 {
            let empty = step(&mut watch, 0);
            watch.calibrate(empty);
        }
        assert_eq!(step(&mut watch, 300).ns.round(), 300.0);
    }

    #[test]
    fn time_off_the_processor_is_never_charged() {
        let preempted = |watch: &mut Stopwatch<Scripted>| {
            watch.clocks.work(50_000);
            watch.clocks.wall += 4_000_000;
        };
        assert!((50_000.0..50_050.0).contains(&timed(|clocks| clocks.work(900), preempted).ns));
    }

    #[test]
    fn preemption_between_steps_takes_nothing_from_the_next() {
        let reading = timed(|clocks| clocks.wall += 30_000, |watch| watch.clocks.work(50_000));
        assert!((50_000.0..50_050.0).contains(&reading.ns));
    }

    #[test]
    fn the_work_during_a_pause_is_left_out() {
        let polled = |watch: &mut Stopwatch<Scripted>| {
            watch.clocks.work(400);
            watch.pause();
            watch.clocks.work(5_000);
            watch.resume();
            watch.clocks.work(200);
        };
        assert_eq!(timed(|_| (), polled), Reading { ns: 600.0, longest_ns: 400.0 });
    }
}
