//! Turns the tracker's raw stacks into call sites, with functions, files and lines.

mod files;
mod symbols;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use super::{ledger, stack_history::StackHistory};
use crate::{
    heap::stacks::{self, Recorded},
    report::{Audit, CallSite, CodeLocation, Engine, Origin, Row},
};
use files::Roots;
use symbols::Function;

/// How many of a site's nearest callers are kept.
const MAX_CALLERS: usize = 12;

/// In a report, a row's top sites keep all their callers: this many by calls, and this many by
/// live bytes.
const CHIEF_SITES: usize = 5;

/// Fills in the sites of every row in a copy of the audit, if stacks are being recorded.
pub(super) fn fill_in(audit: &mut Audit, engine: Engine, history: &StackHistory) {
    if !stacks::are_recorded() || !audit.counter_installed {
        return;
    }
    (audit.has_sites, audit.lost_sites) = (true, !stacks::are_complete());
    let recorded = stacks::recorded(|_| true);
    let mut by_row = vec![Vec::new(); audit.rows.len()];
    let charges: HashMap<_, _> = ledger::with(|ledger| ledger.owners.iter().copied().collect());
    for stack in &recorded {
        for row in (charges.get(&stack.charged).into_iter()).flat_map(|charge| charge.rows()) {
            by_row
                .get_mut(row)
                .into_iter()
                .for_each(|list| list.push(stack));
        }
    }
    let mut symbols = Symbols::new(engine);
    for (row, stacks) in by_row.into_iter().enumerate() {
        let add_history = |sum: &mut _, stack: &_| history.add_to(sum, audit, stack);
        let mut sites = symbols.sites(&audit.rows[row], stacks, add_history);
        thin_callers(&mut sites);
        sites.iter_mut().for_each(thin_history);
        audit.rows[row].sites = sites;
    }
    for slow in &mut audit.slow_frames {
        let noted = history.slow.iter().find(|it| it.0 == slow.frame);
        let stack = noted.and_then(|noted| recorded.iter().find(|it| it.owner == noted.1));
        if let Some((row, stack)) = slow.row.zip(stack) {
            slow.site = (symbols.sites(&audit.rows[row], vec![stack], |_, _| ())).pop();
        }
    }
}

/// The sites of one row, with all their callers.
pub(super) fn of_row(audit: &Audit, row: usize, engine: Engine) -> Vec<CallSite> {
    let stacks = ledger::with(|ledger| stacks::recorded(|owner| ledger.charges_row(owner, row)));
    Symbols::new(engine).sites(&audit.rows[row], stacks.iter().collect(), |_, _| ())
}

struct Symbols {
    /// The functions at each return address.
    known: HashMap<usize, Vec<Function>>,
    engine: Engine,
    roots: Roots,
    bare_names_are_right: bool,
}

impl Symbols {
    fn new(engine: Engine) -> Self {
        Self {
            known: HashMap::new(),
            engine,
            roots: Roots::of_this_program(),
            bare_names_are_right: symbols::bare_names_are_right(),
        }
    }

    fn sites(
        &mut self,
        row: &Row,
        mut stacks: Vec<&Recorded>,
        add_history: impl Fn(&mut Vec<u64>, &Recorded),
    ) -> Vec<CallSite> {
        stacks.sort_by_key(|stack| Reverse((stack.totals.allocations, stack.totals.live_bytes)));
        let mut frames = HashMap::new();
        for &address in stacks.iter().flat_map(|stack| &stack.addresses) {
            (frames.entry(address)).or_insert_with(|| self.frames_at(address, row));
        }

        let mut sites = BTreeMap::new();
        for recorded in stacks {
            let (addresses, totals) = (
                self.without_the_runtime(&recorded.addresses),
                recorded.totals,
            );
            let mut stack = addresses.iter().flat_map(|address| &frames[address]);
            let own = stack.clone().find(|(_, origin)| *origin == Origin::Game);
            let own = own.map(|(location, _)| location);
            let place = stack.next().map(|(location, _)| location);
            // With no lines, a leak would be one site with all else that its function holds.
            let is_vague = place.is_some_and(|it| it.line.is_none()) && totals.growth_bytes > 0;
            let call = (addresses.iter()).find(|address| is_vague && !frames[address].is_empty());
            let site = (sites.entry((place, own, call)))
                .or_insert_with(|| new_site(place, stack.map(|(location, _)| location), own));
            add_history(&mut site.live_history, recorded);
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

    /// A stack less its outermost frames that are not Rust, such as the C library's that start a
    /// thread. They would be the site wherever the program's own functions have no names.
    fn without_the_runtime<'a>(&self, addresses: &'a [usize]) -> &'a [usize] {
        let is_rust = |address| self.known[address].iter().any(Function::is_rust);
        let outermost = addresses.iter().rposition(is_rust);
        &addresses[..outermost.map_or(0, |index| index + 1)]
    }

    /// The functions at a return address, less those whose origin is `Origin::Plumbing`.
    fn frames_at(&mut self, address: usize, row: &Row) -> Vec<(CodeLocation, Origin)> {
        let functions = self.known.entry(address).or_insert_with(|| {
            let mut functions = symbols::functions_at(address);
            functions.retain(|it| self.bare_names_are_right || it.location.file.is_some());
            functions
        });
        let shown = functions.iter().filter_map(|Function { location, home }| {
            // The origin needs the whole path.
            let origin = self.engine.origin_in(home.as_deref(), location, row);
            (origin != Origin::Plumbing).then(|| {
                let mut location = location.clone();
                location.file = location.file.map(|file| self.roots.shorten(&file));
                (location, origin)
            })
        });
        shown.collect()
    }
}

/// Drops the callers of each site outside the top `CHIEF_SITES`. A game's start-up leaves thousands
/// of such sites.
fn thin_callers(sites: &mut [CallSite]) {
    let mut live: Vec<_> = sites.iter().map(|site| Reverse(site.live_bytes)).collect();
    live.sort_unstable();
    let much = live.get(CHIEF_SITES).map_or(0, |bytes| bytes.0);
    for site in sites.iter_mut().skip(CHIEF_SITES) {
        if site.live_bytes <= much {
            site.callers = Vec::new();
        }
    }
}

/// Keeps a history only if it ends higher than it began, or could be that of a container that
/// another site has taken over. Most sites hold the same at every moment, or little.
fn thin_history(site: &mut CallSite) {
    let live = &site.live_history;
    let rises = live.windows(2).filter(|pair| pair[1] > pair[0]).count();
    let is_large = live.iter().any(|&bytes| bytes >= 1024);
    if !(rises >= 3 && live.last() > live.first()
        || is_large && live.iter().min() < live.iter().max())
    {
        site.live_history = Vec::new();
    }
}

fn new_site<'a>(
    place: Option<&CodeLocation>,
    above: impl Iterator<Item = &'a CodeLocation>,
    own: Option<&CodeLocation>,
) -> CallSite {
    CallSite {
        function: place.map_or("unknown", |place| &place.function).to_owned(),
        file: place.and_then(|place| place.file.clone()),
        line: place.and_then(|place| place.line),
        from: own.filter(|own| Some(*own) != place).cloned(),
        is_the_games_own: own.is_some(),
        callers: above.take(MAX_CALLERS).cloned().collect(),
        ..CallSite::default()
    }
}
