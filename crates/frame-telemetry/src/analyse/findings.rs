//! What a report's figures suggest: leaks, spikes, and allocations that an arena could take.

use std::{
    cmp::Reverse,
    collections::{HashMap, hash_map::Entry},
};

use serde::Serialize;

use super::{census_leaks, cycles::Cycle, leaks::leaks, trend::NOTABLE_BYTES, views};
use crate::report::{Audit, CallSite, CodeLocation, Memory, Report, Row, RowKind, SlowFrame};

/// What is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// Memory grew for as long as its code ran, or again in each cycle of play, and was not given
    /// back. It takes three rises to tell. It takes 600 frames if it is under 64 KiB, or if it comes
    /// in lumps and is under 8 MiB, unless each return to a state shows it.
    Leak,
    /// At least 64 KiB grew after loading, then stopped or slowed while its code still ran, and was
    /// not given back: a cache, or a leak that paused.
    Kept,
    /// One of the slowest frames took at least a quarter longer than the mean.
    Spike,
    /// The game's own code makes allocations that are freed within their frame, so an arena could
    /// take them. At least 90% of a site's must be, and there must be one in ten frames on average.
    /// Its row must also allocate in a tenth of the frames.
    Churn,
}

/// One fault, from [`Report::findings`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub kind: FindingKind,
    /// The view that it is in.
    pub memory: Memory,
    /// What leaks, such as entities' components or an asset type. For the heap it is the name of its
    /// first row, and for a spike that has none, the frame's number.
    pub name: String,
    /// The indices of its rows: several, if they share one container, make the same things, or are
    /// threads at one site. There are none with no audit.
    pub rows: Vec<usize>,
    /// Whether its first row is the game's own, or with no row, what it names.
    pub is_the_games_own: bool,
    /// The bytes that grew and stayed; that a spike's row asked for; or churn's bytes a frame.
    pub bytes: u64,
    /// How many entities, assets or GPU allocations those bytes are.
    pub count: Option<u64>,
    /// The bytes gained in a frame while it grew; or churn's calls a frame.
    pub per_frame: f64,
    /// What each return to a state adds, if the game has states and it grew in each cycle.
    pub cycle: Option<Cycle>,
    /// Where, if sites were recorded.
    pub site: Option<CallSite>,
    /// The line to change, if it is known: the one that made the things, or the game's own that led to
    /// the site, or else the site's.
    pub place: Option<CodeLocation>,
    /// What its holder held in each stretch of frames, if it grew.
    pub history: Vec<u64>,
    /// The same leak as other views see it, such as the tables that leaked entities fill.
    pub also: Vec<Finding>,
    /// A spike's frame, and what its row did there.
    pub spike: Option<SlowFrame>,
}

impl Finding {
    pub(super) fn new(kind: FindingKind, name: String) -> Self {
        Self {
            kind,
            memory: Memory::Heap,
            name,
            rows: Vec::new(),
            is_the_games_own: false,
            bytes: 0,
            count: None,
            per_frame: 0.0,
            cycle: None,
            site: None,
            place: None,
            history: Vec::new(),
            also: Vec::new(),
            spike: None,
        }
    }

    pub(super) fn in_row(self, index: usize, row: &Row, site: Option<&CallSite>) -> Self {
        Self {
            name: row.name.clone(),
            rows: vec![index],
            is_the_games_own: row.is_the_games_own,
            site: site.filter(|it| it.is_known()).cloned(),
            ..self
        }
    }

    pub(super) fn add_rows(&mut self, rows: &[usize]) {
        for row in rows {
            if !self.rows.contains(row) {
                self.rows.push(*row);
            }
        }
    }

    pub(super) fn grow_by(&mut self, more: &Self) {
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.per_frame += more.per_frame;
        self.history
            .resize(self.history.len().max(more.history.len()), 0);
        let samples = self.history.iter_mut().zip(&more.history);
        samples.for_each(|(sum, more)| *sum = sum.saturating_add(*more));
        if let Some((cycle, more)) = self.cycle.as_mut().zip(more.cycle.as_ref()) {
            cycle.bytes = cycle.bytes.saturating_add(more.bytes);
        }
    }

