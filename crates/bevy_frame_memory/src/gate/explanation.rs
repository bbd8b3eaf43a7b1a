//! The text of a failure, which names the systems and lines behind it.

use std::{cmp::Reverse, collections::BTreeMap, fmt::Write};

use frame_telemetry::{Printable, Stack};

use super::{
    error::GateError,
    overrun::{Overrun, UPDATE_BASELINE},
};

const LISTED_NAMES: usize = 12;
const LISTED_SITES: usize = 3;

/// What has been found wrong so far.
#[derive(Default)]
pub(super) struct Failure {
    pub(super) overruns: Vec<Overrun>,
    /// Paragraphs, each ending in a line break.
    pub(super) details: String,
}

/// Who is behind one kind of overrun: for each name, its figure at each site.
#[derive(Default)]
pub(super) struct Culprits(BTreeMap<String, BTreeMap<String, u64>>);

impl Culprits {
    /// A place that is added twice, as for two budgets that cover it, counts once.
    pub(super) fn add(&mut self, name: &str, places: impl IntoIterator<Item = (String, u64)>) {
        let mut sums = BTreeMap::<_, u64>::new();
        for (place, figure) in places.into_iter().filter(|it| it.1 > 0) {
            *sums.entry(place).or_default() += figure;
        }
        if !sums.is_empty() {
            self.0.entry(name.to_owned()).or_default().extend(sums);
        }
    }

    /// Adds stacks, each under the name that it is given.
    pub(super) fn add_stacks<'a>(
        &mut self,
        stacks: impl Iterator<Item = (&'a str, &'a Stack)>,
        figure: fn(&Stack) -> u64,
    ) {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (name, stack) in stacks {
            by_name
                .entry(name)
                .or_default()
                .push((stack.site.to_string(), figure(stack)));
        }
        by_name
            .into_iter()
            .for_each(|(name, places)| self.add(name, places));
    }
}

impl Failure {
    pub(super) fn explain(&mut self, heading: &str, unit: &str, Culprits(culprits): Culprits) {
        let mut culprits: Vec<_> = culprits
            .iter()
            .map(|(name, places)| (places.values().sum::<u64>(), name, places))
            .collect();
        culprits.sort_by_key(|it| Reverse(it.0));
        let text = &mut self.details;
        if !culprits.is_empty() {
            let _ = writeln!(text, "{heading}");
        }
        for (total, name, places) in culprits.iter().take(LISTED_NAMES) {
            let _ = writeln!(text, "  {}: {total}{unit}", Printable(name));
            let mut places: Vec<_> = places.iter().filter(|it| it.0 != "at unknown").collect();
            places.sort_by_key(|it| Reverse(it.1));
            for (place, figure) in places.into_iter().take(LISTED_SITES) {
                let _ = writeln!(text, "    {figure}{unit} {}", Printable(place));
            }
        }
        if culprits.len() > LISTED_NAMES {
            let _ = writeln!(text, "  and {} more", culprits.len() - LISTED_NAMES);
        }
    }

    /// Lists the largest holders of some kind.
    pub(super) fn list_holders(
        &mut self,
        heading: &str,
        holders: impl Iterator<Item = (u64, String)>,
    ) {
        let mut holders: Vec<_> = holders.filter(|it| it.0 > 0).collect();
        holders.sort_by_key(|it| Reverse(it.0));
        let _ = writeln!(self.details, "{heading}");
        for (bytes, name) in holders.iter().take(LISTED_NAMES / 2) {
            let _ = writeln!(self.details, "  {}: {bytes} bytes", Printable(name));
        }
    }

    pub(super) fn into_result(self, frames: u64) -> Result<(), GateError> {
        let Self { overruns, details } = self;
        if overruns.is_empty() {
            return Ok(());
        }
        let mut explanation = format!("the gate failed in {frames} measured frames\n");
        overruns
            .iter()
            .for_each(|overrun| _ = writeln!(explanation, "  {overrun}"));
        explanation += &details;
        if overruns.iter().any(|it| it.kind.is_from_baseline()) {
            let _ = writeln!(
                explanation,
                "To accept this in the baseline, run with {UPDATE_BASELINE}=1."
            );
        }
        explanation += "The counter is process-wide, so this test must be alone in its process.";
        Err(GateError::OverBudget {
            overruns,
            explanation,
        })
    }
}
