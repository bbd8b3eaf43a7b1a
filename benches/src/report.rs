//! The results as Markdown.

use std::iter::once;

use crate::{Comparison, Metric, Result, Row, Table};

const START: &str = "<!-- results -->\n";
const END: &str = "<!-- end of results -->";

/// A part of the results, and how it fared against its targets.
#[derive(Default)]
pub(crate) struct Section {
    pub(crate) text: String,
    targets: usize,
    missed: Vec<String>,
}

impl Section {
    /// Counts a target, and returns the `value` with its verdict.
    pub(crate) fn judge(&mut self, target: &str, value: &str, met: bool) -> String {
        let verdict = verdict(value, Some(met));
        self.targets += 1;
        if !met {
            self.missed.push(format!("- {target}: {verdict}\n"));
        }
        verdict
    }
}

/// The sections, after a list of the missed targets.
pub(crate) fn markdown(sections: &[Section]) -> String {
    let targets: usize = sections.iter().map(|section| section.targets).sum();
    let missed = sections.iter().flat_map(|section| &section.missed);
    let met = targets - missed.clone().count();
    let mut text = format!("{met} of {targets} targets are met.\n\n");
    text.extend(missed.map(String::as_str));
    if met < targets {
        text.push('\n');
    }
    text.extend(sections.iter().map(|section| section.text.as_str()));
    text
}

/// `page` with `results` between its two markers.
pub(crate) fn spliced(page: &str, results: &str) -> Result<String> {
    let parts = page
        .split_once(START)
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.ok_or(format!("the page lacks {START:?} or {END:?}"))?;
    Ok(format!("{before}{START}\n{results}{END}{after}"))
}

/// A table's figures and verdicts. It has no text if nothing in it was measured.
pub(crate) fn section(table: &Table) -> Section {
    let mut section = Section::default();
    for (row, comparison, value) in table.outcomes() {
        if let Some(met) = comparison.is_met(value) {
            let target = format!("{}, {}. {}", table.title, row.name, comparison.heading());
            section.judge(&target, &comparison.shown(value), met);
        }
    }
    let mut contenders = Vec::new();
    for &(contender, _) in table.rows.iter().flat_map(|row| &row.contenders) {
        if !contenders.contains(&contender) {
            contenders.push(contender);
        }
    }
    let figures = table.metrics.iter().map(|&metric| {
        grid(
            &format!("{metric:?} per {}", table.operation),
            &table.rows,
            &contenders,
            |contender| contender.to_string(),
            |row, contender| {
                let decimals = if metric == Metric::Instructions { 1 } else { 2 };
                Some(format!("{:.decimals$}", row.figure(metric, contender)?))
            },
        )
    });
    let verdicts = grid(
        "Compared (target)",
        &table.rows,
        &table.comparisons,
        Comparison::heading,
        |row, comparison| {
            let value = comparison.value(row)?;
            Some(verdict(&comparison.shown(value), comparison.is_met(value)))
        },
    );
    let grids: String = figures.chain([verdicts]).collect();
    if !grids.is_empty() {
        section.text = format!("### {}\n\n{grids}", table.title);
    }
    section
}

fn verdict(value: &str, met: Option<bool>) -> String {
    let word = match met {
        Some(true) => " met",
        Some(false) => " **missed**",
        None => "",
    };
    format!("{value}{word}")
}

/// A Markdown table, without the columns that are empty.
fn grid<C>(
    corner: &str,
    rows: &[Row],
    columns: &[C],
    heading: impl Fn(&C) -> String,
    cell: impl Fn(&Row, &C) -> Option<String>,
) -> String {
    let columns: Vec<&C> = columns
        .iter()
        .filter(|column| rows.iter().any(|row| cell(row, column).is_some()))
        .collect();
    if columns.is_empty() {
        return String::new();
    }
    let line = |first: &str, cell: &dyn Fn(&C) -> String| {
        let cells = columns.iter().map(|column| cell(column));
        once(first.to_owned()).chain(cells).collect()
    };
    let body = rows
        .iter()
        .map(|row| line(&row.name, &|column| cell(row, column).unwrap_or_default()));
    lines(&once(line(corner, &heading)).chain(body).collect::<Vec<_>>())
}

/// A Markdown table of a heading and rows, with all but the first column aligned right.
pub(crate) fn lines(rows: &[Vec<String>]) -> String {
    let line = |cells: &Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = format!("| --- |{}\n", " --: |".repeat(rows[0].len() - 1));
    let body: String = rows[1..].iter().map(line).collect();
    format!("{}{rule}{body}\n", line(&rows[0]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_shows_in_the_summary_and_in_its_table() {
        let text = markdown(&[section(&Table {
            title: "Work",
            operation: "call",
            metrics: &[Metric::Instructions, Metric::Nanoseconds],
            rows: vec![Row::counted(&[("ours", 12.0), ("peer", 10.0)])],
            comparisons: vec![
                Comparison::ratio(Metric::Instructions, "peer", &["peer"]).at_most(1.05),
            ],
        })]);
        assert!(text.starts_with("0 of 1 targets are met."));
        assert_eq!(text.matches("1.20× **missed**").count(), 2);
        assert!(!text.contains("Nanoseconds"), "nothing was timed");
    }

    #[test]
    fn splicing_keeps_the_rest_of_the_page() {
        let page = |results| format!("before\n{START}\n{results}{END}\nafter");
        assert_eq!(spliced(&page("old\n"), "new\n").unwrap(), page("new\n"));
        assert!(spliced("no markers", "new\n").is_err());
    }
}
