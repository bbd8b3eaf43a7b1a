//! Findings and call sites in words, which the terminal and the page both show.

use std::{env, fmt, path::Path};

use super::{
    audit::label,
    text::{Printable, change, size},
};
use crate::{
    AuditReport, AuditRow, CallSite, CodeLocation, Coverage, Growth, Spike,
    report::origin::{self, Origin},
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

impl Item {
    fn new(figure: String, row: &AuditRow, detail: String, site: Option<&CallSite>) -> Self {
        let mut details = vec![detail];
        details.extend(site.into_iter().flat_map(|site| whereabouts(site, row)));
        Self {
            figure,
            name: label(row),
            details,
            is_the_games_own: row.is_the_games_own(),
        }
    }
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

/// The site, and the game's own line that led there if the site is in a dependency.
fn whereabouts(site: &CallSite, row: &AuditRow) -> Vec<String> {
    let place = site.location();
    let is_own = |place: &&CodeLocation| origin::of(place, row) == Origin::Game;
    let own_caller = site
        .callers
        .iter()
        .find(is_own)
        .filter(|_| !is_own(&&place));
    let mut lines = vec![format!("at {place}")];
    lines.extend(own_caller.map(|caller| format!("from {caller}")));
    lines
}

/// The kinds of finding that the audit has any of.
pub(super) fn sections(audit: &AuditReport) -> impl Iterator<Item = Section> {
    let findings = audit.findings();
    let frames = audit.frames.max(1) as f64;
    let growing = Section::new(
        "Growing",
        "live bytes keep rising",
        &findings.growing,
        |it| {
            let per_second = it.bytes_per_frame * frames / audit.seconds;
            let detail = format!(
                "{} a second, {} live",
                size(per_second.round() as u64),
                size(it.row.live_bytes),
            );
            let figure = format!("+{} a frame", size(it.bytes_per_frame.ceil() as u64));
            Item::new(figure, it.row, detail, it.site)
        },
    );
    let meaning = "the slowest frames, and who allocated most in each";
    let spikes = Section::new("Spikes", meaning, &findings.spikes, spike);
    let meaning = "freed in the frame that allocated them";
    let candidates = &findings.arena_candidates;
    let arenas = Section::new("Could use an arena", meaning, candidates, |it| {
        let bytes = it.site.map_or(it.row.total_bytes, |site| site.total_bytes);
        let detail = format!("{} a frame", size((bytes as f64 / frames).round() as u64));
        let digits = usize::from(it.per_frame < 10.0);
        let figure = format!("{:.digits$} calls a frame", it.per_frame);
        Item::new(figure, it.row, detail, it.site)
    });
    let sections = [growing, spikes, arenas].into_iter();
    sections.filter(|section| !section.items.is_empty())
}

fn spike(spike: &Spike<'_>) -> Item {
    let frame = spike.frame;
    let figure = format!("{:.1} ms", frame.ms);
    let Some(row) = spike.row else {
        return Item {
            figure,
            name: format!("frame {}", frame.frame),
            details: vec!["nothing was allocated".to_owned()],
            is_the_games_own: false,
        };
    };
    let usual = match spike.row_stands_out() {
        true => "",
        false => ", which is usual for it",
    };
    let (number, all, own) = (frame.frame, size(frame.bytes), size(frame.row_bytes));
    let detail = format!("{own} of the {all} in frame {number}{usual}");
    Item::new(figure, row, detail, spike.site)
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
                let detail = format!("{} live", size(it.row.live_bytes));
                Item::new(format!("+{}", size(it.bytes)), it.row, detail, it.site)
            });
            write!(f, "\n{section}")?;
        }
        if self.coverage == Coverage::Incomplete {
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
        let file = (origin::within_cargos_cache(&with_slashes).or(relative)).unwrap_or(file);
        match self.line {
            Some(line) => write!(f, " ({}:{line})", Printable(file)),
            None => write!(f, " ({})", Printable(file)),
        }
    }
}

impl AuditRow {
    /// Says where one of this row's sites is: `at` the site, and `from` the game's own line that
    /// led there if the site is in a dependency.
    #[must_use]
    pub fn describe_site(&self, site: &CallSite) -> String {
        whereabouts(site, self).join(", ")
    }
}
