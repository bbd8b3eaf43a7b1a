//! Keeps the lists of the slowest frames, and says who was slow in each.

use crate::{
    heap::owners::Counts,
    report::{Cost, Row, RowKind, SlowFrame},
};

pub(super) const KEPT: usize = 10;
const KEPT_FOR_ONE_ROW: usize = 3;

/// Where a frame of `ms` goes in a list, if anywhere. It makes room, so that the list is never
/// longer than `KEPT`, nor has more than `KEPT_FOR_ONE_ROW` that are `alike`.
pub(super) fn make_place<T>(
    slowest: &mut Vec<T>,
    ms: f64,
    ms_of: fn(&T) -> f64,
    is_alike: impl Fn(&T) -> bool,
) -> Option<usize> {
    let mut alike = (0..slowest.len()).filter(|&it| is_alike(&slowest[it]));
    let last = (slowest.len() == KEPT).then_some(KEPT - 1);
    if let Some(rival) = alike.nth(KEPT_FOR_ONE_ROW - 1).or(last) {
        if ms_of(&slowest[rival]) >= ms {
            return None;
        }
        slowest.remove(rival);
    }
    Some(slowest.partition_point(|other| ms_of(other) >= ms))
}

/// What frames and rows have typically cost of late.
#[derive(Debug, Default)]
pub(super) struct Usual {
    frame_ms: Option<f64>,
    rows: Vec<Cost>,
}

impl Usual {
    /// Finds who was slow in a frame, and then takes that frame into account.
    pub(super) fn explain(
        &mut self,
        frame: u64,
        ms: f64,
        rows: &[Row],
        counts: &[Counts],
    ) -> SlowFrame {
        self.rows.resize(rows.len(), Cost::default());
        // A zone's time is summed over its threads, and cannot have delayed the frame by more than
        // the frame took. If one run took longer, the frame does not wait for its thread.
        let cost = |counts| Cost {
            ms: total_cost(counts).ms.min(ms),
            ..total_cost(counts)
        };
        let excess = |row: usize| cost(counts[row]).ms - self.rows[row].ms;
        let is_in_the_frame = |&row: &usize| {
            let fits = total_cost(counts[row]).ms <= ms * counts[row].runs.max(1) as f64;
            fits && !rows[row].is_nested && rows[row].kind != RowKind::Background
        };
        let slowest = (0..rows.len()).filter(is_in_the_frame);
        let slowest = slowest.max_by(|&a, &b| excess(a).total_cmp(&excess(b)));
        let delay = ms - self.frame_ms.unwrap_or(0.0);
        let row = slowest.filter(|&row| excess(row) > (delay / 4.0).max(0.0));
        let slow = SlowFrame {
            frame,
            ms,
            row,
            cost: row.map_or_else(Cost::default, |row| cost(counts[row])),
            usual: row.map_or_else(Cost::default, |row| self.rows[row]),
            site: None,
        };

        follow(self.frame_ms.get_or_insert(ms), ms);
        for (usual, now) in self.rows.iter_mut().zip(counts.iter().copied().map(cost)) {
            follow(&mut usual.ms, now.ms);
            follow(&mut usual.allocations, now.allocations);
            follow(&mut usual.bytes, now.bytes);
            follow(&mut usual.frees, now.frees);
        }
        slow
    }
}

fn total_cost(counts: Counts) -> Cost {
    Cost {
        ms: counts.nanoseconds as f64 / 1e6,
        allocations: counts.allocations as f64,
        bytes: counts.bytes as f64,
        frees: counts.frees_made as f64,
    }
}

/// Moves an estimate towards a new value. It falls faster than it rises, so that start-up and
/// earlier spikes are soon forgotten, while a lasting rise is followed within some 20 frames.
fn follow(usual: &mut f64, now: f64) {
    *usual += (now - *usual) * if now < *usual { 0.5 } else { 0.2 };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_stay_sorted_and_one_row_does_not_crowd_out_the_others() {
        let kept = |by_row: bool| {
            let mut slowest: Vec<(usize, f64, usize)> = Vec::new();
            for step in 0..1000 {
                let frame = step * 37 % 1000;
                let row = usize::from(frame % 10 == 0) * (frame / 10 % 7 + 1);
                let ms = (frame + if row == 0 { 5000 } else { 0 }) as f64;
                let place = make_place(&mut slowest, ms, |it| it.1, |it| by_row && it.2 == row);
                place.inspect(|&place| slowest.insert(place, (frame, ms, row)));
            }
            slowest.iter().map(|it| it.0).collect::<Vec<_>>()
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
