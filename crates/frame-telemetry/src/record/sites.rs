//! Turns the tracker's raw stacks into call sites, with functions, files and lines.

mod files;
mod names;
mod symbols;
mod tree;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use web_time::Instant;

use super::{
    Purpose,
    ledger::{self, Charge},
    stack_history::{StackHistory, bytes},
};
use crate::{
    heap::{
        owners::OwnerId,
        stacks::{self, Recorded, Totals},
    },
    report::{Audit, CallSite, Row, SAMPLES, Stack, VISITS},
};
pub(crate) use names::Names;
use names::Table;
use tree::Tree;

/// How many of a site's nearest callers are kept.
const MAX_CALLERS: usize = 12;
/// In a report, a row's top sites keep their callers: this many by calls, and this many by live bytes.
const CHIEF_SITES: usize = 5;
/// A file has this many sites by calls and as many by live bytes, beyond those that findings need.
/// It has as many whole stacks by calls, by live bytes and by growth. Start-up alone leaves thousands.
const STORED: usize = 300;
/// In a row that has grown by this much, the sites are worth waiting for.
const MUCH_GROWTH: i64 = 64 << 10;

/// A copy of the stacks' figures, with no names yet.
pub(crate) struct RawStacks {
    names: Names,
    is_complete: bool,
    stacks: Vec<Raw>,
    slow: Vec<(u64, OwnerId)>,
}

struct Raw {
    stack: Recorded,
    charge: Charge,
    history: Option<Vec<u64>>,
}

/// The stacks of one row that share a site.
struct Site<'a> {
    stacks: Vec<&'a Raw>,
    /// The frames of the first.
    frames: &'a [u32],
    /// The innermost of those that is the game's own.
    own: Option<u32>,
    /// It has only the figures and the histories.
    sum: CallSite,
}

impl RawStacks {
    pub(super) fn copy(
        names: &Names,
        history: &StackHistory,
        is_wanted: &dyn Fn(usize) -> bool,
    ) -> Option<Self> {
        if !stacks::are_recorded() {
            return None;
        }
        let owners = ledger::lock().owners.clone();
        let charges: HashMap<_, _> = owners.into_iter().collect();
        let stacks = stacks::recorded().into_iter().filter_map(|stack| {
            Some(Raw {
                charge: *charges
                    .get(&stack.charged)
                    .filter(|it| it.rows().any(is_wanted))?,
                history: history.of(&stack),
                stack,
            })
        });
        Some(Self {
            names: names.clone(),
            is_complete: stacks::are_complete(),
            stacks: stacks.collect(),
            slow: history.slow.to_vec(),
        })
    }

    /// Fills in the sites of each row whose stacks could all be named in time.
    pub(crate) fn fill_in(&self, audit: &mut Audit, visits: usize, purpose: Purpose) {
        let mut by_row = vec![Vec::new(); audit.rows.len()];
        for raw in &self.stacks {
            let lists = raw.charge.rows().filter(|&row| row < audit.rows.len());
            lists.for_each(|row| by_row[row].push(raw));
        }
        self.name(audit, &by_row, purpose);
        (audit.has_sites, audit.lost_sites) = (true, !self.is_complete);
        let is_filled = self.names.read(|table| {
            let mut sites = Vec::new();
            for (row, stacks) in audit.rows.iter().zip(by_row) {
                let named = self.sites(table, audit, row, stacks, visits);
                audit.awaits_symbols |= named.is_none();
                sites.push(named.unwrap_or_default());
            }
            if purpose != Purpose::Caller {
                keep_the_chief(&mut sites, &audit.rows);
            }
            let mut tree = Tree::new(table);
            for (row, sites) in audit.rows.iter_mut().zip(sites) {
                let own_crates = self.names.engine().own_crates(row);
                let has_callers = has_callers(&sites, purpose);
                let sites = sites.into_iter().zip(has_callers);
                let sites =
                    sites.map(|(site, callers)| site.finish(&mut tree, &own_crates, callers));
                row.sites = sites.collect();
            }
            self.add_slow_sites(&mut tree, audit);
            self.add_weights(&mut tree, audit);
            audit.stacks = tree.stacks;
        });
        audit.lost_sites |= is_filled.is_none();
    }

