//! The command line, and the order in which cells are measured.

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use crate::Metric::{self, Instructions, Nanoseconds};
use crate::{Meter, Result, Row, Table, callgrind, demo, limits, placement, report, timing};

const USAGE: &str = "\
usage: cargo bench -p benches [-- ARGUMENTS]

  [WORD]                 measure instructions and time; with WORD, in tables whose title has it
  --instructions [WORD]  measure instructions alone
  --time [WORD]          measure time alone, which needs no valgrind
  --check                fail if an instruction ratio is worse than in benches/limits.json
  --write-limits         record today's ratios in benches/limits.json
  --write-docs [WORD]    measure instructions and time, and put the tables in docs/benchmarks/README.md";

/// The flags with which this program starts itself to measure one cell.
const COUNT_CELL: &str = "--count-cell";
const TIME_CELL: &str = "--time-cell";

/// Does what the command line asks with `tables`.
pub fn main(tables: Vec<Table>) -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let mut arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    // `cargo test --all-targets` also starts this program, but only `cargo bench` passes the flag.
    if !(arguments.iter()).any(|argument| ["--bench", COUNT_CELL, TIME_CELL].contains(argument)) {
        return ExitCode::SUCCESS;
    }
    arguments.retain(|&argument| argument != "--bench");
    match run(tables, &arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(mut tables: Vec<Table>, arguments: &[&str]) -> Result<()> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let limits_file = package.join("limits.json");
    match *arguments {
        [COUNT_CELL, title, row, name] => run_cell(&tables, [title, row, name], Instructions),
        [TIME_CELL, title, row, name] => run_cell(&tables, [title, row, name], Nanoseconds),
        ["--check"] => {
            let recorded = serde_json::from_str(&read(&limits_file)?)?;
            let reached = measure_gated(&mut tables)?;
            let failures = limits::failures(&reached, &recorded);
            if !failures.is_empty() {
                let failures = failures.join("\n  ");
                let advice = "If this is intended, run `cargo bench -p benches -- --write-limits`.";
                return Err(format!("the instruction check failed\n  {failures}\n{advice}").into());
            }
            println!("All {} instruction limits hold.", reached.len());
            Ok(())
        }
        ["--write-limits"] => {
            let reached = measure_gated(&mut tables)?;
            Ok(fs::write(limits_file, limits::to_json(&reached)?)?)
        }
        ["--write-docs", ref word @ ..] => {
            let results = print(tables, &[Instructions, Nanoseconds], word)?;
            let page = package.join("../docs/benchmarks/README.md");
            Ok(fs::write(&page, report::spliced(&read(&page)?, &results)?)?)
        }
        ["--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        ["--instructions", ref word @ ..] => print(tables, &[Instructions], word).map(drop),
        ["--time", ref word @ ..] => print(tables, &[Nanoseconds], word).map(drop),
        ref word => print(tables, &[Instructions, Nanoseconds], word).map(drop),
    }
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()).into())
}

fn run_cell(tables: &[Table], [title, row, contender]: [&str; 3], metric: Metric) -> Result<()> {
    let (_, work) = tables
        .iter()
        .filter(|table| table.title == title)
        .flat_map(|table| &table.rows)
        .filter(|found| found.name == row)
        .flat_map(|row| &row.contenders)
        .find(|found| found.0 == contender)
        .ok_or("no such cell")?;
    work(Meter { metric });
    Ok(())
}

/// Measures the tables that the `filter` names, and prints and returns the results.
fn print(mut tables: Vec<Table>, metrics: &[Metric], filter: &[&str]) -> Result<Vec<String>> {
    let word = match filter {
        [] => String::new(),
        [word] if !word.starts_with('-') => word.to_lowercase(),
        _ => return Err(format!("cannot understand `{}`\n{USAGE}", filter.join(" ")).into()),
    };
    let is_wanted = |title: &str| title.to_lowercase().contains(&word);
    tables.retain(|table| is_wanted(table.title));
    if tables.is_empty() && !is_wanted(demo::TITLE) {
        return Err(format!("no table has `{word}` in its title").into());
    }
    let mut sections = Vec::new();
    if is_wanted(demo::TITLE) {
        sections.push(demo::section(metrics)?);
    }
    if metrics.contains(&Nanoseconds) && rows_with(Nanoseconds, &mut tables).next().is_some() {
        // A row's samples are spread over the whole run, so that no passing spell has them all.
        let directory = tempfile::tempdir()?;
        let programs = placement::programs(directory.path())?;
        for (index, program) in programs.iter().enumerate() {
            eprintln!("Nanoseconds: placement {} of {}", index + 1, programs.len());
            for (title, row) in rows_with(Nanoseconds, &mut tables) {
                time(program, title, row)?;
            }
        }
    }
    if metrics.contains(&Instructions) {
        for (title, row) in rows_with(Instructions, &mut tables) {
            count(title, row, |_| true)?;
        }
    }
    sections.extend(tables.iter().map(report::section));
    print!("{}", sections.concat());
    Ok(sections)
}

/// The rows that are measured by `metric`, each with its table's title.
fn rows_with(metric: Metric, tables: &mut [Table]) -> impl Iterator<Item = (&str, &mut Row)> {
    (tables.iter_mut())
        .filter(move |table| table.metrics.contains(&metric))
        .flat_map(|table| table.rows.iter_mut().map(|row| (table.title, row)))
}

fn measure_gated(tables: &mut [Table]) -> Result<limits::Limits> {
    for table in &mut *tables {
        let gated: Vec<_> = table
            .comparisons
            .iter()
            .filter(|found| found.gated)
            .collect();
        for row in table.rows.iter_mut().filter(|_| !gated.is_empty()) {
            let ours = row.contenders[0].0;
            count(table.title, row, |contender| {
                contender == ours || gated.iter().any(|found| found.involves(contender))
            })?;
        }
    }
    limits::reached(tables)
}

fn count(title: &str, row: &mut Row, wanted: impl Fn(&str) -> bool) -> Result<()> {
    eprintln!("Instructions: {title}, {}", row.name);
    for &(contender, _) in row.contenders.iter().filter(|found| wanted(found.0)) {
        let arguments = [COUNT_CELL, title, &row.name, contender].map(String::from);
        let total = callgrind::count(&arguments, tempfile::tempdir()?.path())?;
        let figure = total / row.operations as f64;
        row.samples.insert((Instructions, contender), vec![figure]);
    }
    Ok(())
}

/// Adds a sample to each of the row's contenders.
fn time(program: &Path, title: &str, row: &mut Row) -> Result<()> {
    let cells: Vec<_> = (row.contenders.iter())
        .map(|&(contender, _)| [TIME_CELL, title, &row.name, contender].map(String::from))
        .collect();
    for (&(contender, _), total) in row.contenders.iter().zip(timing::time(program, &cells)?) {
        let samples = row.samples.entry((Nanoseconds, contender)).or_default();
        samples.push(total / row.operations as f64);
    }
    Ok(())
}
