//! Turns any number of frames into a bounded number of points.

use std::collections::VecDeque;

use crate::report::FrameRecord;

/// The most points that one line has.
const MAX_POINTS: usize = 600;

/// A stretch of consecutive frames. Keeping its extremes is what keeps a one-frame spike visible.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Point {
    pub(super) frame: f64,
    pub(super) min: f64,
    pub(super) mean: f64,
    pub(super) max: f64,
}

pub(super) fn is_thinned(history: &VecDeque<FrameRecord>) -> bool {
    history.len() > MAX_POINTS
}

pub(super) fn thin(
    history: &VecDeque<FrameRecord>,
    value: impl Fn(&FrameRecord) -> f64,
) -> Vec<Point> {
    let len = history.len().div_ceil(MAX_POINTS).max(1);
    ((0..history.len()).step_by(len))
        .map(|first| {
            let stretch = history.range(first..history.len().min(first + len));
            let values = stretch.clone().map(&value);
            Point {
                frame: history[first].frame as f64,
                min: values.clone().fold(f64::INFINITY, f64::min),
                max: values.clone().fold(0.0, f64::max),
                mean: values.sum::<f64>() / stretch.len() as f64,
            }
        })
        .collect()
}

/// The percentage of `values` in each of `bins` equal parts of `0..top`. The last takes all above.
pub(super) fn histogram(values: impl Iterator<Item = f64>, top: f64, bins: usize) -> Vec<f64> {
    let mut counts = vec![0.0; bins];
    for value in values {
        counts[((value / top * bins as f64) as usize).min(bins - 1)] += 1.0;
    }
    let total = counts.iter().sum::<f64>().max(1.0);
    counts.iter().map(|count| 100.0 * count / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_a_spike_of_one_frame() {
        let history = (0..144_000)
            .map(|frame| FrameRecord {
                frame,
                ms: if frame == 77_777 { 50.0 } else { 2.0 },
                ..FrameRecord::default()
            })
            .collect();
        let points = thin(&history, |record| record.ms);
        assert_eq!(points.len(), MAX_POINTS);
        let spikes: Vec<_> = points.iter().filter(|point| point.max > 2.0).collect();
        let (frame, min, mean, max) = (77_760.0, 2.0, 2.2, 50.0);
        assert_eq!(
            spikes,
            [&Point {
                frame,
                min,
                mean,
                max
            }]
        );
    }

    #[test]
    fn the_last_bin_takes_the_outliers() {
        let values = [0.5, 1.5, 1.6, 99.0].into_iter();
        assert_eq!(histogram(values, 4.0, 4), [25.0, 50.0, 0.0, 25.0]);
    }
}