    /// The sites of the one row whose stacks were copied, with their callers.
    pub(crate) fn of_row(&self, audit: &Audit, index: usize) -> Option<Vec<CallSite>> {
        let stacks: Vec<_> = self.stacks.iter().collect();
        stacks
            .iter()
            .for_each(|raw| self.names.name(raw.stack.number));
        self.names.read(|table| {
            let sites = self.sites(table, audit, &audit.rows[index], stacks, 0)?;
            Some(
                sites
                    .into_iter()
                    .map(|site| site.into_call_site(table, MAX_CALLERS))
                    .collect(),
            )
        })?
    }

    /// Each stack that has allocated or changed since the warm-up.
    pub(crate) fn each(&self, audit: &Audit) -> Option<Vec<Stack>> {
        let is_active =
            |raw: &&Raw| raw.stack.totals.allocations > 0 || raw.stack.totals.growth_bytes != 0;
        let active = self.stacks.iter().filter(is_active);
        active
            .clone()
            .for_each(|raw| self.names.name(raw.stack.number));
        self.names.read(|table| {
            let stacks = active.filter_map(|raw| {
                let site = self
                    .sites(table, audit, audit.rows.get(raw.charge.row)?, vec![raw], 0)?
                    .pop()?;
                let samples = audit.frames.div_ceil(audit.frames_per_sample) as usize;
                let live = raw
                    .history
                    .as_ref()
                    .map_or(&[][..], |history| &history[..samples]);
                let rises = (1..live.len()).filter(|&at| live[at] > live[at - 1]);
                let has_risen_lately = rises
                    .clone()
                    .next_back()
                    .is_some_and(|at| 3 * at >= 2 * samples);
                Some(Stack {
                    rows: raw.charge.rows().collect(),
                    last_frame: raw.stack.totals.last_frame,
                    is_still_growing: live.is_sorted() && has_risen_lately && rises.count() >= 3,
                    is_a_hash_table: table.stack(raw.stack.number)?.is_a_hash_table,
                    site: site.into_call_site(table, usize::MAX),
                })
            });
            stacks.collect()
        })
    }

    /// Names what the symbols' own thread has not got to, for as long as the purpose allows.
    fn name(&self, audit: &Audit, by_row: &[Vec<&Raw>], purpose: Purpose) {
        let deadline = Instant::now() + Duration::from_millis(500);
        let is_needed = |row: &Row| match purpose {
            Purpose::Caller => true,
            Purpose::LastFile => row.is_the_games_own || row.growth_bytes >= MUCH_GROWTH,
            Purpose::FileSoFar => false,
        };
        let is_worth_trying = purpose != Purpose::FileSoFar || self.names.has_caught_up();
        for needs_it in [true, false] {
            let rows = audit.rows.iter().zip(by_row);
            let stacks = rows
                .filter(|it| is_needed(it.0) == needs_it)
                .flat_map(|it| it.1);
            for raw in stacks {
                if needs_it || is_worth_trying && Instant::now() < deadline {
                    self.names.name(raw.stack.number);
                }
            }
        }
    }

