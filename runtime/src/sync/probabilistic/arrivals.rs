//! The arrivals that one logical process has seen from outside, and its forecast of the next.

use std::collections::VecDeque;

use super::forecast::next_gap;
use crate::settings::{Forecast, Window};

/// A wider window is cut to so many arrivals.
const WIDEST_WINDOW: usize = 1 << 16;
/// The weight of the latest error in the running mean of errors.
const ERROR_WEIGHT: f32 = 0.125;

pub(super) struct Arrivals {
    window: Window,
    method: Forecast,
    /// The gaps in the window, oldest first, and their sum.
    gaps: VecDeque<f64>,
    span: f64,
    /// The time of the latest arrival.
    pub last: i64,
    /// The gaps that have come or gone since `gap` was forecast.
    changes: usize,
    /// The gap to expect. It is infinite until something has arrived.
    pub gap: f32,
    /// The mean gap, in which distances are measured. A forecast may be next to nothing.
    pub scale: f32,
    /// The mean error of recent forecasts, as a share of forecast and outcome together.
    error: f32,
}

impl Arrivals {
    /// `since` is the simulated time from which it watches.
    pub(super) fn new(window: Window, method: Forecast, since: i64) -> Arrivals {
        let (gaps, gap) = (VecDeque::new(), f32::INFINITY);
        Arrivals {
            window,
            method,
            gaps,
            span: 0.0,
            last: since,
            changes: 0,
            gap,
            scale: gap,
            error: 0.5,
        }
    }

    /// From 0, where forecasts are no guide, to 1, where they come true.
    #[inline]
    pub(super) fn confidence(&self) -> f32 {
        (1.0 - 2.0 * self.error).max(0.0)
    }

    /// `time` is after the last. Gives the time that had been forecast, if one had.
    pub(super) fn observe(&mut self, time: i64) -> Option<i64> {
        let (gap, last) = ((time - self.last) as f64, std::mem::replace(&mut self.last, time));
        let forecast = self.gap.is_finite().then(|| last.saturating_add(self.gap as i64));
        if forecast.is_some() {
            let error = (gap as f32 - self.gap).abs() / (gap as f32 + self.gap);
            self.error += ERROR_WEIGHT * (error - self.error);
        }
        self.gaps.push_back(gap);
        (self.span, self.changes) = (self.span + gap, self.changes + 1);
        // The latest gap always stays.
        while self.gaps.len() > 1 && self.has_too_many() {
            self.span -= self.gaps.pop_front().unwrap_or(0.0);
        }
        // A mean or median changes slowly. The others follow the last gap, if the window is short.
        let patience = match self.method {
            Forecast::Mean | Forecast::Median => self.gaps.len() / 4,
            _ => self.gaps.len() / 64,
        };
        if self.changes > patience {
            self.changes = 0;
            self.scale = ((self.span / self.gaps.len() as f64) as f32).max(1.0);
            self.gap = (next_gap(self.method, self.gaps.make_contiguous()) as f32).max(1.0);
        }
        forecast
    }

    fn has_too_many(&self) -> bool {
        self.gaps.len() > WIDEST_WINDOW
            || match self.window {
                Window::Count(count) => self.gaps.len() as i64 > count,
                Window::Span(span) => self.span - self.gaps[0] > span as f64,
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(window: Window, times: impl IntoIterator<Item = i64>) -> Arrivals {
        let mut arrivals = Arrivals::new(window, Forecast::Mean, 0);
        times.into_iter().for_each(|time| _ = arrivals.observe(time));
        arrivals
    }

    #[test]
    fn a_window_is_a_count_or_a_span() {
        let times = [100, 200, 210, 220, 224];
        assert_eq!(after(Window::Count(2), times).gap, 7.0);
        assert_eq!(after(Window::Span(15), times).gap, 8.0);
        assert_eq!(after(Window::Span(1), times).gap, 4.0);
    }

    #[test]
    fn a_forecast_of_no_gap_leaves_the_scale_alone() {
        let mut arrivals = Arrivals::new(Window::Count(32), Forecast::Arima, 0);
        (1..=64).for_each(|at| _ = arrivals.observe(at / 4 * 4_000 + at));
        assert!(arrivals.gap < 300.0, "{}", arrivals.gap);
        assert_eq!(arrivals.scale, 1_001.0);
    }

    #[test]
    fn a_steady_beat_earns_confidence_and_bursts_do_not() {
        let beat = after(Window::Count(8), (1..40).map(|at| at * 100));
        let bursts = after(Window::Count(8), (1..40).map(|at| at / 4 * 1_000 + at));
        assert!(beat.confidence() > 0.95);
        assert_eq!(bursts.confidence(), 0.0);
    }
}
