//! How live bytes changed between two reports of one audit.

use std::collections::HashMap;

use super::{AuditReport, AuditRow, CallSite, Coverage, findings::ranked};

/// What grew between two moments, from [`AuditReport::growth_since`]. `Display` prints it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Growth<'a> {
    /// The change in the live bytes of all rows but the audit's own, or `None` if either report did
    /// not measure them.
    pub bytes: Option<i64>,
    /// Whether both reports saw every block.
    pub coverage: Coverage,
    /// The rows and observers that grew: the game's own first, and then by size.
    pub rows: Vec<RowGrowth<'a>>,
}

/// One row of a [`Growth`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RowGrowth<'a> {
    /// The row, in the later report.
    pub row: &'a AuditRow,
    /// How many more live bytes it has there.
    pub bytes: u64,
    /// Its site that grew most, if both reports have sites.
    pub site: Option<&'a CallSite>,
}

impl AuditReport {
    /// What holds more memory now than in `earlier`: between entering a level and leaving it, say.
    #[must_use]
    pub fn growth_since(&self, earlier: &Self) -> Growth<'_> {
        let coverage = match [self.live_coverage, earlier.live_coverage] {
            [Coverage::Complete, Coverage::Complete] => Coverage::Complete,
            both if both.contains(&Coverage::NotMeasured) => Coverage::NotMeasured,
            _ => Coverage::Incomplete,
        };
        let is_measured = coverage != Coverage::NotMeasured;
        let had_sites = earlier.site_coverage != Coverage::NotMeasured;
        let before: HashMap<_, _> = (earlier.rows_and_observers())
            .map(|row| ((&row.name, row.kind), row))
            .collect();
        let rows = (self.rows_and_observers()).filter(|row| is_measured && !row.is_the_audit());
        let rows = rows.filter_map(|row| {
            let before = before.get(&(&row.name, row.kind));
            let bytes = (row.live_bytes).saturating_sub(before.map_or(0, |row| row.live_bytes));
            (bytes > 0).then(|| RowGrowth {
                row,
                bytes,
                site: grew_most(&row.sites, before.map_or(&[], |row| &row.sites))
                    .filter(|_| had_sites),
            })
        });
        Growth {
            bytes: is_measured.then(|| live_bytes(self).wrapping_sub(live_bytes(earlier)) as i64),
            coverage,
            rows: ranked(rows, |it| (it.row.is_the_games_own(), it.bytes as f64)),
        }
    }
}

fn live_bytes(report: &AuditReport) -> u64 {
    let rows = report.rows.iter().filter(|row| !row.is_the_audit());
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
