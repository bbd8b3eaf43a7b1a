//! Makes one finding of a leak that several views see.
//!
//! Leaked entities also grow the engine's tables, in whichever system happens to fill them. A leaked
//! image also grows the heap and the GPU. The census names the cause, and the rest are its effects.

use std::cmp::Reverse;

use super::{
    census_leaks::Found,
    findings::{Finding, FindingKind},
    trend::trend,
};
use crate::report::{Audit, CallSite, Census, Memory, Report, RowKind};

/// The most that an engine's own records may take for one leaked thing, spare capacity included.
const RECORD_BYTES: u64 = 4096;

pub(super) fn join(
    report: &Report,
    census: &Census,
    causes: Vec<Found<'_>>,
    heap: Vec<Finding>,
) -> Vec<Finding> {
    let mut causes = join_causes(causes);
    let mut rest = Vec::new();
    for effect in heap {
        // If several causes fit, choose the one with the closest `Relation`.
        let relations = causes
            .iter()
            .map(|cause| relation(report, census, cause, &effect));
        let closest = relations
            .enumerate()
            .filter_map(|(index, it)| Some((it?, index)))
            .min();
        match closest {
            Some((relation, index)) => absorb(&mut causes[index].finding, effect, relation),
            None => rest.push(effect),
        }
    }
    if let Some(audit) = &report.audit {
        let is_the_list = |it: &mut Finding| {
            it.bytes <= census.lost_id_bytes && is_entity_storage(audit, census, it)
        };
        let parts = rest.extract_if(.., is_the_list);
        let lost_ids = parts.reduce(|a, b| {
            if (b.kind, a.bytes) < (a.kind, b.bytes) {
                b
            } else {
                a
            }
        });
        rest.extend(lost_ids.map(|part| Finding {
            name: Census::LOST_IDS.to_owned(),
            rows: Vec::new(),
            is_the_games_own: false,
            site: None,
            ..part
        }));
        // The engine's tables never shrink, so growth that a higher peak of entities explains is only `Kept`.
        let room = gain_in_entities(census).saturating_mul(RECORD_BYTES / 8);
        for effect in rest.iter_mut().filter(|it| it.bytes <= room) {
            let is_the_engines = |site: &CallSite| {
                !site.is_the_games_own && is_storage(census, Memory::Entities, site)
            };
            let is_a_table = match &effect.site {
                Some(site) => is_the_engines(site),
                None => effect.memory == Memory::Heap && is_entity_storage(audit, census, effect),
            };
            if is_a_table {
                (effect.kind, effect.cycle) = (FindingKind::Kept, None);
            }
        }
        causes
            .iter_mut()
            .for_each(|cause| find_the_maker(audit, census, cause));
    }
    rest.extend(causes.into_iter().map(|cause| cause.finding));
    rest
}

/// Merges a GPU finding into that of the assets that own it. Also merges a finding of the engine's
/// entities, such as children, into that of the game's entities from the same system.
fn join_causes(mut all: Vec<Found<'_>>) -> Vec<Found<'_>> {
    let is_the_games = |it: &Found<'_>| it.groups[0].is_the_games_own;
    all.sort_by_key(|it| {
        (
            it.finding.memory,
            !is_the_games(it),
            it.finding.kind,
            Reverse(it.finding.bytes),
        )
    });
    let mut joined = Vec::<Found<'_>>::new();
    for found in all {
        let effect = &found.finding;
        let cause = joined
            .iter_mut()
            .filter(|it| it.finding.kind <= effect.kind)
            .find(|cause| match (cause.finding.memory, effect.memory) {
                (Memory::Entities, Memory::Entities) => {
                    let has_one_maker =
                        !effect.rows.is_empty() && cause.finding.rows == effect.rows;
                    has_one_maker && is_the_games(cause) && !is_the_games(&found)
                }
                (Memory::Assets, Memory::Gpu) => {
                    found.groups[0].is_from_assets
                        && effect.bytes / 2 < unclaimed(cause, Memory::Gpu)
                }
                _ => false,
            });
        match cause {
            Some(Found { finding: cause, .. }) => {
                if effect.memory == Memory::Entities {
                    cause.grow_by(effect);
                }
                cause.also.push(found.finding);
            }
            None => joined.push(found),
        }
    }
    joined.sort_by_key(|it| (it.finding.kind, Reverse(it.finding.bytes)));
    joined
}

/// The part of leaked assets' bytes that is in `memory`, and that no effect has accounted for yet.
fn unclaimed(cause: &Found<'_>, memory: Memory) -> u64 {
    let sum = |of: &dyn Fn(u64, u64) -> u64| {
        cause
            .groups
            .iter()
            .map(|it| of(it.heap_bytes, it.gpu_bytes) as f64)
            .sum::<f64>()
    };
    let part = sum(&|heap, gpu| if memory == Memory::Gpu { gpu } else { heap });
    let share = part / sum(&u64::saturating_add).max(1.0);
    let effects = cause.finding.also.iter().filter(|it| it.memory == memory);
    effects.fold((share * cause.finding.bytes as f64) as u64, |rest, it| {
        rest.saturating_sub(it.bytes)
    })
}

/// How a heap finding follows from a cause, closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    /// It is what the leaked things hold.
    Contents,
    /// It is where the engine keeps them.
    Storage,
    /// It is what some other part of the engine keeps for each.
    Records,
}

