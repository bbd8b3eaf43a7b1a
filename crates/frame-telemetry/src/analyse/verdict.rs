//! Judges one figure's history both ways: by its trend, and from one visit to the next.

use super::{
    cycles::{Course, Cycle},
    findings::{Finding, FindingKind},
    trend::{LONG_FRAMES, NOTABLE_BYTES, doubt, trend},
};
use crate::report::{Memory, Report, Samples};

/// A finding with only its kind, its sizes and its history. `idle` has the samples in which the
/// holder's code did not run. `counts` is how many things the bytes are, if they are things.
pub(super) fn verdict(
    report: &Report,
    memory: Memory,
    bytes: Course<'_>,
    counts: Option<Course<'_>>,
    idle: Samples,
) -> Option<Finding> {
    let census = report.census.as_ref();
    let frames_per_sample = (report.audit.as_ref().map(|audit| audit.frames_per_sample))
        .or(census.map(|census| census.frames_per_sample))?;
    let trend = trend(bytes.samples, idle, frames_per_sample);
    let is_doubted =
        report.counts_doubts && memory != Memory::Process && !trend.is_some_and(|it| it.is_a_leak);
    let is_of_things = matches!(memory, Memory::Entities | Memory::Assets);
    let doubt = is_doubted.then(|| doubt(bytes.samples, frames_per_sample, is_of_things));
    let trend = doubt.flatten().or(trend);
    let rises = census.and_then(|census| {
        // In a short run, a small list that is still filling grows in each cycle too.
        let is_long = census.frames as f64 >= LONG_FRAMES;
        let rises = bytes.rises(census)?;
        (counts.is_some() || is_long || rises.total >= NOTABLE_BYTES).then_some((census, rises))
    });
    let (kind, gained, per_frame) = match (trend, rises) {
        (Some(it), None) if !it.is_a_leak => (FindingKind::Kept, it.bytes, it.per_frame),
        (Some(it), None) => (FindingKind::Leak, it.bytes, it.per_frame),
        (trend, Some((_, it))) => {
            let trend = trend.filter(|trend| trend.is_a_leak && trend.bytes / 2 > it.total);
            let (gained, per_frame) = (it.total, it.total as f64 / it.frames as f64);
            let (gained, per_frame) =
                trend.map_or((gained, per_frame), |it| (it.bytes, it.per_frame));
            (FindingKind::Leak, gained, per_frame)
        }
        (None, None) => return None,
    };
    let gain = |it: Course<'_>| {
        it.now
            .saturating_sub(*it.samples.iter().min().unwrap_or(&0)) as f64
    };
    let count =
        counts.map(|counts| (gained as f64 * gain(counts) / gain(bytes).max(1.0)).round() as u64);
    let cycle = rises.and_then(|(census, rises)| {
        Some(Cycle {
            state: census.states.get(rises.state)?.clone(),
            bytes: rises.typical,
            count: counts.map_or(0, |counts| counts.typical_rise(census, rises.state)),
        })
    });
    Some(Finding {
        memory,
        bytes: gained,
        per_frame,
        count,
        cycle,
        history: bytes.samples.to_vec(),
        ..Finding::new(kind, String::new())
    })
}
