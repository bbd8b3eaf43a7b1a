//! Keeps the list of the slowest frames.

use crate::report::FrameRecord;

pub(super) const KEPT: usize = 10;
const KEPT_FOR_ONE_ROW: usize = 3;

/// Puts `frame` in its place, if it has one. This never makes the list longer than `KEPT`.
pub(super) fn rank(slowest: &mut Vec<FrameRecord>, frame: FrameRecord, is_audited: bool) {
    let row = |frame: &FrameRecord| frame.heaviest_row.map(|(row, _)| row);
    let mut alike = (0..slowest.len()).filter(|&it| is_audited && row(&slowest[it]) == row(&frame));
    let last = (slowest.len() == KEPT).then_some(KEPT - 1);
    if let Some(rival) = alike.nth(KEPT_FOR_ONE_ROW - 1).or(last) {
        if slowest[rival].ms >= frame.ms {
            return;
        }
        slowest.remove(rival);
    }
    let place = slowest.partition_point(|other| other.ms >= frame.ms);
    slowest.insert(place, frame);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_stay_sorted_and_one_row_does_not_crowd_out_the_others() {
        let kept = |is_audited| {
            let mut slowest = Vec::new();
            for step in 0..1000 {
                let frame = step * 37 % 1000;
                let row = usize::from(frame % 10 == 0) * (frame / 10 % 7 + 1);
                let record = FrameRecord {
                    frame: frame as u64,
                    ms: (frame + if row == 0 { 5000 } else { 0 }) as f64,
                    heaviest_row: Some((row, 1)),
                    ..FrameRecord::default()
                };
                rank(&mut slowest, record, is_audited);
            }
            slowest.iter().map(|it| it.frame).collect::<Vec<_>>()
        };
        assert_eq!(
            kept(true),
            [999, 998, 997, 990, 980, 970, 960, 950, 940, 930]
        );
        assert_eq!(
            kept(false),
            [999, 998, 997, 996, 995, 994, 993, 992, 991, 989]
        );
    }
}
