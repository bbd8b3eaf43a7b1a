//! The results as Markdown.

use std::iter::once;

use crate::{Comparison, Metric, Result, Row, Table};

const START: &str = "<!-- results -->\n";
const END: &str = "<!-- end of results -->";

/// Every table that has figures, after a list of the missed targets.
pub(crate) fn markdown(tables: &[Table]) -> String {
    let sections = tables.iter().map(section);
    once(summary(tables)).chain(sections).collect()
}

/// `page` with `results` between its two markers.
pub(crate) fn spliced(page: &str, results: &str) -> Result<String> {
    let parts = page
        .split_once(START)
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.ok_or(format!("the page lacks {START:?} or {END:?}"))?;
    Ok(format!("{before}{START}\n{results}{END}{after}"))
}

fn summary(tables: &[Table]) -> String {
    let (mut targets, mut missed) = (0, Vec::new());
    for table in tables {
        for (row, comparison, value) in table.outcomes() {
            let Some(met) = comparison.is_met(value) else {
                continue;
            };
            targets += 1;
            if !met {
                let (title, name) = (table.title, &row.name);
                let (heading, value) = (comparison.heading(), verdict(comparison, value));
                missed.push(format!("- {title}, {name}. {heading}: {value}\n"));
            }
        }
    }
    let met = targets - missed.len();
    let gap = if missed.is_empty() { "" } else { "\n" };
    format!(
        "{met} of {targets} targets are met.\n\n{}{gap}",
        missed.concat()
    )
}

fn section(table: &Table) -> String {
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
        |row, comparison| Some(verdict(comparison, comparison.value(row)?)),
    );
    let grids: String = figures.chain([verdicts]).collect();
    if grids.is_empty() {
        return grids;
    }
    format!("### {}\n\n{grids}", table.title)
}

fn verdict(comparison: &Comparison, value: f64) -> String {
    let word = match comparison.is_met(value) {
        Some(true) => " met",
        Some(false) => " **missed**",
        None => "",
    };
    format!("{value:.2}{}{word}", comparison.unit())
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
        let cells: Vec<String> = columns.iter().map(|column| cell(column)).collect();
        format!("| {first} | {} |\n", cells.join(" | "))
    };
    let mut text = line(corner, &heading) + &line("---", &|_| "--:".into());
    for row in rows {
        text += &line(&row.name, &|column| cell(row, column).unwrap_or_default());
    }
    text + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_shows_in_the_summary_and_in_its_table() {
        let text = markdown(&[Table {
            title: "Work",
            operation: "call",
            metrics: &[Metric::Instructions, Metric::Nanoseconds],
            rows: vec![Row::counted(&[("ours", 12.0), ("peer", 10.0)])],
            comparisons: vec![
                Comparison::ratio(Metric::Instructions, "peer", &["peer"]).at_most(1.05),
            ],
        }]);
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
