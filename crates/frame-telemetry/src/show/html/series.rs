//! Turns any number of frames into a bounded number of points.

use std::collections::VecDeque;

use serde::Serialize;

use crate::report::FrameRecord;

/// The most points that one line has.
const MAX_POINTS: usize = 400;

/// A stretch of consecutive frames. Keeping its highest value is what keeps a one-frame spike visible.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct Point {
    pub(super) frame: f64,
    pub(super) mean: f64,
    pub(super) max: f64,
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
                max: values.clone().fold(0.0, f64::max),
                mean: values.sum::<f64>() / stretch.len() as f64,
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_a_spike_of_one_frame() {
        let history = (0..144_000)
            .map(|frame| FrameRecord {
                frame,
                ms: if frame == 77_777 { 38.0 } else { 2.0 },
                ..FrameRecord::default()
            })
            .collect();
        let points = thin(&history, |record| record.ms);
        assert_eq!(points.len(), MAX_POINTS);
        let spikes: Vec<_> = points.iter().filter(|point| point.max > 2.0).collect();
        let (frame, mean, max) = (77_760.0, 2.1, 38.0);
        assert_eq!(spikes, [&Point { frame, mean, max }]);
    }
}
