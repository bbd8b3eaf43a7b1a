//! Sums up repeated measurements.

/// How many independent samples a time has.
pub(crate) const SAMPLES: usize = 24;

/// Student's t for a 95% interval, with one degree of freedom fewer than [`SAMPLES`].
const T: f64 = 2.069;

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The mean that suits ratios: that of the quotients is the quotient of the means.
pub(crate) fn geometric_mean(samples: &[f64]) -> f64 {
    match *samples {
        [only] => only,
        _ => (samples.iter().map(|sample| sample.ln()).sum::<f64>() / samples.len() as f64).exp(),
    }
}

/// The 95% confidence interval of the geometric mean. `None` unless there are [`SAMPLES`].
pub(crate) fn interval(samples: &[f64]) -> Option<(f64, f64)> {
    let samples: &[f64; SAMPLES] = samples.try_into().ok()?;
    let mean = geometric_mean(samples);
    let squares: f64 = samples.iter().map(|each| (each / mean).ln().powi(2)).sum();
    let margin = (T * (squares / (SAMPLES * (SAMPLES - 1)) as f64).sqrt()).exp();
    Some((mean / margin, mean * margin))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interrupted_turn_does_not_move_the_median() {
        assert_eq!(median(vec![900.0, 2.0, 1.0, 3.0, 2.5]), 2.5);
    }

    #[test]
    fn the_interval_is_students() {
        // The logarithms are ±ln 2, so the margin is 2 to the power of t / √23.
        let (low, high) = interval(&[0.5, 2.0].repeat(SAMPLES / 2)).unwrap();
        assert_eq!(format!("{low:.3} {high:.3}"), "0.742 1.349");
        assert_eq!(interval(&[1.0]), None);
    }
}
