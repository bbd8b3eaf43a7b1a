//! What each system has kept over the measured frames. No holder's frees offset another's growth.

use std::collections::{BTreeMap, BTreeSet};

use frame_telemetry::{Audit, Finding, Group, Memory, Report, Stack};

use super::blame::{Charged, is_entity_storage, runs_code_of};

/// Bytes that were kept: by whom, and then where and how many.
pub(super) type Kept = Vec<(String, Vec<(String, u64)>)>;

pub(super) fn total(kept: &Kept) -> u64 {
    kept.iter().flat_map(|it| &it.1).map(|it| it.1).sum()
}

/// The entities that systems spawned in the measured frames and left, by system.
pub(super) struct Left(BTreeMap<String, Vec<(String, u64)>>);

impl Left {
    /// `before` has the census's groups as the first frame began.
    pub(super) fn since(before: &[Group], report: &Report) -> Self {
        let (mut left, mut leaks) = (BTreeMap::<_, Vec<_>>::new(), None);
        let groups = report
            .census
            .iter()
            .flat_map(|census| &census.groups)
            .enumerate();
        for (index, group) in groups.filter(|it| it.1.memory == Memory::Entities) {
            let (spawned, count) = before
                .get(index)
                .map_or((0, 0), |it| (it.spawned, it.count));
            let (spawned, gained) = (group.spawned - spawned, group.count.saturating_sub(count));
            let Some(system) = group.system.as_ref().filter(|_| spawned > 0 && gained > 0) else {
                continue;
            };
            // If some were also despawned, a higher count may be chance. It then counts only if a possible
            // leak names this group and this system.
            let names_it = |leak: &Finding| {
                let rows = report
                    .audit
                    .iter()
                    .flat_map(|audit| leak.rows.iter().map(|&row| &audit.rows[row]));
                let mut kinds = [leak].into_iter().chain(&leak.also);
                kinds.any(|it| it.name == group.name)
                    && rows.into_iter().any(|row| row.name == *system)
            };
            if gained >= spawned
                || leaks
                    .get_or_insert_with(|| report.possible_leaks())
                    .iter()
                    .any(names_it)
            {
                let count = gained.min(spawned);
                let place = group
                    .place
                    .as_ref()
                    .map(|place| format!(", at {place}"))
                    .unwrap_or_default();
                let what = format!("in {count} {} entities{place}", group.name);
                left.entry(system.clone())
                    .or_default()
                    .push((what, count * (group.heap_bytes / group.count)));
            }
        }
        Self(left)
    }
}

/// What the systems and observers with these indices have kept, given their stacks.
pub(super) fn kept_by(
    audit: &Audit,
    rows: &BTreeSet<usize>,
    charged: &Charged,
    left: &Left,
) -> Kept {
    // An observer's stacks count in the row that triggered it, if that is here too.
    let holder = |stack: &Stack| stack.rows.iter().copied().find(|row| rows.contains(row));
    let mut stacks = BTreeMap::<_, (Vec<&Stack>, i64)>::new();
    let all = (charged.caused.iter().map(|it| (it, !is_entity_storage(it))))
        .chain(charged.excused.iter().map(|it| (it, false)));
    for (stack, is_its_own) in all {
        let (own, others) = stacks.entry(holder(stack)).or_default();
        match is_its_own {
            true => own.push(stack),
            false => *others += stack.site.growth_bytes,
        }
    }
    let mut named = BTreeSet::new();
    let kept = rows.iter().map(|&index| {
        let (row, (own, others)) = (
            &audit.rows[index],
            stacks.remove(&Some(index)).unwrap_or_default(),
        );
        let net = match row.is_nested {
            true => own.iter().map(|it| it.site.growth_bytes).sum(),
            false => row.growth_bytes - others,
        };
        // What replaces a value older than the audit is no growth.
        let net = net
            .saturating_sub_unsigned(row.older_freed_bytes)
            .max(0)
            .cast_unsigned();
        let mut places = places(&own, net);
        places.extend(
            left.0
                .get(&row.name)
                .filter(|_| named.insert(&row.name))
                .into_iter()
                .flatten()
                .cloned(),
        );
        (row.name.clone(), places)
    });
    kept.filter(|it| !it.1.is_empty()).collect()
}

/// What the code at `path` has kept on other threads. `charged` are its systems' stacks.
pub(super) fn kept_elsewhere(strays: &[Stack], path: &str, charged: &Charged) -> Kept {
    // A pool's threads share one job's blocks, so a stack is the same holder on each of them.
    let mut sites = BTreeMap::<_, i64>::new();
    for stray in strays
        .iter()
        .filter(|stray| runs_code_of(stray, path, &charged.caused))
    {
        *sites.entry(stray.site.to_string()).or_default() += stray.site.growth_bytes;
    }
    let grown = sites.into_iter().filter(|it| it.1 > 0);
    let places: Vec<_> = grown
        .map(|(place, bytes)| (place, bytes.cast_unsigned()))
        .collect();
    Vec::from_iter((!places.is_empty()).then(|| (format!("{path}, on other threads"), places)))
}

/// Splits a system's `net` growth among its sites. One that is still growing counts in full, so the
/// sum can exceed `net`.
fn places(stacks: &[&Stack], net: u64) -> Vec<(String, u64)> {
    let mut stacks = stacks.to_vec();
    stacks.sort_by_key(|it| std::cmp::Reverse((it.is_still_growing, it.site.growth_bytes)));
    let (mut rest, mut places) = (net, Vec::new());
    for stack in stacks {
        let grown = stack.site.growth_bytes.max(0).cast_unsigned();
        let share = if stack.is_still_growing {
            grown
        } else {
            grown.min(rest)
        };
        rest = rest.saturating_sub(share);
        places.extend((share > 0).then(|| (stack.site.to_string(), share)));
    }
    places.extend((rest > 0).then(|| ("at an unknown place".to_owned(), rest)));
    places
}