    /// Whether it is a leak too small to list with the rest. New things count however small they are.
    #[must_use]
    pub fn is_minor(&self) -> bool {
        self.kind == FindingKind::Leak && self.count.unwrap_or(0) == 0 && self.bytes < NOTABLE_BYTES
    }

    fn weight(&self) -> f64 {
        match (self.kind, &self.spike) {
            (_, Some(spike)) => spike.ms,
            (FindingKind::Churn, _) => self.per_frame,
            _ => self.bytes as f64,
        }
    }
}

impl Report {
    /// The findings, in the order of their [kinds](FindingKind). Within a kind the largest comes
    /// first, whoever's code it is in. With a census but no audit, there are leaks with no systems.
    #[must_use]
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = match (&self.audit, &self.census) {
            (Some(audit), _) => leaks(self, audit),
            (None, Some(census)) => census_leaks::of_the_heap(self, census)
                .into_iter()
                .collect(),
            (None, None) => Vec::new(),
        };
        if let Some(census) = &self.census {
            findings.sort_by_key(|it| Reverse(it.bytes));
            findings = views::join(
                self,
                census,
                census_leaks::of_groups(self, census),
                findings,
            );
            findings.extend(census_leaks::of_the_process(self, census, &findings));
        }
        if let Some(audit) = &self.audit {
            let rows = audit.rows.iter().enumerate();
            findings.extend(join_threads(
                audit,
                rows.flat_map(|(index, row)| churn(audit, index, row)),
            ));
            findings.extend(audit.slow_frames.iter().filter_map(|it| spike(audit, it)));
        }
        for finding in &mut findings {
            finding.place = finding
                .place
                .take()
                .or_else(|| Some(finding.site.as_ref()?.place()));
        }
        findings.sort_by(|a, b| a.kind.cmp(&b.kind).then(b.weight().total_cmp(&a.weight())));
        findings
    }
}

impl Report {
    /// What was still growing at the end, but too little, too seldom or too noisily to be called a leak
    /// in a run of this length. A list that is still filling is among them, so they prove nothing.
    #[must_use]
    pub fn possible_leaks(&self) -> Vec<Finding> {
        let mut longer = Self {
            counts_doubts: true,
            ..self.clone()
        };
        let stretch = longer
            .audit
            .as_ref()
            .map_or(1, |audit| 600_u64.div_ceil(audit.frames.max(1)));
        (longer.audit.iter_mut())
            .for_each(|it| it.frames_per_sample = it.frames_per_sample.saturating_mul(stretch));
        (longer.census.iter_mut()).for_each(|it| it.frames = it.frames.saturating_mul(stretch));
        let mut leaks = longer.findings();
        leaks.retain(|finding| finding.kind == FindingKind::Leak);
        let by_trend = leaks.iter_mut().filter(|leak| leak.cycle.is_none());
        by_trend.for_each(|leak| leak.per_frame *= stretch as f64);
        leaks
    }
}

impl SlowFrame {
    /// Whether the row's bytes, its calls and its frees, in that order, could each account for a
    /// tenth of its extra time. If none could, memory was not the cause.
    #[must_use]
    pub fn memory_had_a_part(&self) -> [bool; 3] {
        // What each may cost in an unoptimised build under the audit, with the work that goes with it.
        const MS_PER_BYTE: f64 = 1e-5;
        const MS_PER_CALL: f64 = 2e-3;
        let (cost, usual) = (self.cost, self.usual);
        let could_explain = |now: f64, usual_amount: f64, ms_each: f64| {
            now > 2.0 * usual_amount
                && (now - usual_amount) * ms_each >= (cost.ms - usual.ms) / 10.0
        };
        [
            could_explain(cost.bytes, usual.bytes, MS_PER_BYTE),
            could_explain(cost.allocations, usual.allocations, MS_PER_CALL),
            could_explain(cost.frees, usual.frees, MS_PER_CALL),
        ]
    }
}

