//! The check of `with_no_leaks`.

use frame_telemetry::{Census, CodeLocation, Finding, FindingKind, Memory, Printable, Report, Row};

use super::{
    error::{GateError, say},
    explanation::Failure,
    overrun::{BudgetKind, Limit},
};

/// A run must have this many frames for any leak to show.
pub(super) const LEAST_FRAMES: u64 = 32;

/// Adds each leak that is not allowed to `failure`. It is an error if there is none, but something
/// was still growing in a run too short to tell.
pub(super) fn check(
    mut report: Report,
    allowed: &[String],
    failure: &mut Failure,
) -> Result<(), GateError> {
    // The gate runs as fast as it can, so rates are given for 60 frames a second.
    (report.audit.iter_mut()).for_each(|audit| audit.seconds = audit.frames as f64 / 60.0);
    let report = &report;
    let mut leaks = report.findings();
    leaks.retain(|finding| finding.kind == FindingKind::Leak);
    let mut possible = report.possible_leaks();
    // Every game that uses `DespawnOnExit` has this one, and no change to its own systems would help.
    let is_bevys_own = |leak: &mut Finding| leak.name == Census::LOST_IDS;
    for leak in leaks.extract_if(.., is_bevys_own) {
        say(&format!(
            "This leak is Bevy's, so it does not count:\n{}",
            report.describe(&leak).trim_end()
        ));
    }
    // Bevy's queues and pools find their size at moments that depend on how threads interleave.
    possible.retain(|leak| {
        let is_the_games =
            leak.is_the_games_own || leak.site.as_ref().is_some_and(|it| it.is_the_games_own);
        is_the_games || matches!(leak.memory, Memory::Entities | Memory::Assets)
    });
    let is_allowed = |leak: &&Finding| is_covered(report, leak, allowed);
    let is_used = |name: &&String| {
        leaks
            .iter()
            .chain(&possible)
            .any(|leak| names(report, leak).contains(*name))
    };
    for name in allowed.iter().filter(|name| !is_used(name)) {
        say(&format!(
            "The allowed leak `{}` matches nothing. Remove it, or name a system, module, function, component or asset type.",
            Printable(name)
        ));
    }

    let failing = leaks.iter().filter(|leak| !is_allowed(leak));
    for (index, leak) in failing
        .map(|leak| without_allowed_rows(report, leak, allowed))
        .enumerate()
    {
        let (kind, name) = (BudgetKind::Leak, Some(leak.name.clone()));
        failure.overruns.extend(
            Limit {
                kind,
                name,
                budget: 0,
            }
            .exceeded_by(&[leak.bytes.max(1)]),
        );
        failure.details += if index == 0 {
            "The leaks, each of which `with_allowed_leak` can excuse:\n"
        } else {
            ""
        };
        failure.details += &report.describe(&leak);
    }
    let doubts: String = possible
        .iter()
        .filter(|leak| !is_allowed(leak))
        .map(|leak| report.describe(leak))
        .collect();
    match doubts.is_empty() || !failure.overruns.is_empty() {
        true => Ok(()),
        false => Err(GateError::Inconclusive(format!(
            "these were still growing, but too little or too seldom to tell a leak from something that is \
             filling. Measure at least 600 frames and ten cycles of play, or allow what you know to be \
             bounded:\n{doubts}"
        ))),
    }
}

fn is_row_allowed(row: &Row, allowed: &[String]) -> bool {
    let mut names = row.names().chain(row.modules()).chain([&*row.name]);
    names.any(|name| allowed.iter().any(|it| it == name))
}

/// The leak without its allowed systems. Its line is its first system's, so that goes with it.
fn without_allowed_rows(report: &Report, leak: &Finding, allowed: &[String]) -> Finding {
    let (mut rest, rows) = (
        leak.clone(),
        report.audit.as_ref().map_or(&[][..], |it| &it.rows),
    );
    rest.rows
        .retain(|&row| !is_row_allowed(&rows[row], allowed));
    if rest.rows.first() != leak.rows.first() {
        (rest.place, rest.site) = (None, None);
    }
    rest
}

/// A system's name excuses a leak only if every other system in that leak is excused too.
fn is_covered(report: &Report, leak: &Finding, allowed: &[String]) -> bool {
    let is_allowed = |name: &str| allowed.iter().any(|it| it == name);
    let rows = || {
        report
            .audit
            .iter()
            .flat_map(|audit| leak.rows.iter().map(|&row| &audit.rows[row]))
    };
    let has_every_row = rows().all(|row| is_row_allowed(row, allowed));
    !leak.rows.is_empty() && has_every_row || own_names(report, leak).any(is_allowed)
}

/// What a leak is, and the function that it is in: by its path, its last segments and its modules.
fn own_names<'a>(report: &Report, leak: &'a Finding) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_a_system = |&row: &usize| {
        report
            .audit
            .as_ref()
            .is_some_and(|it| it.rows[row].kind.is_system())
    };
    let thing = (leak.memory != Memory::Heap || leak.rows.is_empty()).then_some(&*leak.name);
    let function = leak
        .place
        .as_ref()
        .filter(|_| leak.rows.len() <= 1 || !leak.rows.iter().any(is_a_system))
        .map(|CodeLocation { function, .. }| function.trim_end_matches("::{{closure}}"))
        .map(|function| {
            function
                .split_once("::{closure#")
                .map_or(function, |it| it.0)
        });
    // An inlined task has no path, but its callers have that among their generic arguments.
    let callers = leak.site.iter().flat_map(|site| &site.callers);
    let mut paths = callers.flat_map(|it| it.function.split(['<', '>', ',', ' ']));
    let function = function.and_then(|function| match function.starts_with("{async_block") {
        true => paths.find_map(|path| Some(path.split_once("::{async_block_env")?.0)),
        false => Some(function),
    });
    let tails = function
        .into_iter()
        .flat_map(|path| path.match_indices("::").map(|(at, _)| &path[at + 2..]));
    let modules = function
        .into_iter()
        .flat_map(|path| path.match_indices("::").map(|(at, _)| &path[..at]));
    thing
        .into_iter()
        .chain(function)
        .chain(tails)
        .chain(modules)
}

fn names(report: &Report, leak: &Finding) -> Vec<String> {
    let rows = report
        .audit
        .iter()
        .flat_map(|audit| leak.rows.iter().map(|&row| &audit.rows[row]));
    let of_rows = rows.flat_map(|row| row.names().chain(row.modules()).chain([&*row.name]));
    of_rows
        .chain(own_names(report, leak))
        .map(str::to_owned)
        .collect()
}
