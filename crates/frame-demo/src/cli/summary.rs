//! A run's results, for people.

use std::io::{self, Write};

use bytesize::ByteSize;
use frame_telemetry::HtmlReport;

use super::json;
use super::output::Results;
use super::run::Run;
use crate::engine::memory::Mode;
use crate::prepare::scenario::Scenario;

impl Results for Run {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "{}, memory {}",
            describe(&self.scenario),
            self.scenario.memory.name()
        )?;
        if !self.is_whole() {
            writeln!(out, "interrupted after {} frames", self.report.frames)?;
        }
        writeln!(out)?;
        for (name, value) in self.rows() {
            writeln!(out, "{name:<19}{value}")?;
        }
        let sizes = self.report.sizes().to_string();
        if !sizes.is_empty() {
            write!(out, "\n{sizes}")?;
        }
        match self.report.audit {
            Some(_) => write!(out, "\n{}", self.report.allocations()),
            None => Ok(()),
        }
    }

    fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        json::write(out, json::RunJson::new(self))
    }

    fn html(&self, out: &mut dyn Write) -> io::Result<()> {
        let title = format!("frame-demo, memory {}", self.scenario.memory.name());
        write!(
            out,
            "{}",
            page(&title, self).with_run(self.scenario.memory.name(), &self.report)
        )
    }
}

pub fn describe(scenario: &Scenario) -> String {
    let count =
        |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let (frames, characters, workers) = (
        count(scenario.frames, "frame"),
        count(scenario.characters, "character"),
        count(scenario.workers, "worker"),
    );
    format!(
        "{frames} of {characters} on {workers}, seed {}",
        scenario.seed
    )
}

/// A page with the facts of the scene, and no run yet.
pub fn page<'a>(title: &str, run: &Run) -> HtmlReport<'a> {
    let Run {
        scenario,
        streaming,
        ..
    } = run;
    let page = HtmlReport::new(title)
        .with_fact("scenario", &scenario.name)
        .with_fact("characters", scenario.characters)
        .with_fact("workers", scenario.workers)
        .with_fact("seed", scenario.seed)
        .with_fact("checksum", json::hex(run.checksum))
        .with_fact("loads", run.loads())
        .with_fact(
            "region for no refusal",
            ByteSize(streaming.region_needed_bytes as u64),
        );
    scenario
        .models
        .iter()
        .fold(page, |page, model| page.with_fact("model", model.display()))
}

impl Run {
    fn loads(&self) -> String {
        let counts = self.streaming;
        format!(
            "{} level, {} form; {} refused at first, {} never fitted, {} stalled for {:.1} ms",
            counts.level_loads,
            counts.form_loads,
            counts.refused_loads,
            counts.skipped_loads,
            counts.stalls,
            counts.stall_ms
        )
    }

    fn rows(&self) -> Vec<(String, String)> {
        let mut rows = Vec::new();
        let mut row = |name: &str, value: String| rows.push((name.to_owned(), value));
        let report = &self.report;
        match report.summary() {
            Some(steady) => {
                row(
                    "steady frames",
                    format!(
                        "{}, after {} of warm-up",
                        steady.frames, report.warmup_frames
                    ),
                );
                row(
                    "frame time",
                    format!(
                        "mean {:.3} ms, p99 {:.3} ms, worst {:.3} ms",
                        steady.mean_ms, steady.p99_ms, steady.worst_ms
                    ),
                );
                let total = self.steady_heap_calls();
                row(
                    "heap allocations",
                    format!(
                        "{} a frame, {total} in all",
                        mean_count(steady.mean_heap_allocations.unwrap_or_default())
                    ),
                );
                row(
                    "arena allocations",
                    format!("{:.1} a frame", steady.mean_arena_allocations),
                );
            }
            None => row(
                "steady frames",
                format!("none; the first {} are warm-up", report.warmup_frames),
            ),
        }
        if let Some(renderer) = self.renderer {
            row(
                "renderer",
                format!(
                    "{} heap allocations of its own in the last frame drawn",
                    renderer.heap_allocations
                ),
            );
        }
        row("loads", self.loads());
        if self.scenario.memory != Mode::Plain {
            row("sizes to set", self.sizes_to_set());
        }
        row("checksum", json::hex(self.checksum));
        rows
    }

    /// The sizes as a scenario's keys, rounded up. The demo's loads are known exactly, so the region
    /// here is the least that refuses none, without the margin that the table recommends.
    fn sizes_to_set(&self) -> String {
        let size = |key: &str, bytes: u64| format!("{key} = \"{} KiB\"", bytes.div_ceil(1024));
        let arena = self
            .report
            .recommended_arena_capacity()
            .map(|bytes| size("arena", bytes));
        let region = size("region", self.streaming.region_needed_bytes as u64);
        let pools = (self.report.gauges_of("pool"))
            .filter_map(|pool| Some(format!("pool = {}", pool.recommended_capacity()?)));
        arena
            .into_iter()
            .chain([region])
            .chain(pools)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// A mean of counts. Only a true zero reads as zero.
pub fn mean_count(mean: f64) -> String {
    if mean > 0.0 && mean < 0.1 {
        "< 0.1".into()
    } else {
        format!("{mean:.1}")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn one_heap_call_in_a_long_run_does_not_read_as_none() {
        assert_eq!(
            [0.0, 0.001, 12.34].map(super::mean_count),
            ["0.0", "< 0.1", "12.3"]
        );
    }
}
