//! An audit's table, for the terminal, and its warnings.

use std::{cmp::Reverse, fmt};

use super::{
    findings,
    text::{Printable, Table, change, label, size},
    totals,
};
use crate::report::{Audit, CallSite, Report, Row};

/// How many rows a table shows before it sums up the rest.
const LISTED_ROWS: usize = 30;

/// The rows that allocated: the game's own first, and then the heaviest.
fn listed(audit: &Audit) -> Vec<&Row> {
    let mut rows: Vec<_> = audit.rows.iter().filter(|row| row.total > 0).collect();
    rows.sort_by_key(|row| (Reverse((row.total, row.total_bytes)), &row.name));
    // The heaviest always make the list, however many light systems the game has.
    let rest = rows.len().min(LISTED_ROWS / 2);
    rows[rest..].sort_by_key(|row| !row.is_the_games_own);
    let shown = rows.len().min(LISTED_ROWS);
    rows[..shown].sort_by_key(|row| !row.is_the_games_own);
    rows[shown..].sort_by_key(|row| Reverse(row.total));
    rows
}

fn table(audit: &Audit, rows: &[&Row]) -> Table {
    let rows = rows.iter().map(|row| {
        let mut cells = vec![
            row.last_frame.to_string(),
            format!("{:.2}", row.mean),
            row.worst_frame.to_string(),
            size(row.mean_bytes.round() as u64).to_string(),
            size(row.worst_frame_bytes).to_string(),
        ];
        if audit.has_live_bytes {
            let temporary = 100.0 * row.temporary as f64 / row.total as f64;
            cells.extend([
                format!("{temporary:.0}%"),
                size(row.live_bytes).to_string(),
                size(row.peak_bytes.max(row.live_bytes)).to_string(),
                change(row.growth_bytes),
            ]);
        }
        cells.push(label(row));
        cells
    });
    let mut header = vec!["last", "mean", "worst", "mean bytes", "worst bytes"];
    if audit.has_live_bytes {
        header.extend(["temporary", "live", "peak", "growth"]);
    }
    header.push("name");
    Table {
        header,
        rows: rows.collect(),
    }
}

/// Sums up rows that a table has no room for.
fn remainder(rows: &[&Row]) -> String {
    let counted_once = rows.iter().filter(|row| !row.is_nested);
    let mean = counted_once.fold(0.0, |sum, row| sum + row.mean);
    format!(
        "{} more rows, with {mean:.2} allocations a frame",
        rows.len()
    )
}

/// Warnings about what the audit did not measure, or measured only in part.
pub(super) fn warnings(audit: &Audit) -> impl Iterator<Item = &'static str> {
    let sites = || audit.rows.iter().flat_map(|row| &row.sites);
    // A C library may have lines where the program has none.
    let is_rust = |file: &str| file.ends_with(".rs");
    let has_a_line =
        |site: &CallSite| site.line.is_some() && site.file.as_deref().is_some_and(is_rust);
    let has_no_lines = sites().next().is_some() && !sites().any(has_a_line);
    let has_no_names = has_no_lines && !sites().any(CallSite::is_known);
    let warnings = [
        (
            !audit.counter_installed,
            "Nothing was measured: set a CountingAllocator as the #[global_allocator].",
        ),
        (
            audit.counter_installed && audit.frames == 0,
            "Nothing was measured: no frame has ended.",
        ),
        (
            audit.counter_misses_calls,
            "The counts are too low: the standard library is linked dynamically, so some calls \
             bypass the counter. Turn off dynamic linking.",
        ),
        (
            audit.counter_installed && !audit.has_live_bytes,
            "Live bytes, growth and temporary allocations were not measured.",
        ),
        (
            audit.lost_blocks,
            "Live bytes, growth and temporary allocations are incomplete: the audit ran out of \
             memory for its table of blocks. The counts of calls are right.",
        ),
        (
            audit.lost_sites,
            "Call sites are incomplete: some stacks were too many to keep, or too small to unwind on.",
        ),
        (
            audit.cannot_unwind,
            "This platform gives no call stacks, so findings name systems and zones, but no lines. \
             A native build of the game gives those.",
        ),
        (
            audit.awaits_symbols,
            "Some rows have no call sites yet: the program's symbols were still being read.",
        ),
        (
            has_no_names,
            "Call sites have no function, file or line: the program has no symbols. To get them, \
             set `debug = \"line-tables-only\"` and `strip = false` in this build's profile in \
             Cargo.toml, and keep any .pdb or .dSYM beside the program.",
        ),
        (
            has_no_lines && !has_no_names,
            "Call sites have no file or line. To get them, set `debug = \"line-tables-only\"` \
             in this build's profile in Cargo.toml, and do not set `strip`.",
        ),
    ];
    (warnings.into_iter()).filter_map(|(applies, warning)| applies.then_some(warning))
}

/// A sentence that counts the systems which never allocated, and so are not in the table.
fn clean_systems(audit: &Audit) -> Option<String> {
    let systems = audit.rows.iter().filter(|row| row.kind.is_system());
    let clean = systems.clone().filter(|row| row.total == 0).count();
    let all = systems.count();
    (all > 0 && audit.frames > 0)
        .then(|| format!("{clean} of {all} systems and run conditions made no heap allocation."))
}

impl Report {
    /// The part of what the report prints that is the audit's: its findings, and its heaviest rows.
    /// `{:#}` prints every row that allocated. It is empty if there was no audit.
    #[must_use]
    pub fn allocations(&self) -> impl fmt::Display {
        fmt::from_fn(|f| (self.audit.iter()).try_for_each(|audit| write_audit(f, self, audit)))
    }
}

fn write_audit(f: &mut fmt::Formatter<'_>, report: &Report, audit: &Audit) -> fmt::Result {
    if let Some(totals) = totals::sentences(report).filter(|_| report.census.is_some()) {
        writeln!(f, "{totals}\n")?;
    }
    writeln!(
        f,
        "Heap allocations a frame, over {} frames\n",
        audit.frames
    )?;
    for section in findings::sections(report) {
        writeln!(f, "{section}")?;
    }
    let rows = listed(audit);
    let shown = if f.alternate() {
        usize::MAX
    } else {
        LISTED_ROWS
    };
    let (shown, rest) = rows.split_at(shown.min(rows.len()));
    if !shown.is_empty() {
        write!(f, "{}", table(audit, shown))?;
        if !rest.is_empty() {
            writeln!(f, "and {}", remainder(rest))?;
        }
        writeln!(f)?;
    }
    if let Some(note) = clean_systems(audit) {
        writeln!(f, "{note}")?;
    }
    totals::warnings(report).try_for_each(|warning| writeln!(f, "{}", Printable(warning)))
}
