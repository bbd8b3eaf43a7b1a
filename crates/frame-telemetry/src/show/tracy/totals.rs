//! The heap's calls and bytes so far in the frame. Zones on any thread add points to these two
//! plots, so that they rise under the zones that allocate.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tracy_client::Client;

use super::plots::Plot;
use crate::heap::{HeapStats, heap_stats};

/// A rise is drawn from the point before it. Zones that begin keep that point at most this old.
const RESOLUTION: Duration = Duration::from_micros(20);

/// Held while a point is read and sent, which keeps points in order and in their own frame.
static TOTALS: Mutex<Option<Totals>> = Mutex::new(None);

#[derive(Debug)]
pub(super) struct Totals {
    plots: [Plot; 2],
    /// The counter's reading as the frame began.
    start: HeapStats,
    last_sent: Instant,
}

pub(super) fn lock() -> MutexGuard<'static, Option<Totals>> {
    TOTALS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Totals {
    pub(super) fn new(client: &Client, plots: [Plot; 2], start: HeapStats) -> Self {
        let last_sent = Instant::now();
        let mut totals = Self {
            plots,
            start,
            last_sent,
        };
        totals.send(client, [0, 0]);
        totals
    }

    pub(super) fn into_plots(self) -> [Plot; 2] {
        self.plots
    }

    pub(super) fn starts_at(&self, start: HeapStats) -> bool {
        self.start == start
    }

    pub(super) fn send(&mut self, client: &Client, values: [u64; 2]) {
        for (plot, value) in self.plots.iter_mut().zip(values) {
            plot.send(client, value);
        }
        self.last_sent = Instant::now();
    }

    pub(super) fn send_so_far(&mut self, client: &Client) {
        let so_far = heap_stats().unwrap_or(self.start).since(self.start);
        self.send(client, [so_far.allocations, so_far.bytes]);
    }
}

/// Adds a point as a zone begins, unless there is a recent one, or as one that has allocated ends.
/// It never waits: if the lock is taken, a point is being sent at this very moment.
pub(super) fn add_point(client: &Client, has_allocated: bool) {
    if let Ok(mut totals) = TOTALS.try_lock()
        && let Some(totals) = &mut *totals
        && (has_allocated || totals.last_sent.elapsed() > RESOLUTION)
    {
        totals.send_so_far(client);
    }
}
