//! The ways to forecast the next gap between arrivals from the last ones, oldest first.

use crate::settings::Forecast;

/// The weight of the latest gap in exponential smoothing.
const SMOOTHING: f64 = 0.25;
/// The highest autoregressive order of an ARIMA model.
const MOST_LAGS: usize = 6;

/// `gaps` is not empty.
pub(super) fn next_gap(method: Forecast, gaps: &[f64]) -> f64 {
    match method {
        Forecast::Mean => mean(gaps),
        Forecast::Median => median(gaps),
        Forecast::Smoothing => smoothed(gaps),
        Forecast::Autoregressive => autoregressive(gaps),
        Forecast::Arima => arima(gaps),
    }
}

fn mean(gaps: &[f64]) -> f64 {
    gaps.iter().sum::<f64>() / gaps.len() as f64
}

fn median(gaps: &[f64]) -> f64 {
    let mut gaps = gaps.to_vec();
    let is_even = gaps.len().is_multiple_of(2);
    let middle = gaps.len() / 2;
    let (below, &mut upper, _) = gaps.select_nth_unstable_by(middle, f64::total_cmp);
    if is_even { (below.iter().copied().fold(0.0, f64::max) + upper) / 2.0 } else { upper }
}

fn smoothed(gaps: &[f64]) -> f64 {
    gaps[1..].iter().fold(gaps[0], |level, gap| level + SMOOTHING * (gap - level))
}

/// Of order one: the mean, plus the last gap's deviation times the correlation of neighbours.
fn autoregressive(gaps: &[f64]) -> f64 {
    let mean = mean(gaps);
    let variance: f64 = gaps.iter().map(|gap| (gap - mean) * (gap - mean)).sum();
    let covariance: f64 = gaps.windows(2).map(|pair| (pair[0] - mean) * (pair[1] - mean)).sum();
    let correlation = if variance > 0.0 { covariance / variance } else { 0.0 };
    (mean + correlation * (gaps[gaps.len() - 1] - mean)).max(0.0)
}

/// The gaps are differenced once more if that makes them steadier, as a trend does.
fn arima(gaps: &[f64]) -> f64 {
    let spread = |series: &[f64]| autocovariance(&centred(series).1, 0);
    let changes = Vec::from_iter(gaps.windows(2).map(|pair| pair[1] - pair[0]));
    let has_trend = changes.len() > 1 && spread(&changes) < spread(gaps) / 4.0;
    if has_trend { gaps[gaps.len() - 1] + arma(&changes) } else { arma(gaps) }.max(0.0)
}

fn centred(series: &[f64]) -> (f64, Vec<f64>) {
    let mean = mean(series);
    (mean, series.iter().map(|value| value - mean).collect())
}

fn autocovariance(centred: &[f64], lag: usize) -> f64 {
    centred.iter().zip(&centred[lag..]).map(|(a, b)| a * b).sum::<f64>() / centred.len() as f64
}

/// An autoregression, and then a moving average of order one fitted to its residuals.
fn arma(series: &[f64]) -> f64 {
    let (mean, centred) = centred(series);
    let weights = autoregression(&centred);
    let predict =
        |end: usize| -> f64 { centred[..end].iter().rev().zip(&weights).map(|(a, b)| a * b).sum() };
    let residuals = Vec::from_iter((0..centred.len()).map(|at| centred[at] - predict(at)));
    let correlation = autocovariance(&residuals, 1) / autocovariance(&residuals, 0);
    // A correlation that chance could explain is left out, and no such average has one above 0.5.
    let is_clear = correlation.abs() > 2.0 / (series.len() as f64).sqrt();
    let rho = if is_clear { correlation.clamp(-0.49, 0.49) } else { 0.0 };
    let theta = 2.0 * rho / (1.0 + (1.0 - 4.0 * rho * rho).sqrt());
    let innovation = residuals.iter().fold(0.0, |earlier, residual| residual - theta * earlier);
    mean + predict(centred.len()) + theta * innovation
}

/// The weights by lag, from Levinson and Durbin's recursion, at the order that Akaike's criterion
/// prefers.
fn autoregression(centred: &[f64]) -> Vec<f64> {
    let (count, most) = (centred.len() as f64, MOST_LAGS.min(centred.len() / 4));
    let covariances = Vec::from_iter((0..=most).map(|lag| autocovariance(centred, lag)));
    let (mut weights, mut variance) = (Vec::new(), covariances[0]);
    let mut best = (count * libm::log(variance), Vec::new());
    for order in (1..=most).take_while(|_| covariances[0] > 0.0) {
        let explained: f64 =
            weights.iter().zip(covariances[..order].iter().rev()).map(|(a, b)| a * b).sum();
        let reflection = (covariances[order] - explained) / variance;
        let adjusted = weights.iter().zip(weights.iter().rev()).map(|(a, b)| a - reflection * b);
        weights = adjusted.chain([reflection]).collect();
        variance *= 1.0 - reflection * reflection;
        let criterion = count * libm::log(variance) + 2.0 * order as f64;
        if criterion < best.0 {
            best = (criterion, weights.clone());
        }
    }
    best.1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_method_continues_a_steady_beat() {
        for &method in Forecast::ALL {
            assert_eq!(next_gap(method, &[5.0]), 5.0);
            assert_eq!(next_gap(method, &[5.0; 8]), 5.0);
        }
    }

    #[test]
    fn an_outlier_moves_the_mean_but_not_the_median() {
        assert_eq!(mean(&[2.0, 90.0, 1.0]), 31.0);
        assert_eq!(median(&[2.0, 90.0, 1.0]), 2.0);
        assert_eq!(median(&[4.0, 90.0, 1.0, 2.0]), 3.0);
    }

    #[test]
    fn smoothing_leans_to_the_latest_gaps() {
        assert_eq!(smoothed(&[8.0, 8.0, 16.0]), 10.0);
        assert_eq!(smoothed(&[8.0, 16.0, 8.0]), 9.5);
    }

    #[test]
    fn arima_follows_a_trend_and_a_cycle_that_the_mean_misses() {
        let trend = Vec::from_iter((1..=32).map(f64::from));
        assert_eq!(arima(&trend), 33.0);
        for (length, next) in [(32, 1.0), (35, 40.0)] {
            let bursts = Vec::from_iter([1.0, 1.0, 1.0, 40.0].into_iter().cycle().take(length));
            assert!((arima(&bursts) - next).abs() < (mean(&bursts) - next).abs() / 3.0);
        }
    }

    #[test]
    fn autoregression_follows_an_alternation() {
        // The mean is 5 and neighbours correlate by -3/4.
        assert_eq!(autoregressive(&[1.0, 9.0, 1.0, 9.0]), 2.0);
        assert_eq!(autoregressive(&[9.0, 1.0, 9.0, 1.0]), 8.0);
    }
}
