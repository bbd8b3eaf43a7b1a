//! Keeps the census's totals, histories and visits. Its callers run it [uncounted](crate::uncounted).

use std::cmp::Reverse;

use super::{
    histories::{self, Step},
    process,
};
use crate::{
    heap::{heap_stats, uncounted_bytes},
    report::{Census, FrameRecord, Group, History, Memory, Unit, VISITS, Visit},
};

/// The most frames from one count to the next.
const INTERVAL: u64 = 32;
/// After a change of state, each of this many frames is counted, so that a short visit is seen whole.
const FRAMES_TO_SETTLE: u64 = 8;
/// What an allocator may add to each block, beyond the bytes that were asked for.
const BLOCK_OVERHEAD: u64 = 24;
/// The most states that are told apart. Entering any other is no visit.
const MAX_STATES: usize = 1000;

type Total = fn(&Census) -> Option<u64>;

/// The census's metrics. Each is published from when it first has a value.
pub(crate) const METRICS: [(&str, Unit, Total); 6] = [
    ("process bytes", Unit::Bytes, |it| it.process_bytes),
    ("gpu bytes", Unit::Bytes, |it| it.gpu_bytes),
    ("entities", Unit::Count, |it| {
        sum(it, Memory::Entities, |group| group.count)
    }),
    ("entity bytes", Unit::Bytes, |it| {
        sum(it, Memory::Entities, bytes)
    }),
    ("assets", Unit::Count, |it| {
        sum(it, Memory::Assets, |group| group.count)
    }),
    ("asset bytes", Unit::Bytes, |it| {
        sum(it, Memory::Assets, bytes)
    }),
];

fn sum(census: &Census, memory: Memory, figure: fn(&Group) -> u64) -> Option<u64> {
    let is_counted = census.storage.iter().any(|it| it.0 == memory);
    let groups = census.groups.iter().filter(|group| group.memory == memory);
    is_counted.then(|| groups.map(figure).fold(0, u64::saturating_add))
}

fn bytes(group: &Group) -> u64 {
    group.heap_bytes.saturating_add(group.gpu_bytes)
}

/// What the report does not hold about its census.
#[derive(Debug, Default)]
pub(super) struct CensusTaker {
    frames_to_settle: u64,
    /// The peaks of the heap, the GPU and our own bytes. An allocator may keep what it is given back.
    peaks: [u64; 3],
    /// For each of `METRICS`, its index in the report.
    pub(super) metrics: [Option<usize>; METRICS.len()],
}

impl CensusTaker {
    /// Whether the frame in progress is one that is counted. Each sample ends with one.
    pub(super) fn is_due(&self, census: &Census) -> bool {
        let interval = census.frames_per_sample.min(INTERVAL);
        self.frames_to_settle > 0 || (census.frames + 1).is_multiple_of(interval)
    }

    /// Starts the histories again from `first_frame`, in the same state.
    pub(super) fn forget(&mut self, census: &mut Census, first_frame: u64) {
        (census.first_frame, census.frames) = (first_frame, 0);
        (census.frames_per_sample, census.seconds) = (1, 0.0);
        census.timeline = Default::default();
        census.visits.retain(|visit| visit.end.is_none());
        each_history(census, |history| {
            history.samples.clear();
            history.visits.clear();
        });
        self.count_this_frame();
    }

    pub(super) fn count_this_frame(&mut self) {
        self.frames_to_settle = self.frames_to_settle.max(1);
    }

