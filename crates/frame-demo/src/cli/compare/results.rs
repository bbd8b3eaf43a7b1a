//! A comparison as text, as JSON and as a page.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::iter::once;

use bytesize::ByteSize;
use frame_telemetry::Summary;
use serde::Serialize;

use super::Comparison;
use super::typical::{LEAST_ROUNDS, Ratio, Typical, median};
use crate::cli::json::{self, RunJson};
use crate::cli::output::Results;
use crate::cli::run::Run;
use crate::cli::summary;
use crate::engine::memory::Mode;

type Figure = fn(&Summary) -> f64;

/// The frame times that are compared.
const TIMES: [&str; 3] = ["mean", "p99", "worst"];

fn heap_calls(steady: &Summary) -> f64 {
    steady.mean_heap_allocations.unwrap_or_default()
}

/// One figure of each round's own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
struct Spread {
    median: f64,
    min: f64,
    max: f64,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<_> = values.collect();
        (!values.is_empty()).then(|| Self {
            median: median(&mut values),
            min: values[0],
            max: values[values.len() - 1],
        })
    }
}

/// A header, and then rows that each start with a name.
type Table = Vec<Vec<String>>;

fn row(name: impl ToString, cells: impl IntoIterator<Item = String>) -> Vec<String> {
    once(name.to_string()).chain(cells).collect()
}

fn write_table(out: &mut dyn Write, table: &Table) -> io::Result<()> {
    let width = |column: usize| table.iter().map(|row| row[column].len()).max().unwrap_or(0);
    for row in table {
        write!(out, "{:<1$}", row[0], width(0))?;
        for (column, cell) in row.iter().enumerate().skip(1) {
            write!(out, "{cell:>0$}", width(column) + 3)?;
        }
        writeln!(out)?;
    }
    writeln!(out)
}

impl Comparison {
    fn figure(&self, mode: Mode, figure: Figure) -> Option<Spread> {
        Spread::of(self.rounds.iter().map(|round| figure(&round[&mode])))
    }

    fn modes_table(&self, typical: &Typical) -> Table {
        let medians = |figure, show: fn(f64) -> String| {
            Mode::ALL.map(|mode| {
                self.figure(mode, figure)
                    .map_or("-".into(), |it| show(it.median))
            })
        };
        let last_round = |show: fn(&Run) -> String| self.runs.iter().map(show);
        let mut rows = vec![row("", Mode::ALL.map(|mode| mode.name().into()))];
        for (index, name) in TIMES.into_iter().enumerate() {
            let times = typical
                .modes
                .values()
                .map(|times| format!("{:.3}", times.figures()[index]));
            rows.push(row(format!("{name} frame, ms"), times));
        }
        let slowest = typical
            .modes
            .values()
            .map(|times| format!("frame {}", times.slowest_frames[0]));
        rows.extend([
            row("the worst is", slowest),
            row(
                "p99 with the noise, ms",
                medians(|it| it.p99_ms, |ms| format!("{ms:.3}")),
            ),
            row(
                "stalls in all, ms",
                last_round(|run| format!("{:.1}", run.streaming.stall_ms)),
            ),
            row(
                "heap calls a frame",
                medians(heap_calls, summary::mean_count),
            ),
            row(
                "heap calls in all",
                last_round(|run| run.steady_heap_calls().to_string()),
            ),
            row(
                "scratch held",
                last_round(|run| {
                    run.scratch_held_bytes
                        .map_or("-".into(), |it| ByteSize(it).to_string())
                }),
            ),
        ]);
        rows
    }

    fn method(&self) -> String {
        let intervals = match self.rounds.len() < LEAST_ROUNDS {
            true => format!("intervals need {LEAST_ROUNDS}"),
            false => "ratios have 95% intervals".into(),
        };
        format!(
            "each frame's time is its median over {} rounds; {intervals}",
            self.rounds.len()
        )
    }
}

fn ratios_table(typical: &Typical) -> Table {
    let show = |Ratio { value, interval }| match interval {
        Some([low, high]) => format!("{value:.2} ({low:.2} to {high:.2})"),
        None => format!("{value:.2}"),
    };
    let rows = typical.ratios.iter().map(|(rival, ratios)| {
        row(
            format!("arena / {}", rival.name()),
            [ratios.mean, ratios.p99, ratios.worst].map(show),
        )
    });
    once(row("", TIMES.map(String::from))).chain(rows).collect()
}

impl Results for Comparison {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", summary::describe(&self.runs[0].scenario))?;
        if self.interrupted {
            writeln!(out, "interrupted after {} whole rounds", self.rounds.len())?;
        }
        let Some(typical) = &self.typical else {
            return (self.runs.iter())
                .try_for_each(|run| writeln!(out).and_then(|()| run.text(out)));
        };
        writeln!(out, "{}\n", self.method())?;
        write_table(out, &self.modes_table(typical))?;
        write_table(out, &ratios_table(typical))?;
        writeln!(
            out,
            "the checksums agree: {}",
            json::hex(self.runs[0].checksum)
        )?;
        let mut audited = self.runs.iter().filter(|run| run.report.audit.is_some());
        audited.try_for_each(
            |Run {
                 scenario, report, ..
             }| {
                write!(
                    out,
                    "\nmemory {}\n{}",
                    scenario.memory.name(),
                    report.allocations()
                )
            },
        )
    }

    fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        type Figures = BTreeMap<&'static str, Option<Spread>>;
        #[derive(Serialize)]
        struct ComparisonJson<'a> {
            checksum: String,
            rounds: usize,
            interrupted: bool,
            modes: BTreeMap<Mode, Figures>,
            typical: Option<&'a Typical>,
            runs: BTreeMap<Mode, RunJson<'a>>,
        }
        let figures = |mode| {
            let figures: [(_, Figure); 2] =
                [("p99_ms", |it| it.p99_ms), ("heap_allocations", heap_calls)];
            (
                mode,
                figures
                    .map(|(name, it)| (name, self.figure(mode, it)))
                    .into(),
            )
        };
        let runs = self
            .runs
            .iter()
            .map(|run| (run.scenario.memory, RunJson::new(run)));
        let body = ComparisonJson {
            checksum: json::hex(self.runs[0].checksum),
            rounds: self.rounds.len(),
            interrupted: self.interrupted,
            modes: Mode::ALL.map(figures).into(),
            typical: self.typical.as_ref(),
            runs: runs.collect(),
        };
        json::write(out, body)
    }

    fn html(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut page = summary::page("frame-demo, four memory modes", &self.runs[0]);
        if let Some(typical) = &self.typical {
            let (modes, ratios) = (self.modes_table(typical), ratios_table(typical));
            page = page
                .with_fact("cards and charts", "the last round alone, with its noise")
                .with_table(
                    format!("The modes: {}", self.method()),
                    &modes[0],
                    &modes[1..],
                )
                .with_table("Time ratios", &ratios[0], &ratios[1..]);
        }
        for run in &self.runs {
            page = page.with_run(run.scenario.memory.name(), &run.report);
        }
        write!(out, "{page}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_has_the_median_and_both_ends() {
        let spread = |values: &[f64]| Spread::of(values.iter().copied());
        assert_eq!(spread(&[]), None);
        let Spread { median, min, max } = spread(&[9.0, 1.0, 2.0]).unwrap();
        assert_eq!([median, min, max], [2.0, 1.0, 9.0]);
        assert_eq!(spread(&[9.0, 1.0, 4.0, 2.0]).unwrap().median, 3.0);
    }
}