/// Whether a row can have findings. The audit's own cannot, nor can a zone within a system, whose
/// allocations count in that system.
pub(super) fn is_judged(row: &Row) -> bool {
    !(row.is_nested && row.kind == RowKind::Zone || row.is_the_audit())
}

/// Whether a frame took a quarter longer than the mean. Like [`churn_per_frame`], it makes no heap
/// call, so it can run in a frame.
pub(crate) fn is_a_spike(audit: &Audit, frame: &SlowFrame) -> bool {
    let mean_ms = 1000.0 * audit.seconds / audit.frames.max(1) as f64;
    // Half a millisecond keeps the jitter of a near-empty app off the list.
    audit.seconds > 0.0 && frame.ms > (1.25 * mean_ms).max(mean_ms + 0.5)
}

/// The calls a frame that an arena could take, or `None` if they are not churn. A site, or the whole
/// row, made `total` calls, of which `temporary` were freed within their frame.
pub(crate) fn churn_per_frame(audit: &Audit, row: &Row, temporary: u64, total: u64) -> Option<f64> {
    let is_in_the_frame = !matches!(row.kind, RowKind::Background | RowKind::Outside);
    // A burst at start-up is no reason for an arena, however large.
    let is_regular = row.allocating_frames >= audit.frames / 10;
    let per_frame = temporary as f64 / audit.frames.max(1) as f64;
    let mostly_dies = per_frame >= 0.1 && temporary as f64 >= 0.9 * total as f64;
    (is_judged(row) && is_in_the_frame && is_regular && mostly_dies).then_some(per_frame)
}

fn spike(audit: &Audit, slow: &SlowFrame) -> Option<Finding> {
    let nobody = Row::new(format!("frame {}", slow.frame), RowKind::Outside, false);
    let index = slow.row.filter(|&row| row < audit.rows.len());
    let row = index.map_or(&nobody, |row| &audit.rows[row]);
    is_a_spike(audit, slow).then(|| Finding {
        rows: index.into_iter().collect(),
        bytes: slow.cost.bytes as u64,
        spike: Some(slow.clone()),
        ..Finding::new(FindingKind::Spike, String::new()).in_row(0, row, slow.site.as_ref())
    })
}

fn churn(audit: &Audit, index: usize, row: &Row) -> impl Iterator<Item = Finding> {
    let frames = audit.frames.max(1) as f64;
    let whole_row = (None, [row.temporary, row.total, row.total_bytes]);
    let sites = (row.sites.iter()).map(|it| (Some(it), [it.temporary, it.total, it.total_bytes]));
    let places = sites.chain(row.sites.is_empty().then_some(whole_row));
    // Nobody can move the engine's allocations into an arena, unless the game's code led to them.
    let can_change = |site: Option<&CallSite>| {
        row.is_the_games_own || site.is_some_and(|it| it.is_the_games_own)
    };
    let places = places.filter(move |(site, _)| can_change(*site));
    places.filter_map(move |(site, [temporary, total, bytes])| {
        Some(Finding {
            per_frame: churn_per_frame(audit, row, temporary, total)?,
            bytes: (bytes as f64 / frames).round() as u64,
            ..Finding::new(FindingKind::Churn, String::new()).in_row(index, row, site)
        })
    })
}

/// Makes one finding of those that several threads have at one site, as a pool's threads do.
fn join_threads(audit: &Audit, findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let (mut joined, mut places) = (Vec::<Finding>::new(), HashMap::<_, usize>::new());
    for finding in findings {
        let is_a_thread = audit.rows[finding.rows[0]].kind == RowKind::Thread;
        let site = finding.site.as_ref().filter(|_| is_a_thread);
        match site.map(|it| places.entry((it.location(), it.from.clone()))) {
            Some(Entry::Occupied(place)) => {
                let first = &mut joined[*place.get()];
                first.rows.extend(finding.rows);
                first.bytes = first.bytes.saturating_add(finding.bytes);
                first.per_frame += finding.per_frame;
            }
            vacant => {
                vacant.map(|place| place.or_insert(joined.len()));
                joined.push(finding);
            }
        }
    }
    joined
}
