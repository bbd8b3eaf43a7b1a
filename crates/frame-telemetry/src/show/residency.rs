//! The table of residencies, which the terminal and the page both show.

use super::text::{Table, size};
use crate::Report;

impl Report {
    pub(super) fn residency_table(&self) -> Table {
        let rows = self.residencies.iter().map(|it| {
            let sizes =
                [it.budget_bytes, it.peak_wanted_bytes].map(|bytes| size(bytes).to_string());
            let counts = [
                it.loads,
                it.evictions,
                it.hits,
                it.waits,
                it.cancellations,
                it.failures,
            ];
            (sizes.into_iter())
                .chain(counts.map(|count| count.to_string()))
                .chain([size(it.moved_bytes).to_string(), it.name.clone()])
                .collect()
        });
        Table {
            header: vec![
                "budget",
                "most wanted",
                "loads",
                "evictions",
                "hits",
                "waits",
                "cancelled",
                "failed",
                "moved",
                "streaming",
            ],
            rows: rows.collect(),
        }
    }
}
