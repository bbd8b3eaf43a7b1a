//! Finds the holders whose memory grew and stayed.
//!
//! A holder is a site, so that a leak is not hidden by what else its system holds. Sites that share
//! one container are one holder, and so are those of several threads at one line. Where there are no
//! sites, it is a row.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    cycles::Course,
    findings::{Finding, FindingKind, is_judged},
    trend::{GLARING_BYTES, LONG_FRAMES},
    verdict::verdict,
};
use crate::report::{Audit, CallSite, Memory, Report, RowKind, Samples, VISITS};

/// A smaller container that changes hands could be mistaken for any other change of that size.
const LEAST_HANDED_OVER: u64 = 1024;

#[derive(Clone, Copy)]
struct Part<'a> {
    row: usize,
    site: Option<&'a CallSite>,
    live: &'a [u64],
    at_visits: &'a [u64],
    now: u64,
}

/// The row's own trend. It makes no heap call, so it can be asked while the game runs.
#[cfg(feature = "tracy")]
pub(crate) fn trend_of_row(audit: &Audit, row: &crate::report::Row) -> Option<super::trend::Trend> {
    super::trend::trend(&row.live_history, row.idle_samples, audit.frames_per_sample)
        .filter(|_| is_judged(row))
}

pub(super) fn leaks(report: &Report, audit: &Audit) -> Vec<Finding> {
    let rows = || (audit.rows.iter().enumerate()).filter(|(_, row)| is_judged(row));
    // An observer's allocations are in the rows that triggered it too, and it is the one to name.
    let (mut observers_sites, mut observers_growth) = (BTreeSet::new(), HashMap::<_, f64>::new());
    for trigger in audit.triggers.iter().filter(|it| it.growth_bytes > 0) {
        let sites = audit
            .rows
            .get(trigger.observer)
            .into_iter()
            .flat_map(|it| &it.sites);
        observers_sites.extend(sites.map(|site| (trigger.row, place(site))));
        *observers_growth.entry(trigger.row).or_default() += trigger.growth_bytes as f64;
    }
    let is_its_own = |row: usize, site| !observers_sites.contains(&(row, place(site)));

    let sites = rows().flat_map(|(index, row)| {
        let sites = row.sites.iter().filter(move |site| is_its_own(index, site));
        sites.map(move |site| Part {
            row: index,
            site: Some(site),
            live: &site.live_history,
            at_visits: &site.live_at_visits,
            now: site.live_bytes,
        })
    });
    let mut findings = judge(
        report,
        audit,
        sites.filter(|part| !part.live.is_empty()).collect(),
    );

    // Judge each row with no finding again, as a whole. A site's history can miss the low points between
    // levels that show a leak, but a row's has each sample's lowest value.
    let explained: BTreeSet<_> = findings.iter().flat_map(|it| it.rows.clone()).collect();
    let rest = rows().filter(|(index, _)| !explained.contains(index));
    let rest = rest.filter_map(|(index, row)| {
        let grown = row.sites.iter().filter(|site| site.growth_bytes > 0);
        let site = grown.max_by_key(|site| site.growth_bytes);
        let part = Part {
            row: index,
            site,
            live: &row.live_history,
            at_visits: &row.live_at_visits,
            now: row.live_bytes,
        };
        let of_observers = observers_growth.get(&index);
        let is_its_observers = of_observers.is_some_and(|it| 2.0 * it > row.growth_bytes as f64);
        (!is_its_observers).then_some(part)
    });
    findings.extend(judge(report, audit, rest.collect()));
    findings
}

fn place(site: &CallSite) -> impl Ord + std::hash::Hash + use<> {
    (site.location(), site.from.clone())
}