fn is_storage(census: &Census, memory: Memory, site: &CallSite) -> bool {
    let name = site.crate_name();
    (census.storage.iter()).any(|(own, prefix)| *own == memory && name.starts_with(prefix))
}

/// By how many the entities at their most have risen since the first tenth of the run.
fn gain_in_entities(census: &Census) -> u64 {
    let groups = census
        .groups
        .iter()
        .filter(|it| it.memory == Memory::Entities);
    let gains = groups.map(|group| {
        let (early, late) = group
            .counts
            .samples
            .split_at(group.counts.samples.len() / 10);
        let most = |counts: &[u64]| counts.iter().copied().max().unwrap_or(0);
        most(late).saturating_sub(most(early))
    });
    gains.fold(0, u64::saturating_add)
}

/// With no sites, a table's growth shows only as that of a system that spawns.
fn is_entity_storage(audit: &Audit, census: &Census, effect: &Finding) -> bool {
    let makers = census
        .groups
        .iter()
        .filter(|it| it.memory == Memory::Entities);
    let spawns = |&row: &usize| {
        makers
            .clone()
            .any(|it| it.system.as_ref() == Some(&audit.rows[row].name))
    };
    effect.rows.iter().all(spawns)
        && effect
            .site
            .as_ref()
            .is_none_or(|site| is_storage(census, Memory::Entities, site))
}

fn relation(
    report: &Report,
    census: &Census,
    cause: &Found<'_>,
    effect: &Finding,
) -> Option<Relation> {
    let (found, memory) = (&cause.finding, cause.finding.memory);
    if found.kind > effect.kind {
        return None;
    }
    let records = found.count.unwrap_or(0).saturating_mul(RECORD_BYTES);
    let Some(audit) = &report.audit else {
        let own = if memory == Memory::Gpu {
            0
        } else {
            found.bytes
        };
        return (effect.bytes / 2 <= own.saturating_add(records / 16)).then_some(Relation::Storage);
    };
    let rows = || effect.rows.iter().map(|&row| &audit.rows[row]);
    let is_small = effect.bytes
        <= records.saturating_add(if memory == Memory::Entities {
            found.bytes
        } else {
            0
        });
    let is_stored = match &effect.site {
        Some(site) => is_storage(census, memory, site),
        None => {
            memory == Memory::Entities
                && effect.bytes / 4 <= found.bytes.max(census.lost_id_bytes)
                && is_entity_storage(audit, census, effect)
        }
    };
    let has_its_maker = effect.rows.iter().any(|row| found.rows.contains(row));
    let is_loaded =
        cause.groups[0].is_from_assets && rows().all(|row| row.kind == RowKind::Background);
    let is_contents = match memory {
        Memory::Entities => has_its_maker,
        Memory::Assets => {
            (has_its_maker || is_loaded) && effect.bytes / 2 < unclaimed(cause, Memory::Heap)
        }
        _ => false,
    };
    let is_the_games =
        effect.is_the_games_own || effect.site.as_ref().is_some_and(|it| it.is_the_games_own);
    let is_the_engines = !is_the_games && rows().all(|row| row.kind.is_system());
    match () {
        () if is_stored && is_small => Some(Relation::Storage),
        () if is_contents => Some(Relation::Contents),
        () if is_small && (has_its_maker || is_the_engines && keeps_step(found, effect)) => {
            Some(Relation::Records)
        }
        () => None,
    }
}

