//! Findings and call sites in words, which the terminal and the page both show.

use std::{env, fmt, path::Path};

use serde::Serialize;

use super::text::{Printable, change, label, size};
use crate::{
    analyse::{Finding, FindingKind, Growth, NOTABLE_BYTES},
    report::{CallSite, CodeLocation, Memory, Report, SlowFrame, within_cargos_cache},
};

/// How many findings of one kind a terminal shows.
const LISTED: usize = 5;

/// One kind of finding.
#[derive(Serialize)]
pub(super) struct Section {
    pub(super) title: &'static str,
    pub(super) meaning: &'static str,
    pub(super) items: Vec<Item>,
}

#[derive(Default, Serialize)]
pub(super) struct Item {
    /// The one figure that ranks it.
    pub(super) figure: String,
    pub(super) name: String,
    pub(super) details: Vec<String>,
    pub(super) is_the_games_own: bool,
    pub(super) is_minor: bool,
    /// The rest is what the page shows once the finding is opened.
    fix: &'static str,
    also: Vec<String>,
    history: Vec<u64>,
    frame: Option<u64>,
    stack: Option<u32>,
    callers: Vec<String>,
}

/// The site, and the game's own line that led there if the site is in a dependency.
fn whereabouts(site: &CallSite) -> impl Iterator<Item = String> {
    let from = site.from.as_ref().map(|caller| format!("from {caller}"));
    [format!("at {}", site.location())].into_iter().chain(from)
}

/// The kinds of finding that the report has any of.
pub(super) fn sections(report: &Report) -> Vec<Section> {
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
        let items = alike.iter().map(|finding| item(finding, report)).collect();
        Section {
            title,
            meaning,
            items,
        }
    };
    let findings = report.findings();
    findings
        .chunk_by(|a, b| a.kind == b.kind)
        .map(section)
        .collect()
}

fn item(finding: &Finding, report: &Report) -> Item {
    let (figure, mut details) = figures(finding, report);
    // A slow system's largest site is no clue unless memory had a part.
    let has_no_part =
        |slow: &SlowFrame| slow.cost.ms > 0.0 && !slow.memory_had_a_part().contains(&true);
    let site = finding
        .site
        .as_ref()
        .filter(|_| !finding.spike.as_ref().is_some_and(has_no_part));
    if finding.memory == Memory::Heap {
        details.extend(site.into_iter().flat_map(whereabouts));
    } else {
        details.extend(makers(finding, report).map(|makers| format!("made by {makers}")));
        details.extend(finding.place.as_ref().map(|place| format!("at {place}")));
    }
    let also = finding.also.iter().map(|it| {
        let place = it
            .place
            .clone()
            .or_else(|| Some(it.site.as_ref()?.location()));
        let place = place
            .map(|place| format!(", at {place}"))
            .unwrap_or_default();
        format!("{} in {}{place}", size(it.bytes), name(it, report))
    });
    Item {
        figure,
        name: name(finding, report),
        details,
        is_the_games_own: finding.is_the_games_own || site.is_some_and(|it| it.is_the_games_own),
        is_minor: finding.is_minor(),
        fix: usual_fix(finding),
        also: also.collect(),
        history: finding.history.clone(),
        frame: finding.spike.as_ref().map(|slow| slow.frame),
        stack: site.and_then(|site| site.stack),
        callers: site
            .iter()
            .flat_map(|it| &it.callers)
            .map(ToString::to_string)
            .collect(),
    }
}

impl Report {
    /// One of its findings in words, as a terminal shows it.
    #[must_use]
    pub fn describe(&self, finding: &Finding) -> String {
        item(finding, self).to_string()
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  {}: {}", self.figure, Printable(&self.name))?;
        (self.details.iter()).try_for_each(|detail| writeln!(f, "      {}", Printable(detail)))
    }
}

/// The figure that ranks a finding, and the others.
fn figures(finding: &Finding, report: &Report) -> (String, Vec<String>) {
    let (per_frame, bytes) = (finding.per_frame, size(finding.bytes));
    let rate = size(per_frame.ceil() as u64);
    match (finding.kind, &finding.spike, &finding.cycle) {
        (_, Some(slow), _) => (
            format!("{:.1} ms", slow.ms),
            vec![format!("in frame {}, {}", slow.frame, cause(slow))],
        ),
        (FindingKind::Leak, _, Some(cycle)) => {
            let things = match cycle.count {
                0 => String::new(),
                1 if finding.memory == Memory::Gpu => " and one allocation".to_owned(),
                count if finding.memory == Memory::Gpu => format!(" and {count} allocations"),
                1 => format!(" and one {}", finding.name),
                count => format!(" and {count} {}", finding.name),
            };
            let (state, each) = (&cycle.state, size(cycle.bytes));
            let sentence = format!("each return to {state} holds {each}{things} more");
            (
                format!("+{each} a visit"),
                vec![sentence, format!("{bytes} so far")],
            )
        }
        (FindingKind::Leak, ..) => {
            let audit = report.audit.as_ref().map(|it| (it.frames, it.seconds));
            let (frames, seconds) = audit
                .or(report.census.as_ref().map(|it| (it.frames, it.seconds)))
                .unwrap_or_default();
            let per_second = size((per_frame * frames as f64 / seconds).round() as u64);
            let count = finding
                .count
                .filter(|&count| count > 0)
                .map(|count| format!(", in {count} of them"))
                .unwrap_or_default();
            (
                format!("+{rate} a frame"),
                vec![format!("{per_second} a second, {bytes} so far{count}")],
            )
        }
        (FindingKind::Kept, ..) => (
            format!("+{bytes}"),
            vec![format!("{rate} a frame while it grew")],
        ),
        (FindingKind::Spike | FindingKind::Churn, ..) => {
            let digits = usize::from(per_frame < 10.0);
            (
                format!("{per_frame:.digits$} calls a frame"),
                vec![format!("{bytes} a frame")],
            )
        }
    }
}

