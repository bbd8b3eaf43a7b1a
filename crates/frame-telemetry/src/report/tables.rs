//! A report's tables, which the terminal and the page both show.

use std::fmt;

use super::Report;
use crate::text::{Table, size};

impl Report {
    pub(super) fn sizing_table(&self) -> Table {
        let bytes = |bytes| size(bytes).to_string();
        let count = |n: u64, what: &str| match n {
            0 => "no".to_owned(),
            _ => format!("{n} {what}"),
        };
        let mut rows = Vec::new();
        for (worker, arena) in self.arenas.iter().enumerate() {
            rows.push(vec![
                bytes(arena.capacity),
                bytes(arena.peak_bytes),
                bytes(arena.recommended_capacity),
                count(arena.spilled_frames, "spilled"),
                format!("worker {worker} arena"),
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
            header: &["capacity", "peak", "recommended", "ran out", "memory"],
            rows,
        }
    }

    pub(super) fn slowest_table(&self) -> Table {
        let rows = self.slowest_frames.iter().map(|record| {
            vec![
                format!("{:.3}", record.ms),
                (record.heap_allocations).map_or_else(|| "not counted".into(), |n| n.to_string()),
                record.arena_allocations.to_string(),
                size(record.arena_peak_bytes).to_string(),
                format!("frame {}", record.frame),
            ]
        });
        Table {
            header: &[
                "ms",
                "heap allocations",
                "arena allocations",
                "arena peak",
                "slowest",
            ],
            rows: rows.collect(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Memory use over {} frames", self.frames)?;
        for table in [self.sizing_table(), self.slowest_table()] {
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
        match &self.audit {
            Some(audit) => write!(f, "\n{audit}"),
            None => Ok(()),
        }
    }
}
