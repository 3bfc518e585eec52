//! Before the first step: globals, the roster of agents, and the settings.
#![allow(unsafe_code)]

use std::sync::Arc;

use crate::agent::Agent;
use crate::draw::{Purpose, Stream};
use crate::event::{Event, Key};
use crate::instant::Time;
use crate::machine::{Failed, Host, Machine, Trouble};
use crate::outcome::{Site, Status};
use crate::program::{Code, FAILED, MAX_AGENTS, PointId, Program, SettingKey, slot};
use crate::record::Record;
use crate::roster::{Members, Roster};
use crate::run::{Argument, Job};
use crate::settings::{Advance, Clock, Forecast, Overrides, Protocol, Window};
use crate::value::{Layout, Statics};
use crate::watch::{Watch, byte_count};
use dcop_problems::problem::Problem;

/// All that the workers of a run share. None of it changes.
pub(crate) struct World {
    pub program: Arc<Program>,
    pub problem: Option<Arc<Problem>>,
    pub watch: Arc<Watch>,
    pub roster: Roster,
    pub globals: Vec<u64>,
    pub settings: Settings,
    pub is_last_run: bool,
    _statics: Statics,
}

pub(crate) struct Settings {
    pub clock: Clock,
    pub op_time: i64,
    pub until: Option<i64>,
    pub seed: i64,
    pub network: Network,
    pub protocol: Protocol,
    pub brake: Brake,
    /// For the agent types that have a `sync` block.
    pub own_brakes: Vec<Option<Brake>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Network {
    pub latency: i64,
    pub jitter: Term,
    pub bandwidth: Term,
    pub loss: Term,
    pub fifo: bool,
    /// On reliable links, the time after which a lost message is sent again.
    pub retry: Option<i64>,
}

impl Network {
    /// The delay of every message to another agent, if it is the same and none is lost.
    pub(crate) fn constant_delay(&self) -> Option<i64> {
        let is_plain = self.bandwidth == Term::Constant(f64::INFINITY.to_bits())
            && self.loss == Term::Constant(0);
        match self.jitter {
            Term::Constant(jitter) if is_plain => self.latency.checked_add((jitter as i64).max(0)),
            _ => None,
        }
    }

    /// The latency, unless no message takes any time at all.
    pub(crate) fn least_delay(&self) -> Option<i64> {
        (self.constant_delay() != Some(0)).then_some(self.latency)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Term {
    Constant(u64),
    PerMessage(PointId),
    /// A whole number drawn for each message, from 0 up to but excluding this.
    Below(u64),
}

/// The probabilistic protocol's settings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Brake {
    pub window: Window,
    pub advance: Advance,
    pub forecast: Forecast,
}

pub(crate) const DEFAULT_SEED: i64 = 1;
/// A lost message is missed after a round trip, or after so many ns if that takes no time.
const RETRY_WITHOUT_LATENCY: i64 = 1_000_000;

/// For code that runs while no other does.
pub(crate) struct Alone;

impl Host for Alone {
    fn poll(&mut self, _: Key, _: &mut Vec<Record>) -> bool {
        true
    }
}

struct Setup<'a> {
    program: &'a Program,
    code: &'a dyn Code,
    machine: Machine,
    /// Lends globals a random stream.
    nobody: Agent,
    globals: Vec<u64>,
    statics: Statics,
}

/// `seed` is set as soon as it is known, since a global's error may depend on it.
pub(crate) fn set_up(
    job: &Job,
    code: &dyn Code,
    watch: &Arc<Watch>,
    seed: &mut i64,
) -> Result<World, Trouble> {
    let program = &*job.program;
    let mut setup = Setup {
        program,
        code,
        machine: Machine::new(job.program.clone(), job.problem.clone(), watch.clone()),
        nobody: Agent::new(0, 0, global_stream(DEFAULT_SEED), std::ptr::null()),
        globals: vec![0; program.global_words],
        statics: Statics::default(),
    };
    // No id belongs to a type whose place is not yet known.
    setup.globals[..2 * program.agents.len()].fill(i64::MAX as u64);
    let settings = setup.evaluate_globals(job, seed).and_then(|()| {
        setup.admit_agents(job.fabric.map_or(1, |fabric| fabric.ranks()))?;
        setup.settings(&job.overrides, *seed)
    });
    match settings {
        Err(Failed) => Err(setup.machine.trouble.take().expect("a failure has a reason")),
        Ok(settings) => Ok(World {
            program: job.program.clone(),
            problem: job.problem.clone(),
            watch: watch.clone(),
            roster: setup.machine.roster,
            globals: setup.globals,
            settings,
            is_last_run: job.is_last,
            _statics: setup.statics,
        }),
    }
}

fn global_stream(seed: i64) -> Stream {
    Stream::new(seed, Purpose::Globals, "", 0)
}

impl Setup<'_> {
    fn call(&mut self, point: PointId) -> Result<&[u64], Failed> {
        self.machine.globals = self.globals.as_ptr();
        let mut host = Alone;
        self.machine.attend(&mut host, Key::default());
        match self.machine.enter(self.code.entry(point), point, &mut self.nobody) {
            FAILED => Err(Failed),
            _ => Ok(&self.machine.io()[slot::VALUES..]),
        }
    }