/// Whether `effect` grew only while `cause` did, and so is not a leak of its own.
fn keeps_step(cause: &Finding, effect: &Finding) -> bool {
    let rise = |history: &[u64], from: usize, to: usize| {
        let at = |sample: usize| history.get(sample).or(history.last()).copied().unwrap_or(0);
        at(to).saturating_sub(at(from)) as f64
    };
    let (mut all, mut in_step) = (0.0, 0.0);
    for sample in effect.history.len() / 10 + 1..effect.history.len() {
        let grown = rise(&effect.history, sample - 1, sample);
        let near = sample.saturating_sub(2).max(1)..=sample + 1;
        all += grown;
        if near
            .into_iter()
            .any(|to| rise(&cause.history, to - 1, to) > 0.0)
        {
            in_step += grown;
        }
    }
    in_step >= 0.9 * all
}

fn absorb(cause: &mut Finding, effect: Finding, relation: Relation) {
    if relation == Relation::Contents {
        // The census has an asset's contents, but not what an entity's components point to.
        if cause.memory == Memory::Entities && cause.kind == effect.kind {
            cause.grow_by(&effect);
        }
        if cause.site.is_none() && effect.site.as_ref().is_some_and(|it| it.is_the_games_own) {
            cause.site.clone_from(&effect.site);
        }
    }
    cause.also.push(effect);
}

/// Finds the game's line that made leaked assets or GPU allocations. The engine allocates a small
/// handle for each, so this looks for a site of the game's whose handles grow with the leak.
fn find_the_maker(
    audit: &Audit,
    census: &Census,
    Found {
        finding: cause,
        groups,
    }: &mut Found<'_>,
) {
    // An asset arrives any time after it was asked for.
    let is_loaded = cause.memory == Memory::Assets && groups[0].is_from_assets;
    let is_known = cause.site.is_some() && !cause.rows.is_empty();
    if cause.memory == Memory::Entities || cause.kind != FindingKind::Leak || is_known {
        return;
    }
    let rows = audit
        .rows
        .iter()
        .enumerate()
        .filter(|(index, row)| match cause.rows[..] {
            [] => row.kind.is_system(),
            _ => cause.rows.contains(index),
        });
    let sites = rows.flat_map(|(index, row)| row.sites.iter().map(move |site| (index, row, site)));
    let sites = sites.filter(|(_, row, site)| {
        let is_one_for_each =
            site.growth_bytes / 8 >= cause.count.unwrap_or(0).cast_signed().max(1);
        is_one_for_each && site.is_the_games_own && is_storage(census, cause.memory, site) && {
            let scale = (cause.bytes / site.growth_bytes.unsigned_abs()).max(1 << 10);
            let history: Vec<_> = site
                .live_history
                .iter()
                .map(|it| it.saturating_mul(scale))
                .collect();
            let is_a_leak = trend(&history, row.idle_samples, audit.frames_per_sample)
                .is_some_and(|it| it.is_a_leak);
            let effect = Finding {
                history,
                ..Finding::new(cause.kind, String::new())
            };
            (is_a_leak || cause.cycle.is_some() && rises_in_cycles(census, site))
                && (is_loaded || keeps_step(cause, &effect))
        }
    });
    let sites: Vec<_> = sites.collect();
    let Some(&(row, _, site)) = sites.iter().max_by_key(|it| it.2.growth_bytes) else {
        return;
    };
    // If several lines fit, naming one would be a guess.
    if sites.iter().all(|it| it.2.place() == site.place()) {
        cause.site = Some(site.clone());
        cause.is_the_games_own = true;
        cause.add_rows(&[row]);
    }
}

fn rises_in_cycles(census: &Census, site: &CallSite) -> bool {
    let course = super::cycles::Course {
        samples: &site.live_history,
        visits: &site.live_at_visits,
        now: site.live_bytes,
    };
    course.rises(census).is_some()
}
