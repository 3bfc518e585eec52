//! A mean and its 95% confidence interval.

use serde::Serialize;

use crate::report::words;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub mean: f64,
    /// Half the width of Student's interval; `None` with a single observation, or an infinite one.
    pub margin: Option<f64>,
}

impl Estimate {
    pub fn of(observations: &[f64]) -> Option<Estimate> {
        let mean = mean(observations)?;
        let count = observations.len() as f64;
        let margin = (count > 1.0 && mean.is_finite()).then(|| {
            let spread = observations.iter().map(|value| value - mean).fold(0.0, f64::hypot);
            distrs::StudentsT::ppf(0.975, count - 1.0) * (spread / ((count - 1.0) * count).sqrt())
        });
        Some(Estimate { mean, margin })
    }

    pub fn is_finite(&self) -> bool {
        (self.mean.abs() + self.margin.unwrap_or(0.0)).is_finite()
    }

    pub fn written(self, is_time: bool) -> String {
        match self.margin {
            Some(margin) if margin > 0.0 => words::interval(self.mean, margin, is_time),
            _ => words::figure(self.mean, is_time),
        }
    }

    /// From the runs on each problem. Runs on one problem are not independent draws of a problem,
    /// so where there are several problems each counts once, by its mean.
    pub fn across(problems: &[Vec<f64>]) -> Option<Estimate> {
        match problems {
            [runs] => Estimate::of(runs),
            _ => Estimate::of(&problems.iter().filter_map(|runs| mean(runs)).collect::<Vec<_>>()),
        }
    }
}

/// Summed as differences from the first, so that equal values give exactly that value.
fn mean(values: &[f64]) -> Option<f64> {
    let first = Some(*values.first()?).filter(|first| first.is_finite()).unwrap_or(0.0);
    Some(first + values.iter().map(|value| value - first).sum::<f64>() / values.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_is_students() {
        // The standard error is sqrt(2.5 / 5), and the tables give t = 2.7764 for 4 degrees.
        let estimate = Estimate::of(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        assert_eq!(estimate.mean, 3.0);
        assert!((estimate.margin.unwrap() - 2.7764 * 0.5f64.sqrt()).abs() < 1e-4);
        assert_eq!(Estimate::of(&[0.1; 3]), Some(Estimate { mean: 0.1, margin: Some(0.0) }));
        assert_eq!(Estimate::of(&[7.0]), Some(Estimate { mean: 7.0, margin: None }));
        assert_eq!(Estimate::of(&[]), None);
    }

    #[test]
    fn infinite_and_huge_observations_keep_their_mean() {
        let written = |observations: &[f64]| Estimate::of(observations).unwrap().written(false);
        assert_eq!(written(&[f64::INFINITY, 1.0]), "inf");
        assert_eq!(written(&[1.0, f64::NEG_INFINITY]), "-inf");
        assert_eq!(written(&[1e200, 3e200]), "2.000e200 ± 1.3e201");
    }

    #[test]
    fn each_of_several_problems_counts_once() {
        let problems = [vec![1.0, 1.0, 1.0, 1.0], vec![2.0, 4.0], vec![]];
        assert_eq!(Estimate::across(&problems), Estimate::of(&[1.0, 3.0]));
    }
}
