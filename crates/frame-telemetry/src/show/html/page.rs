//! The document. maud escapes every string here; only the style, the script and its data go in raw.

use std::fmt;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    builder::{HtmlReport, TitledTable},
    data::{Page, RunData},
};
use crate::show::text::Printable;

macro_rules! modules {
    ($($name:literal)*) => { [$(include_str!(concat!("script/", $name, ".js"))),*] };
}

/// Each comes after those that it imports.
const MODULES: [&str; 17] = modules![
    "dom" "format" "state" "list" "chart" "icicle" "stacks" "frames" "findings" "overview" "memory"
    "flame" "systems" "comparison" "changes" "live" "main"
];

/// The only frame that the page loads is its own file, to see whether the game has saved it again.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-src 'self' file:";

impl fmt::Display for HtmlReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render(&Page::new(self)).into_string())
    }
}

/// The modules as one, since a page on disk cannot import any.
fn script() -> String {
    let bodies = MODULES.iter().flat_map(|module| {
        let is_an_import = |line: &&str| line.starts_with("import ");
        let lines = module.lines().filter(move |line| !is_an_import(line));
        lines.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"])
    });
    bodies.collect()
}

fn render(page: &Page<'_>) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (Printable(page.title)) ": memory report" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                noscript { (without_scripts(page)) }
                script #data type="application/json" { (PreEscaped(page.to_json())) }
                script type="module" { (PreEscaped(script())) }
            }
        }
    }
}

fn without_scripts(page: &Page<'_>) -> Markup {
    html! { main {
        header {
            h1 { (Printable(page.title)) }
            dl.facts { @for (name, value) in page.facts {
                div { dt { (Printable(name)) } dd { (Printable(value)) } }
            } }
            p.note { "With scripts on, this page also has charts, holders, stacks and comparisons." }
        }
        @for own in page.tables { (table(own)) }
        @for run in &page.runs { (one_run(run)) }
        @if page.runs.is_empty() { p.warning { "No frames were recorded." } }
    } }
}

fn one_run(run: &RunData<'_>) -> Markup {
    html! {
        section.card {
            h2 { (Printable(run.label)) }
            @if let Some(totals) = &run.totals { p.lead { (totals) } }
            div.tiles { @for (name, value) in &run.figures { div { span { (name) } strong { (value) } } } }
        }
        @for warning in &run.warnings { p.warning { (Printable(warning)) } }
        @for section in &run.sections { section.card {
            h2 { (section.title) " " span.note { (section.meaning) } }
            table.findings { @for item in &section.items { tr {
                td { (item.figure) }
                td { code { (Printable(&item.name)) } @for detail in &item.details { p.note { (Printable(detail)) } } }
            } } }
        } }
        @for own in &run.tables { (table(own)) }
    }
}

fn table(
    TitledTable {
        heading,
        header,
        rows,
    }: &TitledTable,
) -> Markup {
    html! { section.card { h2 { (Printable(heading)) } div.scroll { table {
        thead { tr { @for cell in header { th { (Printable(cell)) } } } }
        tbody { @for row in rows { tr { @for cell in row { td { (Printable(cell)) } } } } }
    } } } }
}
