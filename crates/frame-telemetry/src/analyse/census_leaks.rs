//! Finds what grew and stayed among the census's groups and totals.

use std::collections::{BTreeMap, HashMap};

use super::{
    cycles::Course,
    findings::{Finding, FindingKind},
    trend::LONG_FRAMES,
    verdict::verdict,
};
use crate::report::{Census, Group, Memory, Report, Row, SAMPLES, Samples};

/// Less growth of the process than this is within the noise of its allocators and its drivers.
const LEAST_UNEXPLAINED: u64 = 16 << 20;

/// A finding, and the groups that it is about.
pub(super) struct Found<'a> {
    pub(super) finding: Finding,
    pub(super) groups: Vec<&'a Group>,
}

/// Things of one kind are one finding, however many systems make them.
pub(super) fn of_groups<'a>(report: &Report, census: &'a Census) -> Vec<Found<'a>> {
    let rows = report
        .audit
        .iter()
        .flat_map(|audit| audit.rows.iter().enumerate());
    let rows: HashMap<&str, (usize, &Row)> = rows
        .filter(|it| it.1.kind.is_system())
        .map(|it| (&*it.1.name, it))
        .collect();
    let mut kinds = BTreeMap::<_, Vec<Found<'_>>>::new();
    let mut by_maker = HashMap::<_, Vec<&Group>>::new();
    for group in census
        .groups
        .iter()
        .filter(|group| group.memory == Memory::Entities)
    {
        by_maker.entry(&group.system).or_default().push(group);
    }
    for group in &census.groups {
        let row = group.system.as_deref().and_then(|name| rows.get(name));
        let idle = row.map_or_else(
            || idle_states(census, &group.bytes.samples),
            |it| it.1.idle_samples,
        );
        let (bytes, counts) = (Course::from(&group.bytes), Course::from(&group.counts));
        let Some(mut finding) = verdict(report, group.memory, bytes, Some(counts), idle) else {
            continue;
        };
        if group.memory == Memory::Entities
            && has_only_changed_kind(group, &by_maker[&group.system])
        {
            continue;
        }
        finding.name.clone_from(&group.name);
        finding.rows.extend(row.map(|it| it.0));
        finding.place.clone_from(&group.place);
        finding.is_the_games_own = row.map_or(group.is_the_games_own, |it| it.1.is_the_games_own);
        let groups = vec![group];
        let kind = kinds.entry((finding.kind, group.memory, &group.name));
        kind.or_default().push(Found { finding, groups });
    }
    kinds.into_values().filter_map(sum).collect()
}

fn sum(mut alike: Vec<Found<'_>>) -> Option<Found<'_>> {
    alike.sort_by_key(|found| std::cmp::Reverse(found.finding.bytes));
    alike.into_iter().reduce(
        |mut sum,
         Found {
             finding: more,
             groups,
         }| {
            let it = &mut sum.finding;
            it.grow_by(&more);
            it.count = it.count.zip(more.count).map(|(a, b)| a.saturating_add(b));
            if let Some((cycle, more)) = it.cycle.as_mut().zip(more.cycle.as_ref()) {
                cycle.count = cycle.count.saturating_add(more.count);
            }
            it.add_rows(&more.rows);
            sum.groups.extend(groups);
            sum
        },
    )
}

/// Guesses the samples in which a figure's code did not run, when no audit row says: those of the
/// states in which it never rose.
fn idle_states(census: &Census, samples: &[u64]) -> Samples {
    let states = &census.timeline.state;
    let rises = (1..samples.len().min(states.len())).filter(|&at| samples[at] > samples[at - 1]);
    // A sample's lowest value shows a rise only in the sample after it.
    let rises = rises
        .filter(|&at| states[at] == states[at - 1] || at < 2 || states[at - 1] != states[at - 2]);
    let active: Vec<_> = rises.map(|at| states[at - 1]).collect();
    let mut idle = Samples::ALL;
    for sample in 0..SAMPLES {
        if states
            .get(sample)
            .is_none_or(|state| active.contains(state))
        {
            idle.remove(sample);
        }
    }
    idle
}

/// Whether `group` grew only because entities moved into it, as when tiles gain an `Explored`
/// component. `makers` are all the groups of its system, whose total then stays level.
fn has_only_changed_kind(group: &Group, makers: &[&Group]) -> bool {
    let at =
        |it: &Group, sample: usize| i128::from(it.counts.samples.get(sample).copied().unwrap_or(0));
    let change = |it: &Group, from: usize, to: usize| at(it, to) - at(it, from);
    let (mut gained, mut moved) = (0, 0);
    for to in 1..group.counts.samples.len() {
        let rise = change(group, to - 1, to);
        if rise > 0 {
            // A sample's lowest value shows a loss a sample before the gain.
            let losses = makers
                .iter()
                .map(|it| -change(it, to.saturating_sub(2), to).min(0));
            (gained, moved) = (gained + rise, moved + rise.min(losses.sum()));
        }
    }
    let samples = group.counts.samples.len();
    let first = (1..samples)
        .find(|&to| change(group, to - 1, to) > 0)
        .unwrap_or(1);
    let floor = |samples: std::ops::Range<usize>| {
        samples
            .map(|sample| makers.iter().map(|it| at(it, sample)).sum::<i128>())
            .min()
    };
    let early = floor(first - 1..first + (samples - first.min(samples)) / 4).unwrap_or(0);
    let late = floor(samples - samples.div_ceil(4)..samples).unwrap_or(0);
    4 * moved > 3 * gained && 4 * (late - early) < gained
}

/// With no audit, the heap is one holder.
pub(super) fn of_the_heap(report: &Report, census: &Census) -> Option<Finding> {
    let idle = idle_states(census, &census.heap.samples);
    let finding = verdict(report, Memory::Heap, (&census.heap).into(), None, idle)?;
    Some(Finding {
        name: "the heap".to_owned(),
        ..finding
    })
}

/// Growth of the process that no other view explains. Each leak in `others` also costs uncounted
/// memory, such as a driver's records, so this must be at least an eighth of their bytes.
pub(super) fn of_the_process(
    report: &Report,
    census: &Census,
    others: &[Finding],
) -> Option<Finding> {
    let idle = idle_states(census, &census.unexplained.samples);
    let finding = verdict(
        report,
        Memory::Process,
        (&census.unexplained).into(),
        None,
        idle,
    )?;
    let others = others.iter().filter(|it| it.kind <= FindingKind::Kept);
    let explained = others.fold(0, |sum: u64, it| sum.saturating_add(it.bytes));
    // A short run may be all loading, in which a driver compiles shaders in lumps.
    let samples = &census.unexplained.samples[census.unexplained.samples.len() / 2..];
    let rises = samples.windows(2).filter(|pair| pair[1] > pair[0]).count();
    let is_telling = census.frames as f64 >= LONG_FRAMES || 10 * (rises + 1) >= 9 * samples.len();
    (is_telling && finding.bytes >= LEAST_UNEXPLAINED.max(explained / 8)).then(|| Finding {
        name: "the process".to_owned(),
        ..finding
    })
}