    /// Most calls first. It is `None` unless every stack has its names, since a part would mislead.
    fn sites<'a>(
        &self,
        table: &'a Table,
        audit: &Audit,
        row: &Row,
        mut stacks: Vec<&'a Raw>,
        visits: usize,
    ) -> Option<Vec<Site<'a>>> {
        stacks.sort_by_key(
            |Raw {
                 stack: Recorded { totals, .. },
                 ..
             }| {
                let growth = Some(totals.growth_bytes).filter(|&bytes| bytes >= 1024);
                Reverse((growth, totals.allocations, totals.live_bytes))
            },
        );
        let (own_crates, mut sites) = (self.names.engine().own_crates(row), BTreeMap::new());
        for raw in stacks {
            let named = table.stack(raw.stack.number)?;
            let (frames, code) = (&*named.frames, |frame: u32| &table.code[frame as usize]);
            let own = frames
                .iter()
                .copied()
                .find(|&it| code(it).1.is_the_games(&own_crates));
            // With no lines, a leak would be one site with all else that its function holds.
            let has_no_line = frames.first().is_some_and(|&it| code(it).0.line.is_none());
            let call = (has_no_line && raw.stack.totals.growth_bytes > 0).then_some(named.call);
            let site = sites
                .entry((frames.first(), own, call))
                .or_insert_with(|| Site {
                    stacks: Vec::new(),
                    frames,
                    own,
                    sum: CallSite::default(),
                });
            site.add(raw);
        }
        let mut sites: Vec<_> = sites.into_values().collect();
        let samples = audit.frames.div_ceil(audit.frames_per_sample) as usize;
        sites
            .iter_mut()
            .for_each(|site| site.add_history(samples, visits));
        sites.sort_by_key(|Site { sum, frames, .. }| {
            let place = frames.first().map(|&frame| &table.code[frame as usize].0);
            (Reverse((sum.total, sum.total_bytes, sum.live_bytes)), place)
        });
        Some(sites)
    }

    fn add_slow_sites(&self, tree: &mut Tree<'_>, audit: &mut Audit) {
        for index in 0..audit.slow_frames.len() {
            let slow = &audit.slow_frames[index];
            let noted = self.slow.iter().find(|it| it.0 == slow.frame);
            let raw =
                noted.and_then(|noted| self.stacks.iter().find(|it| it.stack.owner == noted.1));
            audit.slow_frames[index].site = slow.row.zip(raw).and_then(|(row, raw)| {
                let row = &audit.rows[row];
                let mut site = self.sites(tree.table, audit, row, vec![raw], 0)?.pop()?;
                site.sum.live_history.clear();
                Some(site.finish(tree, &self.names.engine().own_crates(row), true))
            });
        }
    }

    fn add_weights(&self, tree: &mut Tree<'_>, audit: &Audit) {
        let measures: [fn(&Totals) -> u64; 3] = [
            |it| it.allocations,
            |it| bytes(it.live_bytes),
            |it| bytes(it.growth_bytes),
        ];
        let all = || self.stacks.iter().map(|raw| &raw.stack.totals);
        let bars = measures.map(|measure| bar(all().map(measure), STORED));
        // Loading on other threads must not crowd out what each frame does.
        let is_a_systems = |charge: &Charge| {
            audit
                .rows
                .get(charge.row)
                .is_some_and(|it| it.kind.is_system())
        };
        let in_systems = self.stacks.iter().filter(|raw| is_a_systems(&raw.charge));
        let busy = bar(
            in_systems.map(|raw| raw.stack.totals.allocations),
            2 * STORED,
        );
        for Raw { stack, charge, .. } in &self.stacks {
            let totals = &stack.totals;
            let is_heavy = measures
                .iter()
                .zip(bars)
                .any(|(measure, bar)| measure(totals) > bar);
            let is_busy = totals.allocations > busy && is_a_systems(charge);
            let row = audit.rows.get(charge.row).filter(|_| is_heavy || is_busy);
            let node = row
                .zip(tree.table.stack(stack.number))
                .and_then(|(row, named)| {
                    tree.add(&named.frames, &self.names.engine().own_crates(row))
                });
            let (calls, live) = (totals.allocations, bytes(totals.live_bytes));
            let weight = node.map(|node| (charge.row, node, calls, live, totals.growth_bytes));
            tree.stacks.weights.extend(weight);
        }
    }
}

impl<'a> Site<'a> {
    fn add(&mut self, raw: &'a Raw) {
        let (sum, totals) = (&mut self.sum, raw.stack.totals);
        sum.total += totals.allocations;
        sum.total_bytes = sum.total_bytes.saturating_add(totals.bytes);
        sum.worst_frame_bytes = sum.worst_frame_bytes.max(totals.worst_frame_bytes);
        sum.temporary += totals.temporary;
        sum.live_bytes += bytes(totals.live_bytes);
        sum.growth_bytes += totals.growth_bytes;
        self.stacks.push(raw);
    }

