//! Writes a report's file: its own fields, and what follows from them.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    analyse::{Finding, Holder},
    report::{FORMAT, Report},
};

/// A reader needs only `report`. The rest saves other programs from working it out.
#[derive(Serialize)]
struct File<'a> {
    format: u64,
    memory: Value,
    holders: Vec<Holder>,
    findings: Vec<Value>,
    sizes: Vec<Value>,
    #[serde(flatten)]
    report: &'a Report,
}

impl Report {
    /// The report as JSON, in format 2.
    #[must_use]
    pub fn to_json(&self) -> String {
        let sizes = self.gauges.iter().map(|it| {
            json!({"name": it.name, "kind": it.kind, "recommended_capacity": it.recommended_capacity()})
        });
        let file = File {
            format: FORMAT,
            memory: self.totals_as_json(),
            holders: self.holders(),
            findings: self
                .findings()
                .iter()
                .map(|it| self.finding_as_json(it))
                .collect(),
            sizes: sizes.collect(),
            report: self,
        };
        serde_json::to_string(&file).expect("a report has only string keys")
    }

    fn finding_as_json(&self, it: &Finding) -> Value {
        let rows = self.audit.as_ref().map_or(&[][..], |audit| &audit.rows);
        let systems: Vec<_> = it.rows.iter().map(|&row| &rows[row].name).collect();
        let (file, line) = it
            .place
            .as_ref()
            .map_or((&None, None), |place| (&place.file, place.line));
        let cycle = it
            .cycle
            .as_ref()
            .map(|it| json!({"state": it.state, "bytes": it.bytes, "count": it.count}));
        let also: Vec<_> = it.also.iter().map(|it| self.finding_as_json(it)).collect();
        json!({
            "kind": it.kind, "memory": it.memory, "name": it.name, "bytes": it.bytes, "count": it.count,
            "systems": systems, "file": file, "line": line, "per_frame": it.per_frame, "cycle": cycle,
            "also": also, "frame": it.spike.as_ref().map(|slow| slow.frame),
            "ms": it.spike.as_ref().map(|slow| slow.ms),
        })
    }

    pub(super) fn totals_as_json(&self) -> Value {
        let census = self.census.as_ref();
        json!({
            "process_bytes": census.and_then(|it| it.process_bytes),
            "heap_bytes": self.heap_bytes(),
            "gpu_bytes": census.and_then(|it| it.gpu_bytes),
        })
    }
}
