//! Zones that carry the heap calls and bytes made inside them.

use std::{
    fmt::Write,
    marker::PhantomData,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use tracy_client::Client;

use super::{
    client::{IS_OURS, on_this_threads_queue, recording},
    ffi::Location,
    spans::{self, SpanId},
    totals,
};
use crate::{
    heap::{
        HeapStats,
        mirror::{self, Reach},
    },
    show::text::{Printable, Truncated},
};

static ENGINE_SHOWS_SYSTEMS: AtomicBool = AtomicBool::new(false);
/// Follows work that has no zone of ours, if it called the heap.
static HEAP_CALLS: Location = Location::new(c"heap calls", c"heap calls", c"", 0);

pub(crate) fn leave_systems_to_the_engine() {
    ENGINE_SHOWS_SYSTEMS.store(true, Relaxed);
}

/// Work that is being counted. It belongs to the thread that began it.
#[derive(Debug)]
pub(crate) struct OpenZone {
    name: &'static str,
    span: Option<SpanId>,
    reach: Reach,
    start: Option<HeapStats>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl OpenZone {
    pub(crate) fn is_wanted() -> bool {
        recording().is_some()
    }

    /// A `zone!`, which counts its own thread.
    pub(crate) fn of_zone(name: &'static str, location: &'static Location) -> Option<Self> {
        let client = recording()?;
        Self::begin(&client, name, Some(location), Reach::Thread)
    }

    /// An engine's system, which also counts the threads that work for it. With no `location` it is
    /// shown only if it calls the heap.
    pub(crate) fn of_system(
        name: &'static str,
        location: Option<&'static Location>,
    ) -> Option<Self> {
        let client = recording()?;
        let engine_shows_it = ENGINE_SHOWS_SYSTEMS.load(Relaxed) && !IS_OURS.load(Relaxed);
        let location = location.filter(|_| !engine_shows_it);
        Self::begin(&client, name, location, mirror::reach_of_a_system())
    }

    fn begin(
        client: &Client,
        name: &'static str,
        location: Option<&'static Location>,
        reach: Reach,
    ) -> Option<Self> {
        on_this_threads_queue(|| {
            let span = location.and_then(|location| spans::begin(client, location));
            totals::add_point(client, false);
            let start = mirror::calls_so_far(reach);
            Self {
                name,
                span,
                reach,
                start,
                stays_on_its_thread: PhantomData,
            }
        })
    }

    fn end(&mut self) {
        let cost =
            (self.start).and_then(|start| Some(mirror::calls_so_far(self.reach)?.since(start)));
        let (mut span, mut text) = (self.span.take(), Truncated::<512>::default());
        if let Some(cost) = cost {
            let plural = if cost.allocations == 1 { "" } else { "s" };
            let (calls, bytes) = (cost.allocations, cost.bytes);
            let _ = write!(text, "{calls} heap call{plural}, {bytes} bytes");
            if let Some(client) = recording().filter(|_| calls > 0) {
                totals::add_point(&client, true);
                if span.is_none() {
                    let _ = write!(text, " in {}", Printable(self.name));
                    span = spans::begin(&client, &HEAP_CALLS);
                }
            }
        }
        // A zone ends even if the session has been dropped since it began.
        span.into_iter().for_each(|span| spans::end(span, &text.0));
    }
}

impl Drop for OpenZone {
    #[inline(never)]
    fn drop(&mut self) {
        on_this_threads_queue(|| self.end());
    }
}