fn judge(report: &Report, audit: &Audit, parts: Vec<Part<'_>>) -> Vec<Finding> {
    let mut holders = Holders::new(parts.len());
    let mut places = HashMap::new();
    for (index, part) in parts.iter().enumerate() {
        let is_a_thread = matches!(
            audit.rows[part.row].kind,
            RowKind::Thread | RowKind::Background
        );
        if let Some(site) = part.site.filter(|_| is_a_thread) {
            holders.join(index, *places.entry(place(site)).or_insert(index));
        }
    }
    let transits = join_handovers(audit, &parts, &mut holders);

    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for index in 0..parts.len() {
        groups.entry(holders.find(index)).or_default().push(index);
    }
    let findings = groups.into_values().filter_map(|group| {
        let (mut live, mut idle) = (Vec::new(), Samples::ALL);
        let (mut visits, mut now) = ([0_u64; VISITS], 0_u64);
        for &index in &group {
            let part = parts[index];
            live.resize(live.len().max(part.live.len()), 0_u64);
            for (sample, (sum, bytes)) in live.iter_mut().zip(part.live).enumerate() {
                let in_transit = transits.get(&(index, sample)).unwrap_or(&0);
                *sum = sum.saturating_add(*bytes).saturating_add(*in_transit);
            }
            for (sum, bytes) in visits.iter_mut().zip(part.at_visits) {
                *sum = sum.saturating_add(*bytes);
            }
            now = now.saturating_add(part.now);
            idle = idle.intersection(audit.rows[part.row].idle_samples);
        }
        let (samples, visits) = (&live[..], &visits[..]);
        let finding = verdict(
            report,
            Memory::Heap,
            Course {
                samples,
                visits,
                now,
            },
            None,
            idle,
        )?;
        let chief = group
            .iter()
            .map(|&it| parts[it])
            .max_by_key(|it| it.live.last())?;
        // A short run may be all loading, as when shaders compile through several levels.
        let is_loading = audit.rows[chief.row].kind == RowKind::Background
            && (audit.frames as f64) < LONG_FRAMES
            && chief.site.is_some_and(|site| !site.is_the_games_own);
        if is_loading && finding.kind == FindingKind::Leak && finding.bytes < GLARING_BYTES {
            return None;
        }
        let others: BTreeSet<_> = group.iter().map(|&it| parts[it].row).collect();
        let mut finding = finding.in_row(chief.row, &audit.rows[chief.row], chief.site);
        finding
            .rows
            .extend(others.into_iter().filter(|&row| row != chief.row));
        Some(finding)
    });
    findings.collect()
}

/// Joins the parts that share one growing container. Its block moves to whichever part made it grow,
/// so one part loses most of its bytes just as another gains 2, 4, 8 or 16 times as many.
///
/// A row's history has each sample's lowest value, so it shows the loss a sample before the gain.
/// The result has the bytes that are in transit in each such sample, by the part that lost them.
fn join_handovers(
    audit: &Audit,
    parts: &[Part<'_>],
    holders: &mut Holders,
) -> HashMap<(usize, usize), u64> {
    let (mut gains, mut losses) = (BTreeSet::new(), Vec::new());
    // Background threads come and go so much that some of their changes match any other by chance.
    let is_in_the_frame = |part: &Part<'_>| audit.rows[part.row].kind != RowKind::Background;
    for (index, part) in parts.iter().enumerate().filter(|it| is_in_the_frame(it.1)) {
        for (sample, pair) in (1..).zip(part.live.windows(2)) {
            if pair[1] >= pair[0].saturating_mul(4).saturating_add(LEAST_HANDED_OVER) {
                gains.insert((sample, pair[1] - pair[0], index));
            } else if pair[0] - pair[1].min(pair[0]) >= LEAST_HANDED_OVER.max(pair[0] / 4 * 3) {
                losses.push((sample, pair[0] - pair[1], index));
            }
        }
    }
    let mut transits = HashMap::new();
    for (sample, lost, giver) in losses {
        let mut candidates = (1..=4).flat_map(|doublings| [(doublings, 0), (doublings, 1)]);
        let taker = candidates.find_map(|(doublings, delay)| {
            let (at, size) = (sample + delay, lost.checked_mul(1 << doublings)?);
            let about = (at, size - size / 64, 0)..(at, size.checked_add(size / 64)?, usize::MAX);
            let gain = gains.range(about).find(|gain| gain.2 != giver)?;
            Some((gain.2, delay))
        });
        if let Some((taker, delay)) = taker {
            holders.join(giver, taker);
            transits.extend((delay > 0).then_some(((giver, sample), lost)));
        }
    }
    transits
}

/// Which parts belong together, as a union-find forest.
struct Holders(Vec<usize>);

impl Holders {
    fn new(parts: usize) -> Self {
        Self((0..parts).collect())
    }

    fn find(&mut self, mut part: usize) -> usize {
        while self.0[part] != part {
            self.0[part] = self.0[self.0[part]];
            part = self.0[part];
        }
        part
    }

    fn join(&mut self, one: usize, other: usize) {
        let root = self.find(one);
        self.0[root] = self.find(other);
    }
}
