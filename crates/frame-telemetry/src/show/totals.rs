//! How much the game holds and where, in words.

use super::{audit, text::size};
use crate::report::{Memory, Report};

/// A few sentences, or `None` if nothing was measured.
pub(super) fn sentences(report: &Report) -> Option<String> {
    let census = report.census.as_ref();
    let heap = report
        .heap_bytes()
        .map(|bytes| format!("{} on the heap", size(bytes)));
    let gpu = census.and_then(|census| {
        let about = if census.gpu_is_estimated {
            "about "
        } else {
            ""
        };
        Some(format!("{about}{} on the GPU", size(census.gpu_bytes?)))
    });
    let parts: Vec<_> = heap.into_iter().chain(gpu).collect();
    let mut text = Vec::from_iter(
        (!parts.is_empty()).then(|| format!("The game holds {}.", parts.join(" and "))),
    );

    let things =
        [(Memory::Entities, "entities"), (Memory::Assets, "assets")].map(|(memory, what)| {
            let groups = census?.groups.iter().filter(|group| group.memory == memory);
            let (count, bytes) = groups.fold((0_u64, 0_u64), |(count, bytes), it| {
                let own = it.heap_bytes.saturating_add(it.gpu_bytes);
                (count.saturating_add(it.count), bytes.saturating_add(own))
            });
            (count > 1).then(|| format!("{count} {what} take {}", size(bytes)))
        });
    let things: Vec<_> = things.into_iter().flatten().collect();
    if !things.is_empty() {
        let start = if parts.is_empty() {
            "Its"
        } else {
            "Of that, its"
        };
        text.push(format!("{start} {}.", things.join(", and its ")));
    }
    if let Some((process, own)) = census.and_then(|it| Some((it.process_bytes?, it.own_bytes))) {
        let (process, own) = (size(process), size(own));
        text.push(format!(
            "The whole process has {process} in memory, of which this report takes up to {own}."
        ));
    }
    (!text.is_empty()).then(|| text.join(" "))
}

/// What was not measured, or only in part.
pub(super) fn warnings(report: &Report) -> impl Iterator<Item = &str> {
    let census = report.census.iter();
    let estimate = census.clone().filter(|census| census.gpu_is_estimated).map(
        |_| "The GPU's figure is the sum of the assets', since this graphics API gives no total.",
    );
    let no_process = census
        .clone()
        .filter(|it| it.process_bytes.is_none() && report.frames > 0);
    let no_process =
        no_process.map(|_| "This platform does not say how much memory the process holds.");
    let of_the_audit = report
        .audit
        .iter()
        .flat_map(audit::warnings)
        .map(|it| -> &str { it });
    of_the_audit
        .chain(census.flat_map(|census| &census.notes).map(String::as_str))
        .chain(estimate)
        .chain(no_process)
}