    fn refuse(&mut self, site: Site, message: String) -> Failed {
        self.machine.fail(message);
        self.machine.trouble.iter_mut().for_each(|trouble| trouble.chain.push(site));
        Failed
    }

    /// The model's own seed is known only part of the way through.
    fn evaluate_globals(&mut self, job: &Job, seed: &mut i64) -> Result<(), Failed> {
        let mut known = vec![false; self.globals.len()];
        self.enrol(&known)?;
        for before_seed in [true, false] {
            self.nobody.stream = global_stream(*seed);
            let globals = self.program.globals.iter().enumerate();
            for (index, global) in globals.filter(|(_, global)| global.before_seed == before_seed) {
                let words = match job.arguments.iter().rfind(|(given, _)| *given == index) {
                    Some((_, Argument::Word(word))) => vec![*word],
                    Some((_, Argument::Text(text))) => {
                        vec![self.statics.literal(self.program.layouts.byte(), text.as_bytes())]
                    }
                    None => self.call(global.value)?[..global.layout.words].to_vec(),
                };
                // SAFETY: the value owns these, and the program outlives the run.
                global
                    .layout
                    .references
                    .iter()
                    .for_each(|&at| unsafe { self.statics.adopt(words[at]) });
                self.globals[global.at..][..words.len()].copy_from_slice(&words);
                known[global.at] = true;
                self.enrol(&known)?;
            }
            if before_seed && job.overrides.seed.is_none() {
                *seed = self.word(SettingKey::Seed, None)?.map_or(*seed, |word| word as i64);
            }
        }
        Ok(())
    }

    /// Gives ids to the next agent types whose counts are known.
    fn enrol(&mut self, known: &[bool]) -> Result<(), Failed> {
        while let Some(next) = self.program.agents.get(self.machine.roster.types.len()) {
            let (count, site) = match next.count {
                Some((at, _)) if !known[at] => break,
                Some((at, site)) => (self.globals[at] as i64, site),
                None => (1, self.program.points[next.start as usize].site),
            };
            if self.machine.roster.types.len() > usize::from(u16::MAX) {
                return Err(self.refuse(site, "a model has at most 65536 types of agent".into()));
            }
            let first = self.machine.roster.agents();
            if !(0..=i64::from(MAX_AGENTS - first)).contains(&count) {
                let name = &next.name;
                let rule = format!("a model has from 0 to {MAX_AGENTS} agents in all");
                return Err(
                    self.refuse(site, format!("there cannot be {count} of `{name}`: {rule}"))
                );
            }
            let at = 2 * self.machine.roster.types.len();
            self.globals[at..at + 2].copy_from_slice(&[u64::from(first), count as u64]);
            let (ids, single) = (first..first + count as u32, next.count.is_none());
            self.machine.roster.types.push(Members { name: next.name.clone(), ids, single });
        }
        Ok(())
    }

