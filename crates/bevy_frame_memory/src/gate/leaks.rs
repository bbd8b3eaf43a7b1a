//! The check of `with_no_leaks`.

use frame_telemetry::{Census, CodeLocation, Finding, FindingKind, Printable, Report};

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
    report: &Report,
    allowed: &[String],
    failure: &mut Failure,
) -> Result<(), GateError> {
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
    possible.retain_mut(|leak| !is_bevys_own(leak));
    let is_allowed = |leak: &&Finding| is_covered(report, leak, allowed);
    let is_used = |name: &&String| {
        leaks
            .iter()
            .chain(&possible)
            .any(|leak| names(report, leak).contains(*name))
    };
    for name in allowed.iter().filter(|name| !is_used(name)) {
        say(&format!(
            "The allowed leak `{}` matches nothing, so it can be removed.",
            Printable(name)
        ));
    }

    for (index, leak) in leaks.iter().filter(|leak| !is_allowed(leak)).enumerate() {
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
        failure.details += &report.describe(leak);
    }
    let doubts: String = possible
        .iter()
        .filter(|leak| !is_allowed(leak))
        .map(|leak| report.describe(leak))
        .collect();
    match doubts.is_empty() || !failure.overruns.is_empty() {
        true => Ok(()),
        false => Err(GateError::Inconclusive(format!(
            "these were still growing, and it takes 600 frames to tell a small leak from a list that is \
             filling. Measure that many, or warm up for longer:\n{doubts}"
        ))),
    }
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
    let has_every_row =
        rows().all(|row| is_allowed(&row.name) || row.names().chain(row.modules()).any(is_allowed));
    !leak.rows.is_empty() && has_every_row || own_names(leak).any(is_allowed)
}

/// What a leak is, and the function that it is in, by its whole path and by its last segments.
fn own_names(leak: &Finding) -> impl Iterator<Item = &str> {
    let thing = (leak.memory != frame_telemetry::Memory::Heap || leak.rows.is_empty())
        .then_some(&*leak.name);
    let function = leak
        .place
        .as_ref()
        .filter(|_| leak.rows.len() <= 1)
        .map(|CodeLocation { function, .. }| &**function);
    let tails = function
        .into_iter()
        .flat_map(|path| path.match_indices("::").map(|(at, _)| &path[at + 2..]));
    thing.into_iter().chain(function).chain(tails)
}

fn names(report: &Report, leak: &Finding) -> Vec<String> {
    let rows = report
        .audit
        .iter()
        .flat_map(|audit| leak.rows.iter().map(|&row| &audit.rows[row]));
    let of_rows = rows.flat_map(|row| row.names().chain(row.modules()).chain([&*row.name]));
    of_rows.chain(own_names(leak)).map(str::to_owned).collect()
}