fn name(finding: &Finding, report: &Report) -> String {
    let name = &finding.name;
    match finding.memory {
        Memory::Heap => makers(finding, report).unwrap_or_else(|| name.clone()),
        Memory::Entities => format!("{name} entities"),
        Memory::Assets => format!("{name} assets"),
        Memory::Gpu => format!("{name}, on the GPU"),
        Memory::Process => "the process, beyond the heap and the GPU".to_owned(),
    }
}

/// The names of a finding's rows.
fn makers(finding: &Finding, report: &Report) -> Option<String> {
    let rows = &report.audit.as_ref()?.rows;
    let first = &rows[*finding.rows.first()?];
    Some(match finding.rows.len() {
        2..=LISTED if first.kind.is_system() => {
            let names: Vec<_> = finding.rows.iter().map(|&row| label(&rows[row])).collect();
            names.join(", ")
        }
        1 => label(first),
        all => format!("{} and {} more", label(first), all - 1),
    })
}

fn usual_fix(finding: &Finding) -> &'static str {
    let had_a_part = finding
        .spike
        .as_ref()
        .map(|slow| slow.memory_had_a_part().contains(&true));
    let is_the_games =
        finding.is_the_games_own || finding.site.as_ref().is_some_and(|it| it.is_the_games_own);
    match (finding.kind, finding.memory) {
        (FindingKind::Spike, _) if had_a_part == Some(true) => {
            "Spread the work over several frames, or keep its memory from one time to the next."
        }
        (FindingKind::Spike, _) => {
            "Memory was not the cause. A profiler such as Tracy shows where the time went."
        }
        (FindingKind::Churn, _) => {
            "Allocate it in the frame's arena, or keep one buffer and refill it."
        }
        (_, Memory::Process) => {
            "This is memory that a C library or a driver holds, or a large buffer that is only now being \
             filled. A native profiler such as heaptrack sees the first two."
        }
        (FindingKind::Kept, _) => {
            "Check that it has a limit, and that it is freed when it is no longer needed."
        }
        (_, Memory::Entities) => {
            "Despawn them when their work is done, or when the state that they belong to ends."
        }
        (_, Memory::Assets) => {
            "An asset lives while any handle to it does. Drop the handles, or make the asset once and share it."
        }
        (_, Memory::Gpu) => "Drop the buffer or texture, or make it once and write to it.",
        (_, Memory::Heap) if finding.name == crate::Census::LOST_IDS => {
            "The engine is not reusing them. Bevy 0.20 loses each id that `DespawnOnExit` or `despawn_all` \
             ends, at about 30 bytes each. `despawn` gives it back."
        }
        (_, Memory::Heap) if finding.rows.is_empty() => {
            "Run the audit with call sites, to see whose it is."
        }
        (_, Memory::Heap) if is_the_games => {
            "Free it once it has been used, or give the collection a limit."
        }
        (_, Memory::Heap) => {
            "This is not your code. Look for what your game keeps giving it, or report it to its authors."
        }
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
        let notable = self.items.iter().filter(|item| !item.is_minor);
        (notable.clone().take(LISTED)).try_for_each(|item| write!(f, "{item}"))?;
        let notable = notable.count();
        if notable > LISTED {
            writeln!(f, "  and {} more", notable - LISTED)?;
        }
        match self.items.len() - notable {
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
            let items = self.rows.iter().map(|it| {
                let mut details = vec![format!("{} live", size(it.row.live_bytes))];
                details.extend(it.site.into_iter().flat_map(whereabouts));
                Item {
                    figure: format!("+{}", size(it.bytes)),
                    name: label(it.row),
                    details,
                    ..Item::default()
                }
            });
            let section = Section {
                title: "Grew",
                meaning: "holds more than before",
                items: items.collect(),
            };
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
        // An inlined function's generic arguments can fill a screen.
        let is_bare_and_long = |it: &(&str, &str)| !it.0.is_empty() && it.1.len() > 80;
        let name = self.function.split_once('<').filter(is_bare_and_long);
        write!(f, "{}", Printable(name.map_or(&*self.function, |it| it.0)))?;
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
