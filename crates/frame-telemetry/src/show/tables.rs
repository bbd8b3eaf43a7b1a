//! A report's tables, which the terminal and the page both show.

use std::fmt;

use super::{
    findings,
    text::{Printable, Table, amount, size},
    totals,
};
use crate::report::{Gauge, Report};

impl Report {
    /// One table of what the report prints: each gauge, with its capacity, its peak
    /// and its recommended size. It is empty if there are none.
    #[must_use]
    pub fn sizes(&self) -> impl fmt::Display + use<> {
        let table = self.sizing_table();
        fmt::from_fn(move |f| match table.rows.is_empty() {
            true => Ok(()),
            false => write!(f, "{table}"),
        })
    }

    pub(super) fn has_arenas(&self) -> bool {
        self.gauges_of(Gauge::ARENA).next().is_some()
    }

    pub(super) fn sizing_table(&self) -> Table {
        let rows = self.gauges.iter().map(|gauge| {
            let show = |value: Option<u64>, otherwise: &str| {
                value.map_or_else(|| otherwise.to_owned(), |it| amount(it as f64, gauge.unit))
            };
            vec![
                show(gauge.capacity, "shared"),
                show(Some(gauge.peak), ""),
                show(gauge.recommended_capacity(), "unknown"),
                match gauge.refusals {
                    0 => "no".to_owned(),
                    1 => "once".to_owned(),
                    times => format!("{times} times"),
                },
                format!("{} {}", gauge.name, gauge.kind).trim_start().into(),
            ]
        });
        Table {
            header: vec!["capacity", "peak", "recommended", "ran out", "memory"],
            rows: rows.collect(),
        }
    }

    /// Each kind of event that has happened, such as a residency's loads.
    pub(super) fn events_table(&self) -> Table {
        let rows = self.metrics.iter().filter_map(|metric| {
            let total = metric.total.filter(|&total| total > 0)?;
            Some(vec![amount(total as f64, metric.unit), metric.name.clone()])
        });
        Table {
            header: vec!["in all", "event"],
            rows: rows.collect(),
        }
    }

    /// The items of all residencies that are resident, or those that are not, largest first.
    pub(super) fn streamed_table(&self, is_resident: bool, most: usize) -> Table {
        let lists = self
            .census
            .iter()
            .flat_map(|census| census.streamed.values());
        let mut items: Vec<_> = lists
            .flatten()
            .filter(|item| item.is_resident == is_resident)
            .collect();
        items.sort_by_key(|item| std::cmp::Reverse(item.bytes));
        let rows = items.iter().take(most).map(|item| {
            vec![
                size(item.bytes).to_string(),
                format!("{} ({})", item.name, item.status),
            ]
        });
        let rest = (items.len() > most)
            .then(|| vec![String::new(), format!("and {} more", items.len() - most)]);
        Table {
            header: vec![
                "bytes",
                if is_resident {
                    "resident"
                } else {
                    "wanted, and not resident"
                },
            ],
            rows: rows.chain(rest).collect(),
        }
    }

    pub(super) fn slowest_table(&self) -> Table {
        let has_arenas = self.has_arenas();
        let rows = self.slowest_frames.iter().map(|record| {
            let mut cells = vec![
                format!("{:.3}", record.ms),
                (record.heap_allocations).map_or_else(|| "not counted".into(), |n| n.to_string()),
                measured_size(record.heap_bytes),
            ];
            if has_arenas {
                cells.push(record.arena_allocations.to_string());
                cells.push(size(record.arena_peak_bytes).to_string());
            }
            cells.push(format!("frame {}", record.frame));
            cells
        });
        let mut header = vec!["ms", "heap allocations", "heap bytes"];
        if has_arenas {
            header.extend(["arena allocations", "arena peak"]);
        }
        header.push("slowest");
        Table {
            header,
            rows: rows.collect(),
        }
    }
}

pub(super) fn measured_size(bytes: Option<u64>) -> String {
    bytes.map_or_else(|| "not measured".to_owned(), |n| size(n).to_string())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Memory use over {} frames", self.frames)?;
        if let Some(summary) = self.summary() {
            let (ms, live) = (summary.mean_ms, measured_size(summary.live_bytes));
            let caveat = if self.audit.is_some() {
                ", much of which may be the audit's"
            } else {
                ""
            };
            writeln!(f, "Mean frame {ms:.2} ms{caveat}. Live heap: {live}.")?;
        }
        if self.audit.is_some() {
            writeln!(f)?;
            fmt::Display::fmt(&self.allocations(), f)?;
        } else if self.census.is_some() {
            (totals::sentences(self).iter()).try_for_each(|totals| writeln!(f, "{totals}"))?;
            totals::warnings(self).try_for_each(|warning| writeln!(f, "{}", Printable(warning)))?;
            (findings::sections(self).iter()).try_for_each(|section| write!(f, "\n{section}"))?;
        }
        for table in [
            self.sizing_table(),
            self.events_table(),
            self.streamed_table(true, 10),
            self.streamed_table(false, 10),
            self.slowest_table(),
        ] {
            if !table.rows.is_empty() {
                write!(f, "\n{table}")?;
            }
        }
        if let Some(bytes) = self.recommended_arena_capacity().filter(|&bytes| bytes > 0) {
            writeln!(
                f,
                "\nGive each worker's arena {bytes} bytes ({}).",
                size(bytes)
            )?;
        }
        Ok(())
    }
}