    /// Refuses agents that would not fit, before any is made.
    fn admit_agents(&mut self, ranks: usize) -> Result<(), Failed> {
        // Its first event is in the queue twice over while that is sorted.
        let each = |state: &Layout| size_of::<Agent>() + 2 * size_of::<Event>() + 8 * state.words;
        let types = self.program.agents.iter().zip(&self.machine.roster.types);
        let bytes =
            types.map(|(agents, members)| members.ids.len() * each(&agents.state)).sum::<usize>()
                / ranks;
        if bytes < 1 << 20 || self.machine.watch.admit(bytes as u64) {
            return Ok(());
        }
        let (agents, limit) = (self.machine.roster.agents(), self.machine.watch.memory_limit());
        let message =
            format!("{agents} agents take {}, which would pass {limit}", byte_count(bytes as f64));
        Err(self.machine.fail_with(Status::Memory, message))
    }

    fn find(&self, key: SettingKey, agent_type: Option<usize>) -> Option<(PointId, bool)> {
        let mut settings = self.program.settings.iter();
        let setting =
            settings.find(|setting| (setting.key, setting.agent_type) == (key, agent_type));
        setting.map(|setting| (setting.value, setting.per_message))
    }

    /// The first word of a setting's value, once it is found to be in range.
    fn word(&mut self, key: SettingKey, agent_type: Option<usize>) -> Result<Option<u64>, Failed> {
        let Some((point, _)) = self.find(key, agent_type) else { return Ok(None) };
        let word = match self.call(point)? {
            // `adaptive`
            [0, ..] if key == SettingKey::Advance => return Ok(Some(f64::NAN.to_bits())),
            [_, probability, ..] if key == SettingKey::Advance => *probability,
            words => words[0],
        };
        match out_of_range(key, word) {
            Some(message) => Err(self.refuse(self.program.points[point as usize].site, message)),
            None => Ok(Some(word)),
        }
    }

    /// A flag's value, else the model's.
    fn choose<T>(
        &mut self,
        flag: Option<T>,
        key: SettingKey,
        agent_type: Option<usize>,
        from_word: impl Fn(u64) -> T,
    ) -> Result<Option<T>, Failed> {
        if flag.is_some() { Ok(flag) } else { Ok(self.word(key, agent_type)?.map(from_word)) }
    }

    /// A setting that a module may need to be `true`. The model's own comes first.
    fn switch(&mut self, key: SettingKey, name: &str) -> Result<Option<bool>, Failed> {
        let is_on = self.word(key, None)?.map(|word| word != 0);
        let mut settings = self.program.settings.iter().filter(|setting| setting.key == key);
        if is_on == Some(false)
            && let Some(own) = settings.next()
            && let Some(module) = settings.find_map(|setting| setting.module.as_ref())
        {
            let message =
                format!("`{name}` is false, but the module `{module}` needs it to be true");
            return Err(self.refuse(self.program.points[own.value as usize].site, message));
        }
        Ok(is_on)
    }

    fn term(&mut self, key: SettingKey, default: u64) -> Result<Term, Failed> {
        match self.find(key, None) {
            Some((point, true)) => Ok(Term::PerMessage(point)),
            _ => Ok(Term::Constant(self.word(key, None)?.unwrap_or(default))),
        }
    }

    fn brake(
        &mut self,
        flags: &Overrides,
        of: Option<usize>,
        base: Brake,
    ) -> Result<Brake, Failed> {
        let window =
            self.choose(flags.window, SettingKey::WindowCount, of, |n| Window::Count(n as i64))?;
        let window =
            self.choose(window, SettingKey::WindowSpan, of, |ns| Window::Span(ns as i64))?;
        let advance = self.choose(flags.advance, SettingKey::Advance, of, |bits| {
            let probability = f64::from_bits(bits);
            if probability.is_nan() { Advance::Adaptive } else { Advance::Probability(probability) }
        })?;
        let forecast =
            self.choose(flags.forecast, SettingKey::Forecast, of, |at| Forecast::ALL[at as usize])?;
        Ok(Brake {
            window: window.unwrap_or(base.window),
            advance: advance.unwrap_or(base.advance),
            forecast: forecast.unwrap_or(base.forecast),
        })
    }

