//! What goes on a page.

use std::fmt;

use serde::Serialize;
use web_time::SystemTime;

use crate::report::Report;

/// One self-contained page to explore a run in, or to compare runs.
///
/// `Display` writes the page. It loads nothing, its size does not grow with the number of frames, and
/// every string that you give it stays text. Without scripts it shows the totals and the findings.
///
/// ```
/// use frame_telemetry::{HtmlReport, Telemetry};
///
/// let mut telemetry = Telemetry::default();
/// telemetry.end_frame([]);
///
/// let report = telemetry.report();
/// let page = HtmlReport::new("Harbour level")
///     .with_fact("characters", 1000)
///     .with_run("arena", &report)
///     .to_string();
/// assert!(page.starts_with("<!DOCTYPE html>"));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct HtmlReport<'a> {
    pub(super) title: String,
    pub(super) facts: Vec<(String, String)>,
    pub(super) tables: Vec<TitledTable>,
    /// Milliseconds since 1970, for a page that a game keeps up to date.
    pub(super) saved_at: Option<u64>,
    pub(super) runs: Vec<Run<'a>>,
}

#[derive(Clone, Debug)]
pub(super) struct Run<'a> {
    pub(super) label: String,
    pub(super) report: &'a Report,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct TitledTable {
    pub(super) heading: String,
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
}

impl<'a> HtmlReport<'a> {
    /// A page with this title and no runs yet.
    pub fn new(title: impl fmt::Display) -> Self {
        Self {
            title: title.to_string(),
            facts: Vec::new(),
            tables: Vec::new(),
            saved_at: None,
            runs: Vec::new(),
        }
    }

    /// Has the page follow its own file, which will be saved again.
    #[cfg_attr(
        target_family = "wasm",
        allow(dead_code, reason = "a download is saved once")
    )]
    pub(crate) fn saved_now(mut self) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.saved_at = Some(now.as_millis() as u64);
        self
    }

    /// Adds a run. Several runs share the charts of time and allocations, each in its own colour.
    pub fn with_run(mut self, label: impl fmt::Display, report: &'a Report) -> Self {
        let label = label.to_string();
        self.runs.push(Run { label, report });
        self
    }

    /// Adds a name and its value under the title, such as the seed or the size of the crowd.
    pub fn with_fact(mut self, name: impl fmt::Display, value: impl fmt::Display) -> Self {
        self.facts.push((name.to_string(), value.to_string()));
        self
    }

    /// Adds a table of your own above the charts. The first cell of each row names it.
    pub fn with_table(
        mut self,
        heading: impl fmt::Display,
        header: impl IntoIterator<Item: fmt::Display>,
        rows: impl IntoIterator<Item: IntoIterator<Item: fmt::Display>>,
    ) -> Self {
        fn cells(row: impl IntoIterator<Item: fmt::Display>) -> Vec<String> {
            row.into_iter().map(|cell| cell.to_string()).collect()
        }
        self.tables.push(TitledTable {
            heading: heading.to_string(),
            header: cells(header),
            rows: rows.into_iter().map(cells).collect(),
        });
        self
    }
}
