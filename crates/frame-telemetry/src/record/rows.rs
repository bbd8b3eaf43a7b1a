//! Adds one frame's counts to an audit's rows, in memory that is reserved beforehand.

use std::mem;

use super::histories::{self, Step, halve, note_lowest};
use crate::{
    heap::owners::Counts,
    report::{Audit, Row, Trigger},
};

/// Clears every figure gathered from past frames, except each row's live bytes.
pub(super) fn forget(audit: &mut Audit) {
    audit.first_frame += mem::take(&mut audit.frames);
    (audit.seconds, audit.frames_per_sample) = (0.0, 1);
    audit.slow_frames.clear();
    for row in &mut audit.rows {
        row.live_history.clear();
        *row = Row {
            is_the_games_own: row.is_the_games_own,
            live_bytes: row.live_bytes,
            peak_bytes: row.live_bytes,
            live_history: mem::take(&mut row.live_history),
            ..Row::new(mem::take(&mut row.name), row.kind, row.is_nested)
        };
    }
    for trigger in &mut audit.triggers {
        (trigger.last_frame, trigger.growth_bytes) = (0, 0);
    }
}

/// Adds a frame, given the counts of each row.
pub(super) fn add_frame(audit: &mut Audit, counts: &[Counts]) {
    let index = audit.frames;
    let Step { sample, halves } =
        histories::add_frame(&mut audit.frames, &mut audit.frames_per_sample);
    for (row, counts) in audit.rows.iter_mut().zip(counts) {
        add_to_row(row, index, *counts);
        if halves {
            halve(&mut row.live_history, u64::min);
            row.idle_samples = row.idle_samples.halved();
        }
        if counts.runs | counts.allocations != 0 {
            row.idle_samples.remove(sample);
        }
        note_lowest(&mut row.live_history, sample, row.live_bytes);
    }
}

/// Triggers are met in the same order in every frame, with the new ones last.
pub(super) fn add_to_trigger(audit: &mut Audit, index: usize, rows: [usize; 2], counts: Counts) {
    if index == audit.triggers.len() {
        let [row, observer] = rows;
        audit.triggers.push(Trigger {
            row,
            observer,
            ..Trigger::default()
        });
    }
    audit.triggers[index].last_frame = counts.allocations;
    audit.triggers[index].growth_bytes += counts.growth();
}

fn add_to_row(row: &mut Row, index: u64, counts: Counts) {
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
    row.mean_ms += (counts.nanoseconds as f64 / 1e6 - row.mean_ms) / (index + 1) as f64;
    let highest = row.live_bytes.saturating_add(counts.rise);
    row.live_bytes = row.live_bytes.saturating_add_signed(counts.growth());
    row.peak_bytes = row.peak_bytes.max(highest).max(row.live_bytes);
    row.growth_bytes += counts.growth();
    row.older_freed_bytes += counts.older_freed_bytes;
    row.temporary += counts.temporary;
    row.overlapped += counts.overlapped;
}