    fn settings(&mut self, flags: &Overrides, seed: i64) -> Result<Settings, Failed> {
        let time = |word| word as i64;
        let latency = self.choose(flags.latency, SettingKey::Latency, None, time)?.unwrap_or(0);
        let round_trip =
            if latency > 0 { latency.saturating_mul(2) } else { RETRY_WITHOUT_LATENCY };
        let retry = self.choose(None, SettingKey::Retry, None, time)?.unwrap_or(round_trip);
        let network = Network {
            latency,
            jitter: match flags.jitter {
                Some(0) => Term::Constant(0),
                Some(most) => Term::Below(most as u64 + 1),
                None => self.term(SettingKey::Jitter, 0)?,
            },
            bandwidth: self.term(SettingKey::Bandwidth, f64::INFINITY.to_bits())?,
            loss: match flags.loss {
                Some(loss) => Term::Constant(loss.to_bits()),
                None => self.term(SettingKey::Loss, 0)?,
            },
            fifo: self.switch(SettingKey::Fifo, "fifo")?.unwrap_or(true),
            retry: self.switch(SettingKey::Reliable, "reliable")?.unwrap_or(false).then_some(retry),
        };
        let (window, advance) = (Window::Count(32), Advance::Adaptive);
        let brake = self.brake(flags, None, Brake { window, advance, forecast: Forecast::Mean })?;
        let program = self.program;
        let own_brakes = (0..program.agents.len()).map(Some).map(|of| {
            let has_block = program.settings.iter().any(|setting| setting.agent_type == of);
            has_block.then(|| self.brake(flags, of, brake)).transpose()
        });
        let own_brakes = own_brakes.collect::<Result<_, _>>()?;
        let clock =
            self.choose(flags.clock, SettingKey::Clock, None, |at| Clock::ALL[at as usize])?;
        let protocol = self
            .choose(flags.protocol, SettingKey::Protocol, None, |at| Protocol::ALL[at as usize])?;
        Ok(Settings {
            clock: clock.unwrap_or(Clock::Cpu),
            op_time: self.choose(None, SettingKey::OpTime, None, time)?.unwrap_or(1),
            until: self.choose(flags.until, SettingKey::Until, None, time)?,
            seed,
            network,
            protocol: protocol.unwrap_or(Protocol::Sequential),
            brake,
            own_brakes,
        })
    }
}

/// What is wrong with a setting's value, if anything.
pub(crate) fn out_of_range(key: SettingKey, word: u64) -> Option<String> {
    let (int, float) = (word as i64, f64::from_bits(word));
    let is_probability = (0.0..=1.0).contains(&float);
    let (name, rule, value) = match key {
        SettingKey::OpTime if int < 0 => ("op_time", "0s or more", Time(int).to_string()),
        SettingKey::Latency if int < 0 => ("latency", "0s or more", Time(int).to_string()),
        SettingKey::Until if int <= 0 => ("until", "positive", Time(int).to_string()),
        SettingKey::Retry if int <= 0 => ("retry", "positive", Time(int).to_string()),
        SettingKey::WindowSpan if int <= 0 => ("window", "positive", Time(int).to_string()),
        SettingKey::WindowCount if int <= 0 => ("window", "positive", int.to_string()),
        SettingKey::Bandwidth if float <= 0.0 => ("bandwidth", "positive", format!("{float:?}")),
        SettingKey::Loss if !is_probability => ("loss", "from 0.0 to 1.0", format!("{float:?}")),
        SettingKey::Advance if !is_probability => {
            ("advance", "from 0.0 to 1.0", format!("{float:?}"))
        }
        _ => return None,
    };
    Some(format!("`{name}` must be {rule}, but is {value}"))
}