    /// Begins a visit in `frame`. Returns the index of the visit that this ends, if any.
    pub(super) fn enter(&mut self, census: &mut Census, name: &str, frame: u64) -> Option<usize> {
        let known = census.states.iter().position(|state| state == name);
        let state = known.or((census.states.len() < MAX_STATES).then_some(census.states.len()))?;
        census
            .states
            .extend(known.is_none().then(|| name.to_owned()));

        let ended = census.visits.iter().position(|visit| visit.end.is_none());
        if let Some(ended) = ended {
            census.visits[ended].end = Some(frame);
            each_history(census, |it| histories::set(&mut it.visits, ended, it.now));
        }
        let visits = &mut census.visits;
        // A state that comes and goes all the time must not crowd out a rare one.
        let times = |state| visits.iter().filter(|it| it.state == state).count();
        let least_needed = (0..visits.len()).filter(|_| visits.len() == VISITS);
        let least_needed = least_needed
            .min_by_key(|&it| (Reverse(times(visits[it].state)), visits[it].first_frame));
        let visit = Visit {
            state,
            first_frame: frame,
            end: None,
        };
        match least_needed {
            Some(index) => visits[index] = visit,
            None => visits.push(visit),
        }
        self.frames_to_settle = FRAMES_TO_SETTLE;
        ended
    }

    pub(super) fn end_frame(&mut self, census: &mut Census, frame: &FrameRecord, is_due: bool) {
        let Step { sample, halves } =
            histories::add_frame(&mut census.frames, &mut census.frames_per_sample);
        census.seconds += frame.ms / 1000.0;
        self.frames_to_settle = self.frames_to_settle.saturating_sub(1);
        if halves {
            each_history(census, |it| histories::halve(&mut it.samples, u64::min));
            (timeline(census).into_iter()).for_each(|it| histories::halve(it, |_, later| later));
        }
        census.heap.now = frame.live_bytes.unwrap_or(0);
        // What the frame asked for may have been held all at once.
        let most = census
            .heap
            .now
            .saturating_add(frame.heap_bytes.unwrap_or(0));
        self.peaks[0] = self.peaks[0].max(most);
        if !is_due {
            return histories::note_lowest(&mut census.heap.samples, sample, census.heap.now);
        }
        self.read_totals(census);
        for group in &mut census.groups {
            (group.counts.now, group.bytes.now) = (group.count, bytes(group));
        }
        each_history(census, |it| {
            histories::note_lowest(&mut it.samples, sample, it.now)
        });

        let visit = census.visits.iter().find(|visit| visit.end.is_none());
        let state = visit.map(|visit| visit.state as u64 + 1);
        let own = Some(census.own_bytes);
        let values = [
            census.process_bytes,
            frame.live_bytes,
            census.gpu_bytes,
            own,
            state,
        ];
        for (history, value) in timeline(census).into_iter().zip(values) {
            if let Some(value) = value {
                history.resize(sample + 1, 0);
                history[sample] = value;
            }
        }
    }

    fn read_totals(&mut self, census: &mut Census) {
        let resident = process::resident();
        (census.process_bytes, census.own_bytes) = (resident.map(|it| it.bytes), uncounted_bytes());
        census.file_bytes = resident.map_or(0, |it| it.file_bytes);
        // With no count of the heap, its growth would pass for the process's.
        let Some((resident, heap)) = resident.zip(heap_stats()) else {
            return;
        };
        let blocks = heap.allocations.saturating_sub(heap.frees);
        let gpu = census.gpu_bytes.filter(|_| census.gpu_is_in_the_process);
        // Our own blocks are not counted, and many are small.
        let own = census.own_bytes + census.own_bytes / 4;
        let seen = [
            heap.live_bytes() + BLOCK_OVERHEAD * blocks,
            gpu.unwrap_or(0),
            own,
        ];
        for (peak, now) in self.peaks.iter_mut().zip(seen) {
            *peak = now.max(*peak);
        }
        let explained = self
            .peaks
            .into_iter()
            .fold(resident.file_bytes, u64::saturating_add);
        census.unexplained.now = resident.bytes.saturating_sub(explained);
    }
}

fn each_history(census: &mut Census, visit: impl FnMut(&mut History)) {
    let groups = census.groups.iter_mut();
    let histories = groups.flat_map(|group| [&mut group.counts, &mut group.bytes]);
    (histories.chain([&mut census.heap, &mut census.unexplained])).for_each(visit);
}

fn timeline(census: &mut Census) -> [&mut Vec<u64>; 5] {
    let it = &mut census.timeline;
    [
        &mut it.process_bytes,
        &mut it.heap_bytes,
        &mut it.gpu_bytes,
        &mut it.own_bytes,
        &mut it.state,
    ]
}
