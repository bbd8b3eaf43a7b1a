//! Findings and call sites in words, which the terminal and the page both show.

use std::{env, fmt, path::Path};

use super::text::{Printable, change, label, size};
use crate::{
    analyse::{Finding, FindingKind, Growth, NOTABLE_BYTES},
    report::{Audit, CallSite, CodeLocation, Report, SlowFrame, within_cargos_cache},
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
    /// Leaks that are too small to list with the rest.
    pub(super) small: Vec<Item>,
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
            FindingKind::Leak => ("Growing", "it grew for as long as its code ran, and stayed"),
            FindingKind::Kept => (
                "Kept",
                "it grew and then stopped: a cache, or a leak that paused",
            ),
            FindingKind::Spike => ("Spikes", "the slowest frames, and who was slow in each"),
            FindingKind::Churn => (
                "Could use an arena",
                "freed in the frame that allocated them",
            ),
        };
        let is_notable = |it: &Finding| it.kind != FindingKind::Leak || it.bytes >= NOTABLE_BYTES;
        let (notable, small) = alike.split_at(alike.partition_point(is_notable));
        let mut section = Section::new(title, meaning, notable, |finding| item(finding, audit));
        section.small = small.iter().map(|finding| item(finding, audit)).collect();
        section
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
            small: Vec::new(),
        }
    }
}

fn item(finding: &Finding, audit: &Audit) -> Item {
    let (per_frame, bytes) = (finding.per_frame, size(finding.bytes));
    let (figure, detail) = match (finding.kind, &finding.spike) {
        (_, Some(slow)) => (
            format!("{:.1} ms", slow.ms),
            format!("in frame {}, {}", slow.frame, cause(slow)),
        ),
        (FindingKind::Leak, None) => {
            let per_second = size((per_frame * audit.frames as f64 / audit.seconds).round() as u64);
            let figure = format!("+{} a frame", size(per_frame.ceil() as u64));
            (figure, format!("{per_second} a second, {bytes} so far"))
        }
        (FindingKind::Kept, None) => {
            let rate = size(per_frame.ceil() as u64);
            (format!("+{bytes}"), format!("{rate} a frame while it grew"))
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
            ref rows if audit.rows[rows[0]].kind.is_system() && rows.len() <= LISTED => {
                let names: Vec<_> = rows.iter().map(|&row| label(&audit.rows[row])).collect();
                names.join(", ")
            }
            ref rows => format!(
                "{} and {} more",
                label(&audit.rows[rows[0]]),
                rows.len() - 1
            ),
        },
        details,
        is_the_games_own: finding.is_the_games_own,
    }
}

/// What a slow frame's row did there, and whether memory had a part. It makes no heap call.
pub(super) fn cause(slow: &SlowFrame) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let (cost, bytes) = (slow.cost, size(slow.cost.bytes as u64));
        if slow.row.is_none() {
            return f.write_str("no one system or zone was slow");
        } else if cost.ms == 0.0 {
            return write!(f, "it asked for the most bytes, {bytes}, but was not timed");
        }
        write!(
            f,
            "it took {:.1} ms, against its usual {:.1}",
            cost.ms, slow.usual.ms
        )?;
        let parts = [
            format_args!("it asked for {bytes}"),
            format_args!("it made {:.0} heap calls", cost.allocations),
            format_args!("it freed {:.0} blocks", cost.frees),
        ];
        let had_a_part = slow.memory_had_a_part();
        let mut parts = parts.iter().zip(had_a_part).filter(|part| part.1);
        match had_a_part.contains(&true) {
            true => parts.try_for_each(|(part, _)| write!(f, "; {part}")),
            false => f.write_str("; memory was not the cause"),
        }
    })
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
        if self.more > 0 {
            writeln!(f, "  and {} more", self.more)?;
        }
        match self.small.len() {
            0 => Ok(()),
            small => writeln!(
                f,
                "  {small} under {}, which the page lists",
                size(NOTABLE_BYTES)
            ),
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