    /// Keeps a history only if it ends higher than it began, or could be that of a container that
    /// another site has taken over. Most sites hold the same at every moment, or little.
    fn add_history(&mut self, samples: usize, visits: usize) {
        let steady = self.stacks.iter().filter(|raw| raw.history.is_none());
        if steady.clone().count() == self.stacks.len() {
            return;
        }
        let mut sum =
            [steady.map(|raw| bytes(raw.stack.totals.live_bytes)).sum(); SAMPLES + VISITS];
        for history in self.stacks.iter().filter_map(|raw| raw.history.as_ref()) {
            sum.iter_mut()
                .zip(history)
                .for_each(|(sum, bytes)| *sum += bytes);
        }
        let live = &sum[..samples];
        let rises = live.windows(2).filter(|pair| pair[1] > pair[0]).count();
        let is_large = live.iter().any(|&bytes| bytes >= 1024);
        if rises >= 3 && live.last() > live.first()
            || is_large && live.iter().min() < live.iter().max()
        {
            self.sum.live_history = live.to_vec();
            self.sum.live_at_visits = sum[SAMPLES..][..visits].to_vec();
        }
    }

    fn finish(self, tree: &mut Tree<'_>, own_crates: &[&str], has_callers: bool) -> CallSite {
        CallSite {
            stack: tree.add(self.frames, own_crates),
            ..self.into_call_site(tree.table, if has_callers { MAX_CALLERS } else { 0 })
        }
    }

    fn into_call_site(self, table: &Table, callers: usize) -> CallSite {
        let location = |&frame: &u32| &table.code[frame as usize].0;
        let place = self.frames.first().map(location);
        let callers = self.frames.iter().skip(1).take(callers);
        let from = self
            .own
            .as_ref()
            .filter(|&own| Some(own) != self.frames.first());
        CallSite {
            function: place
                .map_or(CallSite::UNKNOWN, |place| &place.function)
                .to_owned(),
            file: place.and_then(|place| place.file.clone()),
            line: place.and_then(|place| place.line),
            from: from.map(location).cloned(),
            is_the_games_own: self.own.is_some(),
            callers: callers.map(location).cloned().collect(),
            ..self.sum
        }
    }
}

/// The value that at most `count` of `values` are above.
fn bar(values: impl Iterator<Item = u64>, count: usize) -> u64 {
    let mut values: Vec<_> = values.map(Reverse).collect();
    match values.len() > count {
        true => values.select_nth_unstable(count).1.0,
        false => 0,
    }
}

fn has_callers(sites: &[Site<'_>], purpose: Purpose) -> Vec<bool> {
    let much = bar(sites.iter().map(|site| site.sum.live_bytes), CHIEF_SITES);
    let is_chief = |index: usize| index < CHIEF_SITES || sites[index].sum.live_bytes > much;
    (0..sites.len())
        .map(|index| purpose == Purpose::Caller && is_chief(index))
        .collect()
}

/// Drops the sites that are in no finding, and neither allocate nor hold much.
fn keep_the_chief(by_row: &mut [Vec<Site<'_>>], rows: &[Row]) {
    let all = || by_row.iter().flatten().map(|site| &site.sum);
    let calls = bar(all().map(|it| it.total), STORED);
    let live = bar(all().map(|it| it.live_bytes), STORED);
    for (sites, row) in by_row.iter_mut().zip(rows) {
        let most_growth = sites
            .iter()
            .map(|site| site.sum.growth_bytes)
            .max()
            .unwrap_or(0);
        sites.retain(|Site { sum, own, .. }| {
            let may_churn = sum.temporary > 0 && (own.is_some() || row.is_the_games_own);
            let may_leak = !sum.live_history.is_empty() || sum.growth_bytes >= most_growth.max(1);
            may_churn || may_leak || sum.total > calls || sum.live_bytes > live
        });
    }
}
