//! The results as Markdown.

use std::iter::once;

use crate::Metric::{Instructions, Nanoseconds};
use crate::{Comparison, Result, Row, Table};

const START: &str = "<!-- results -->\n";
const END: &str = "<!-- end of results -->";

/// `page` with each of the `sections` in place of the one that has its heading, or after the rest.
pub(crate) fn spliced(page: &str, sections: &[String]) -> Result<String> {
    let parts = page
        .split_once(START)
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?)));
    let (before, (old, after)) = parts.ok_or(format!("the page lacks {START:?} or {END:?}"))?;
    let old = old.split("### ").skip(1);
    let mut all: Vec<_> = old.map(|section| format!("### {section}")).collect();
    for new in sections {
        let has_its_heading = |old: &&mut String| old.lines().next() == new.lines().next();
        match all.iter_mut().find(has_its_heading) {
            Some(old) => old.clone_from(new),
            None => all.push(new.clone()),
        }
    }
    Ok(format!("{before}{START}\n{}{END}{after}", all.concat()))
}

/// A table's figures and comparisons. It has no text if nothing in it was measured.
pub(crate) fn section(table: &Table) -> String {
    let mut contenders = Vec::new();
    for &(contender, _) in table.rows.iter().flat_map(|row| &row.contenders) {
        if !contenders.contains(&contender) {
            contenders.push(contender);
        }
    }
    let has = |metric| (table.rows.iter()).any(|row| row.samples.keys().any(|key| key.0 == metric));
    let unit = match (has(Nanoseconds), has(Instructions)) {
        (true, true) => "Nanoseconds (instructions)",
        (true, false) => "Nanoseconds",
        (false, true) => "Instructions",
        (false, false) => return String::new(),
    };
    let figures = grid(
        &format!("{unit} per {}", table.operation),
        &table.rows,
        &contenders,
        |contender| contender.to_string(),
        |row, contender| match [Nanoseconds, Instructions].map(|by| row.figure(by, contender)) {
            [Some(time), Some(count)] => Some(format!("{time:.2} ({count:.1})")),
            [Some(time), None] => Some(format!("{time:.2}")),
            [None, count] => Some(format!("{:.1}", count?)),
        },
    );
    let compared = grid(
        "Compared",
        &table.rows,
        &table.comparisons,
        Comparison::name,
        |row, comparison| comparison.shown(row),
    );
    format!("### {}\n\n{figures}{compared}", table.title)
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
    fn a_table_shows_only_what_was_measured() {
        let text = section(&Table {
            title: "Work",
            operation: "call",
            metrics: &[Instructions, Nanoseconds],
            rows: vec![Row::counted(&[("ours", 12.0), ("peer", 10.0)])],
            comparisons: [Instructions, Nanoseconds]
                .map(|metric| Comparison::ratio(metric, "peer", &["peer"]))
                .into(),
        });
        assert!(text.contains("| row | 12.0 | 10.0 |") && text.contains("| row | 1.20× |"));
        assert!(!text.contains("Nanoseconds") && !text.contains("Time"));
    }

    #[test]
    fn splicing_keeps_the_rest_of_the_page() {
        let page = |results| format!("before\n{START}\n{results}{END}\nafter");
        let new = ["### A\nnew\n", "### C\nnew\n"].map(String::from);
        assert_eq!(
            spliced(&page("### A B\nold\n### A\nold\n"), &new).unwrap(),
            page("### A B\nold\n### A\nnew\n### C\nnew\n")
        );
        assert!(spliced("no markers", &new).is_err());
    }
}
