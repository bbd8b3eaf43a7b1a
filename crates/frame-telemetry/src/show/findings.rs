//! Findings and call sites in words, which the terminal and the page both show.

use std::{env, fmt, path::Path};

use super::text::{Printable, change, label, size};
use crate::{
    analyse::{Finding, FindingKind, Growth},
    report::{Audit, CallSite, CodeLocation, Report, within_cargos_cache},
};

/// How many findings of one kind are shown.
const LISTED: usize = 5;

/// One kind of finding.
pub(super) struct Section {
    pub(super) title: &'static str,
    pub(super) meaning: &'static str,
    pub(super) items: Vec<Item>,
    /// How many more there are than `items`.
    pub(super) more: usize,
}

pub(super) struct Item {
    /// The one figure that ranks it.
    pub(super) figure: String,
    pub(super) name: String,
    pub(super) details: Vec<String>,
    #[cfg_attr(not(feature = "html"), expect(dead_code, reason = "the page reads it"))]
    pub(super) is_the_games_own: bool,
}

/// The site, and the game's own line that led there if the site is in a dependency.
fn whereabouts(site: &CallSite) -> impl Iterator<Item = String> {
    let from = site.from.as_ref().map(|caller| format!("from {caller}"));
    [format!("at {}", site.location())].into_iter().chain(from)
}

/// The kinds of finding that the report has any of.
pub(super) fn sections(report: &Report, audit: &Audit) -> Vec<Section> {
    let section = |alike: &[Finding]| {
        let (title, meaning) = match alike[0].kind {
            FindingKind::Leak => ("Growing", "live bytes keep rising"),
            FindingKind::Spike => (
                "Spikes",
                "the slowest frames, and who allocated most in each",
            ),
            FindingKind::Churn => (
                "Could use an arena",
                "freed in the frame that allocated them",
            ),
        };
        Section::new(title, meaning, alike, |finding| item(finding, audit))
    };
    (report
        .findings()
        .chunk_by(|a, b| a.kind == b.kind)
        .map(section))
    .collect()
}

impl Section {
    fn new<T>(
        title: &'static str,
        meaning: &'static str,
        all: &[T],
        item: impl Fn(&T) -> Item,
    ) -> Self {
        Self {
            title,
            meaning,
            items: all.iter().take(LISTED).map(item).collect(),
            more: all.len().saturating_sub(LISTED),
        }
    }
}

fn item(finding: &Finding, audit: &Audit) -> Item {
    let (per_frame, bytes) = (finding.per_frame, size(finding.bytes));
    let (figure, detail) = match (finding.kind, finding.frame) {
        (_, Some(frame)) if finding.bytes == 0 => (
            format!("{:.1} ms", frame.ms),
            "nothing was allocated".into(),
        ),
        (_, Some(frame)) => {
            let usual = if finding.is_unusual() {
                ""
            } else {
                ", which is usual for it"
            };
            let (all, number) = (size(frame.heap_bytes.unwrap_or(0)), frame.frame);
            let detail = format!("{bytes} of the {all} in frame {number}{usual}");
            (format!("{:.1} ms", frame.ms), detail)
        }
        (FindingKind::Leak, None) => {
            let per_second = size((per_frame * audit.frames as f64 / audit.seconds).round() as u64);
            let figure = format!("+{} a frame", size(per_frame.ceil() as u64));
            (figure, format!("{per_second} a second, {bytes} live"))
        }
        (_, None) => {
            let digits = usize::from(per_frame < 10.0);
            let figure = format!("{per_frame:.digits$} calls a frame");
            (figure, format!("{bytes} a frame"))
        }
    };
    let mut details = vec![detail];
    details.extend(finding.site.iter().flat_map(whereabouts));
    Item {
        figure,
        name: match finding.rows[..] {
            [] => finding.name.clone(),
            [row] => label(&audit.rows[row]),
            ref rows => format!("{} threads, such as {}", rows.len(), finding.name),
        },
        details,
        is_the_games_own: finding.is_the_games_own,
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}", self.title, self.meaning)?;
        for item in &self.items {
            writeln!(f, "  {}: {}", item.figure, Printable(&item.name))?;
            for detail in &item.details {
                writeln!(f, "      {}", Printable(detail))?;
            }
        }
        match self.more {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more"),
        }
    }
}

impl fmt::Display for Growth<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(bytes) = self.bytes else {
            return writeln!(f, "Live bytes were not measured in both reports.");
        };
        writeln!(f, "Live bytes changed by {}", change(bytes))?;
        if !self.rows.is_empty() {
            let section = Section::new("Grew", "holds more than before", &self.rows, |it| {
                let mut details = vec![format!("{} live", size(it.row.live_bytes))];
                details.extend(it.site.into_iter().flat_map(whereabouts));
                Item {
                    figure: format!("+{}", size(it.bytes)),
                    name: label(it.row),
                    details,
                    is_the_games_own: it.row.is_the_games_own,
                }
            });
            write!(f, "\n{section}")?;
        }
        if self.is_incomplete {
            writeln!(f, "This is incomplete: the audit ran out of memory.")?;
        }
        Ok(())
    }
}

/// Writes `function (file:line)`. The file is relative to the working folder if it lies in there,
/// and to Cargo's cache if it lies in that.
impl fmt::Display for CodeLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Printable(&self.function))?;
        let Some(file) = &self.file else {
            return Ok(());
        };
        let here = env::current_dir().ok().filter(|it| it.parent().is_some());
        let relative = here.and_then(|here| Path::new(file).strip_prefix(here).ok()?.to_str());
        let with_slashes = file.replace('\\', "/");
        let file = (within_cargos_cache(&with_slashes).or(relative)).unwrap_or(file);
        match self.line {
            Some(line) => write!(f, " ({}:{line})", Printable(file)),
            None => write!(f, " ({})", Printable(file)),
        }
    }
}

/// Writes `at` the site, and `from` the game's own line that led there if that is elsewhere.
impl fmt::Display for CallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&whereabouts(self).collect::<Vec<_>>().join(", "))
    }
}
