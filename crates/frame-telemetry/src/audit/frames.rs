//! Adds one frame's counts to an audit's report, in memory that is reserved beforehand.

use std::mem;

use crate::{AuditReport, AuditRow, RowKind, SlowFrame, tracker::owners::Counts};

/// The most samples in a row's history. When it is full, adjacent samples merge in pairs.
const SAMPLES: usize = 128;
pub(super) const SLOW_FRAMES: usize = 12;
const SLOW_FRAMES_FOR_ONE_ROW: usize = 3;

pub(super) fn new_row(name: &str, kind: RowKind) -> AuditRow {
    AuditRow::new(name.to_owned(), kind, Vec::with_capacity(SAMPLES))
}

/// Clears every figure gathered from past frames, except each row's live bytes.
pub(super) fn forget(report: &mut AuditReport) {
    report.first_frame += mem::take(&mut report.frames);
    (report.seconds, report.frames_per_sample) = (0.0, 1);
    report.slowest_frames.clear();
    for row in report.rows.iter_mut().chain(&mut report.observers) {
        row.live_history.clear();
        let (name, history) = (mem::take(&mut row.name), mem::take(&mut row.live_history));
        *row = AuditRow {
            live_bytes: row.live_bytes,
            ..AuditRow::new(name, row.kind, history)
        };
    }
}

/// Adds a frame that took `ms`, given the counts of each row and then of each observer.
pub(super) fn add(report: &mut AuditReport, counts: &[Counts], ms: f64) {
    let index = report.frames;
    report.frames += 1;
    report.seconds += ms / 1000.0;
    let is_full = index == SAMPLES as u64 * report.frames_per_sample;
    report.frames_per_sample <<= u8::from(is_full);
    let sample = (index / report.frames_per_sample) as usize;
    for (row, counts) in (report.rows.iter_mut().chain(&mut report.observers)).zip(counts) {
        add_to_row(row, index, *counts);
        if is_full {
            halve(&mut row.live_history);
        }
        note_live_bytes(row, sample);
    }

    let rows = report.rows.iter().enumerate();
    let heaviest = rows.clone().max_by_key(|(_, row)| row.last_frame_bytes);
    let heaviest = heaviest.filter(|(_, row)| row.last_frame_bytes > 0);
    let frame = SlowFrame {
        frame: report.first_frame + index,
        ms,
        allocations: rows.clone().map(|(_, row)| row.last_frame).sum(),
        bytes: rows.fold(0, |sum, (_, row)| sum.saturating_add(row.last_frame_bytes)),
        row: heaviest.map(|(index, _)| index),
        row_bytes: heaviest.map_or(0, |(_, row)| row.last_frame_bytes),
    };
    rank(&mut report.slowest_frames, frame);
}

fn add_to_row(row: &mut AuditRow, index: u64, counts: Counts) {
    let Counts {
        allocations, bytes, ..
    } = counts;
    row.runs += counts.runs;
    (row.last_frame, row.last_frame_bytes) = (allocations, bytes);
    if allocations > row.worst_frame {
        (row.worst_frame, row.worst_frame_index) = (allocations, index);
    }
    row.worst_frame_bytes = row.worst_frame_bytes.max(bytes);
    row.allocating_frames += u64::from(allocations > 0);
    row.total += allocations;
    row.total_bytes = row.total_bytes.saturating_add(bytes);
    row.mean = row.total as f64 / (index + 1) as f64;
    row.mean_bytes = row.total_bytes as f64 / (index + 1) as f64;
    row.live_bytes = row.live_bytes.saturating_add_signed(counts.growth());
    row.growth_bytes += counts.growth();
    row.temporary += counts.temporary;
    row.overlapped += counts.overlapped;
}

fn halve(history: &mut Vec<u64>) {
    for index in 0..history.len() / 2 {
        history[index] = history[2 * index].min(history[2 * index + 1]);
    }
    history.truncate(history.len() / 2);
}

fn note_live_bytes(row: &mut AuditRow, sample: usize) {
    let history = &mut row.live_history;
    if let Some(lowest) = history.get_mut(sample) {
        *lowest = row.live_bytes.min(*lowest);
    } else if row.live_bytes > 0 || !history.is_empty() {
        history.resize(sample, 0);
        history.push(row.live_bytes);
    }
}

fn rank(slowest: &mut Vec<SlowFrame>, frame: SlowFrame) {
    let mut same_row = (0..slowest.len()).filter(|&index| slowest[index].row == frame.row);
    let last = (slowest.len() == SLOW_FRAMES).then_some(SLOW_FRAMES - 1);
    if let Some(rival) = same_row.nth(SLOW_FRAMES_FOR_ONE_ROW - 1).or(last) {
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
    fn one_rows_slow_frames_do_not_crowd_out_the_others() {
        let mut slowest = Vec::new();
        for frame in 0..1000 {
            let row = if frame % 10 == 0 {
                frame / 10 % 7 + 1
            } else {
                0
            };
            let frame = SlowFrame {
                frame: frame as u64,
                ms: (frame + if row == 0 { 5000 } else { 0 }) as f64,
                allocations: 1,
                bytes: 1,
                row: Some(row),
                row_bytes: 1,
            };
            rank(&mut slowest, frame);
        }
        let frames: Vec<_> = slowest.iter().map(|slow| slow.frame).collect();
        let expected = [999, 998, 997, 990, 980, 970, 960, 950, 940, 930, 920, 910];
        assert_eq!(frames, expected);
    }
}
