//! Writes a report's file: its own fields, and what follows from them.

use serde::Serialize;
use serde_json::{Value, json};

use crate::report::{FORMAT, Report};

/// A reader needs only `report`. The rest saves other programs from working it out.
#[derive(Serialize)]
struct File<'a> {
    format: u64,
    memory: Value,
    holders: Vec<Value>,
    findings: Vec<Value>,
    sizes: Vec<Value>,
    #[serde(flatten)]
    report: &'a Report,
}

impl Report {
    /// The report as JSON, in format 2.
    #[must_use]
    pub fn to_json(&self) -> String {
        let heap_bytes = self.history.back().and_then(|frame| frame.live_bytes);
        let sizes = self.gauges.iter().map(|it| {
            json!({"name": it.name, "kind": it.kind, "recommended_capacity": it.recommended_capacity()})
        });
        let file = File {
            format: FORMAT,
            memory: json!({"process_bytes": null, "heap_bytes": heap_bytes, "gpu_bytes": null}),
            holders: heap_bytes.map_or_else(Vec::new, |bytes| self.holders(bytes)),
            findings: self.findings_as_json(),
            sizes: sizes.collect(),
            report: self,
        };
        serde_json::to_string(&file).expect("a report has only string keys")
    }

    fn holders(&self, heap_bytes: u64) -> Vec<Value> {
        let rows = self.audit.iter().flat_map(|audit| audit.outer_rows());
        let mut holders: Vec<_> = rows.map(|row| (&*row.name, row.live_bytes)).collect();
        let rest = (holders.iter()).fold(heap_bytes, |rest, it| rest.saturating_sub(it.1));
        let is_audited = self.audit.is_some();
        holders.push((
            if is_audited {
                "older than the audit"
            } else {
                "not audited"
            },
            rest,
        ));
        holders.retain(|&(_, bytes)| bytes > 0);
        holders.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
        let holder =
            |(name, bytes)| json!({"memory": "heap", "name": name, "count": null, "bytes": bytes});
        holders.into_iter().map(holder).collect()
    }

    fn findings_as_json(&self) -> Vec<Value> {
        let rows = self.audit.as_ref().map_or(&[][..], |audit| &audit.rows);
        let findings = self.findings().into_iter().map(|it| {
            let systems: Vec<_> = it.rows.iter().map(|&row| &rows[row].name).collect();
            // The line to change is the game's own, if one led to the site.
            let place = (it.site).map(|site| site.from.clone().unwrap_or_else(|| site.location()));
            let (file, line) = place.map_or((None, None), |place| (place.file, place.line));
            json!({
                "kind": it.kind, "memory": "heap", "name": it.name, "bytes": it.bytes,
                "systems": systems, "file": file, "line": line,
                "per_frame": it.per_frame, "frame": it.spike.as_ref().map(|slow| slow.frame),
                "ms": it.spike.as_ref().map(|slow| slow.ms),
            })
        });
        findings.collect()
    }
}
