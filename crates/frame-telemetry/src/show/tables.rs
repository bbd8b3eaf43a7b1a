//! A report's tables, which the terminal and the page both show.

use std::fmt;

use super::text::{Table, size};
use crate::Report;

impl Report {
    /// One table of what the report prints: each arena, head and pool, with its capacity, its peak
    /// and its recommended size. It is empty if there are none.
    #[must_use]
    pub fn sizes(&self) -> impl fmt::Display + use<> {
        let table = self.sizing_table();
        fmt::from_fn(move |f| match table.rows.is_empty() {
            true => Ok(()),
            false => write!(f, "{table}"),
        })
    }

    pub(super) fn sizing_table(&self) -> Table {
        let bytes = |bytes| size(bytes).to_string();
        let count = |n: u64, what: &str| match n {
            0 => "no".to_owned(),
            _ => format!("{n} {what}"),
        };
        let mut rows = Vec::new();
        let sets = self.arena_sets.iter().map(|set| (&*set.name, &set.arenas));
        for (set, arenas) in [("", &self.arenas)].into_iter().chain(sets) {
            rows.extend(arenas.iter().enumerate().map(|(worker, arena)| {
                vec![
                    bytes(arena.capacity),
                    bytes(arena.peak_bytes),
                    bytes(arena.recommended_capacity),
                    count(arena.spilled_frames, "spilled"),
                    format!("{set} worker {worker} arena").trim_start().into(),
                ]
            }));
        }
        for arena in &self.shared_arenas {
            rows.push(vec![
                bytes(arena.capacity),
                bytes(arena.peak_bytes),
                bytes(arena.recommended_capacity),
                count(arena.refusing_frames, "refusing"),
                format!("{} shared arena", arena.name),
            ]);
        }
        if let Some(region) = &self.region {
            let refused = region.bottom.refused.saturating_add(region.top.refused);
            rows.push(vec![
                bytes(region.capacity),
                bytes(region.peak_bytes),
                bytes(region.recommended_capacity),
                count(refused, "refused"),
                "region".to_owned(),
            ]);
            rows.extend([&region.bottom, &region.top].map(|head| {
                vec![
                    "shared".to_owned(),
                    bytes(head.peak_bytes),
                    bytes(head.recommended_capacity),
                    count(head.refused, "refused"),
                    format!("{} head", head.name),
                ]
            }));
        }
        for pool in &self.pools {
            rows.push(vec![
                pool.capacity.to_string(),
                pool.peak_len.to_string(),
                pool.recommended_capacity.to_string(),
                count(pool.recycled.saturating_add(pool.refused), "lost"),
                format!("{} pool", pool.name),
            ]);
        }
        Table {
            header: vec!["capacity", "peak", "recommended", "ran out", "memory"],
            rows,
        }
    }

    pub(super) fn slowest_table(&self) -> Table {
        let has_arenas = !self.arenas.is_empty();
        let rows = self.slowest_frames.iter().map(|record| {
            let mut cells = vec![
                format!("{:.3}", record.frame_ms()),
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
            write!(f, "Mean frame {:.2} ms", summary.mean_ms)?;
            if let Some(ms) = summary.mean_update_ms {
                write!(f, ", of which {ms:.2} ms is the main update")?;
            }
            writeln!(f, ". Live heap: {}.", measured_size(summary.live_bytes))?;
        }
        if let Some(audit) = &self.audit {
            write!(f, "\n{audit}")?;
        }
        for table in [
            self.sizing_table(),
            self.residency_table(),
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
