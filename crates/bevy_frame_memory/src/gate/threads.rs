//! Watches other threads between two frames, when no system can be waiting for them.

use std::{collections::HashSet, thread, time::Duration};

use bevy_platform::time::Instant;
use frame_telemetry::{Audit, Row, RowKind, Telemetry};

/// Time for a thread to finish what the last frame asked of it.
const SETTLING: Duration = Duration::from_millis(50);

/// The rows of the threads that have been seen to allocate while no system ran.
#[derive(Default)]
pub(super) struct Independent(HashSet<usize>);

impl Independent {
    /// The names of the threads that may have worked for a system. If there are any, it first waits
    /// for up to `patience`, for them to show that they work alone.
    pub(super) fn in_doubt(
        &mut self,
        telemetry: &Telemetry,
        audit: &Audit,
        excused: &[String],
        patience: Duration,
    ) -> Vec<String> {
        let is_unknown = |row: &Row| {
            row.kind == RowKind::Thread && !excused.iter().any(|it| row.name.starts_with(it))
        };
        let rows = (0..audit.rows.len()).filter(|&row| is_unknown(&audit.rows[row]));
        let in_doubt = |alone: &HashSet<usize>| -> Vec<_> {
            let rows = rows.clone().filter(|row| !alone.contains(row));
            let rows = rows
                .map(|row| &audit.rows[row])
                .filter(|row| row.overlapped > 0);
            rows.map(|row| row.name.clone()).collect()
        };
        if !in_doubt(&self.0).is_empty() {
            thread::sleep(SETTLING);
            let calls = |row| telemetry.charged_since_last_frame(row).allocations;
            // What one of many threads does says nothing of the rest.
            let single = rows
                .clone()
                .filter(|&row| audit.rows[row].name != Row::OTHER_THREADS);
            let before: Vec<_> = single.map(|row| (row, calls(row))).collect();
            wait_until(patience, || {
                let busy = before.iter().filter(|&&(row, before)| calls(row) > before);
                self.0.extend(busy.map(|(row, _)| row));
                in_doubt(&self.0).is_empty()
            });
        }
        in_doubt(&self.0)
    }
}

/// Whether a worker thread keeps allocating. If so, it is running a detached task, whose
/// allocations are charged to whichever system happens to run. It watches for 50 ms and then for
/// `patience`.
pub(super) fn workers_are_busy(telemetry: &Telemetry, audit: &Audit, patience: Duration) -> bool {
    let between = |row: &Row| row.kind == RowKind::Outside && row.name == crate::audit::BETWEEN;
    let Some(row) = audit.rows.iter().position(between) else {
        return false;
    };
    let calls = || telemetry.charged_since_last_frame(row).allocations;
    let sees_more_than = |sightings: u32, time| {
        let (mut seen, mut before) = (0, calls());
        wait_until(time, || {
            seen += u32::from(std::mem::replace(&mut before, calls()) != before);
            seen > sightings
        })
    };
    // Each idle worker may allocate once or twice as it goes to sleep.
    sees_more_than(16, SETTLING) || sees_more_than(2, patience)
}

fn wait_until(patience: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() >= patience {
            return false;
        }
        thread::sleep(Duration::from_micros(100));
    }
    true
}
