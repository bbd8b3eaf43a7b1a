//! Turns the tracker's raw stacks into call sites, with functions, files and lines.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    mem, ptr,
};

use super::Audit;
use crate::{
    AuditReport, AuditRow, CallSite, CodeLocation, Coverage,
    report::origin::{self, Origin},
    tracker::{
        owners::OwnerId,
        stacks::{self, Recorded},
    },
};

/// How many of a site's nearest callers are kept. The nearest caller in the game's own code is kept
/// as well, however far up the stack it is.
const MAX_CALLERS: usize = 12;

/// In a snapshot, a row's top sites keep all their callers: this many by calls, and this many by
/// live bytes.
const CHIEF_SITES: usize = 5;

impl Audit {
    /// Fills in the sites of every row and observer in a copy of the report.
    pub(crate) fn with_sites(&self, mut report: AuditReport) -> AuditReport {
        if !stacks::are_recorded() || !report.counter_installed {
            return report;
        }
        report.site_coverage = match stacks::are_complete() {
            true => Coverage::Complete,
            false => Coverage::Incomplete,
        };
        let mut stacks = HashMap::<_, Vec<_>>::new();
        for stack in stacks::recorded(|_| true) {
            stacks.entry(stack.charged).or_default().push(stack);
        }
        let mut symbols = Symbols::default();
        let rows = report.rows.iter_mut().chain(&mut report.observers);
        for (row, owners) in rows.zip(self.owners()) {
            let stacks = owners.iter().filter_map(|owner| stacks.get(owner));
            let mut sites = symbols.sites(row, stacks.flatten());
            thin_callers(&mut sites, row);
            row.sites = sites;
        }
        report
    }

    /// The sites of one of the report's own rows.
    pub(crate) fn sites_of(&self, row: &AuditRow) -> Vec<CallSite> {
        let mut rows = self.report.rows_and_observers().zip(self.owners());
        let owners = rows.find(|(other, _)| ptr::eq(*other, row));
        let owners = owners.map(|(_, owners)| owners).unwrap_or_default();
        let stacks = stacks::recorded(|owner| owners.contains(&owner));
        Symbols::default().sites(row, stacks.iter())
    }

    /// For each row and then each observer, the owners whose counts it sums.
    fn owners(&self) -> Vec<Vec<OwnerId>> {
        let books = self.ledger.lock();
        let rows = self.report.rows.len();
        let entries = books.rows[..rows].iter().chain(&books.observers);
        let mut owners: Vec<_> = entries.map(|entry| vec![entry.owner]).collect();
        for (owner, trigger) in books.triggers.iter().filter(|(_, it)| it.row < rows) {
            owners[trigger.row].push(*owner);
            owners[rows + trigger.observer].push(*owner);
        }
        owners
    }
}

/// The functions at each return address, innermost first. There are several if some were inlined.
#[derive(Default)]
struct Symbols(HashMap<usize, Vec<CodeLocation>>);

impl Symbols {
    fn sites<'a>(
        &mut self,
        row: &AuditRow,
        stacks: impl Iterator<Item = &'a Recorded>,
    ) -> Vec<CallSite> {
        let mut stacks: Vec<_> = stacks.collect();
        stacks.sort_by_key(|stack| Reverse((stack.totals.allocations, stack.totals.live_bytes)));
        let mut frames = HashMap::new();
        for &address in stacks.iter().flat_map(|stack| &stack.addresses) {
            (frames.entry(address)).or_insert_with(|| self.frames_at(address, row));
        }

        let mut sites = BTreeMap::new();
        for Recorded {
            addresses, totals, ..
        } in stacks
        {
            let mut stack = addresses.iter().flat_map(|address| &frames[address]);
            let own = stack.clone().find(|(_, origin)| *origin == Origin::Game);
            let own = own.map(|(location, _)| location);
            let place = stack.next().map(|(location, _)| location);
            let site = (sites.entry((place, own)))
                .or_insert_with(|| new_site(place, stack.map(|(location, _)| location), own));
            site.total += totals.allocations;
            site.total_bytes = site.total_bytes.saturating_add(totals.bytes);
            site.worst_frame_bytes = site.worst_frame_bytes.max(totals.worst_frame_bytes);
            site.temporary += totals.temporary;
            site.live_bytes += totals.live_bytes.max(0).cast_unsigned();
            site.growth_bytes += totals.growth_bytes;
        }
        let mut sites: Vec<_> = sites.into_values().collect();
        sites.sort_by_key(|site| Reverse((site.total, site.total_bytes, site.live_bytes)));
        sites
    }

    /// The functions at a return address, less those whose origin is `Origin::Plumbing`.
    fn frames_at(&mut self, address: usize, row: &AuditRow) -> Vec<(CodeLocation, Origin)> {
        let locations = self.0.entry(address).or_insert_with(|| resolve(address));
        (locations
            .iter()
            .map(|place| (place, origin::of(place, row))))
        .filter(|(_, origin)| *origin != Origin::Plumbing)
        .map(|(place, origin)| (place.clone(), origin))
        .collect()
    }
}

/// Strips each site outside the top `CHIEF_SITES` down to its nearest caller in the game's code. A
/// game's start-up leaves thousands of such sites.
fn thin_callers(sites: &mut [CallSite], row: &AuditRow) {
    let mut live: Vec<_> = sites.iter().map(|site| Reverse(site.live_bytes)).collect();
    live.sort_unstable();
    let much = live.get(CHIEF_SITES).map_or(0, |bytes| bytes.0);
    for site in sites.iter_mut().skip(CHIEF_SITES) {
        if site.live_bytes <= much {
            let mut callers = mem::take(&mut site.callers).into_iter();
            site.callers
                .extend(callers.find(|it| origin::of(it, row) == Origin::Game));
        }
    }
}

fn resolve(address: usize) -> Vec<CodeLocation> {
    let mut locations = Vec::new();
    backtrace::resolve(ptr::with_exposed_provenance_mut(address), |symbol| {
        let name = symbol.name().map(|name| format!("{name:#}"));
        locations.push(CodeLocation {
            function: name.unwrap_or_default(),
            file: symbol.filename().map(|file| file.display().to_string()),
            line: symbol.lineno().filter(|&line| line > 0),
        });
    });
    locations
}

fn new_site<'a>(
    place: Option<&CodeLocation>,
    above: impl Iterator<Item = &'a CodeLocation>,
    own: Option<&CodeLocation>,
) -> CallSite {
    let mut callers: Vec<_> = above.take(MAX_CALLERS).cloned().collect();
    let is_missing = |own: &&CodeLocation| Some(*own) != place && !callers.contains(own);
    callers.extend(own.filter(is_missing).cloned());
    CallSite {
        function: place.map_or("unknown", |place| &place.function).to_owned(),
        file: place.and_then(|place| place.file.clone()),
        line: place.and_then(|place| place.line),
        callers,
        ..CallSite::default()
    }
}
