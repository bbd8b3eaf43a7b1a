//! How live bytes changed between two reports of one audit.

use std::{cmp::Reverse, collections::HashMap};

use crate::report::{Audit, CallSite, Report, Row};

/// What grew between two moments, from [`Report::growth_since`]. `Display` prints it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Growth<'a> {
    /// The change in the live bytes of all rows but the audit's own, or `None` if either report did
    /// not measure them.
    pub bytes: Option<i64>,
    /// Whether either audit [lost blocks](Audit::lost_blocks).
    pub is_incomplete: bool,
    /// The rows that grew: the game's own first, and then by size.
    pub rows: Vec<RowGrowth<'a>>,
}

/// One row of a [`Growth`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RowGrowth<'a> {
    /// The row, in the later report.
    pub row: &'a Row,
    /// How many more live bytes it has there.
    pub bytes: u64,
    /// Its site that grew most, if both reports have sites.
    pub site: Option<&'a CallSite>,
}

impl Report {
    /// What holds more memory now than in `earlier`: between entering a level and leaving it, say.
    #[must_use]
    pub fn growth_since(&self, earlier: &Self) -> Growth<'_> {
        let audits = self.audit.as_ref().zip(earlier.audit.as_ref());
        let Some((now, then)) = audits.filter(|it| it.0.has_live_bytes && it.1.has_live_bytes)
        else {
            return Growth::default();
        };
        let before: HashMap<_, _> = (then.rows.iter())
            .map(|row| ((&row.name, row.kind, row.is_nested), row))
            .collect();
        let rows = now.rows.iter().filter(|row| !row.is_the_audit());
        let rows = rows.filter_map(|row| {
            let before = before.get(&(&row.name, row.kind, row.is_nested));
            let bytes = (row.live_bytes).saturating_sub(before.map_or(0, |row| row.live_bytes));
            (bytes > 0).then(|| RowGrowth {
                row,
                bytes,
                site: grew_most(&row.sites, before.map_or(&[], |row| &row.sites))
                    .filter(|_| then.has_sites),
            })
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|it| Reverse((it.row.is_the_games_own, it.bytes)));
        Growth {
            bytes: Some(live_bytes(now).wrapping_sub(live_bytes(then)).cast_signed()),
            is_incomplete: now.lost_blocks || then.lost_blocks,
            rows,
        }
    }
}

fn live_bytes(audit: &Audit) -> u64 {
    let rows = audit.outer_rows().filter(|row| !row.is_the_audit());
    rows.fold(0, |sum, row| sum.wrapping_add(row.live_bytes))
}

fn grew_most<'a>(now: &'a [CallSite], before: &[CallSite]) -> Option<&'a CallSite> {
    // A location can have several sites, one for each caller in the game, so sum them by location.
    let mut changes = HashMap::<_, i128>::new();
    for (sites, sign) in [(now, 1), (before, -1)] {
        for site in sites {
            *changes.entry(site.location()).or_default() += sign * i128::from(site.live_bytes);
        }
    }
    (now.iter()).max_by_key(|site| (changes[&site.location()], site.live_bytes))
}
