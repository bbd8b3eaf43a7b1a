//! Ours beside the best of some rivals.

use crate::Row;
use crate::statistics::{geometric_mean, interval};

/// What is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metric {
    /// Instructions executed, by callgrind.
    Instructions,
    /// Wall time.
    Nanoseconds,
}

#[derive(Clone, Copy, Debug)]
enum Form {
    Ratio,
    Speedup,
    Extra,
}

/// Sets a row's first contender beside the best of its `rivals`.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    metric: Metric,
    form: Form,
    label: &'static str,
    rivals: &'static [&'static str],
    pub(crate) ceiling: Option<f64>,
    pub(crate) gated: bool,
}

impl Comparison {
    /// Our cost divided by the rival's.
    pub fn ratio(metric: Metric, label: &'static str, rivals: &'static [&'static str]) -> Self {
        Self {
            metric,
            form: Form::Ratio,
            label,
            rivals,
            ceiling: None,
            gated: false,
        }
    }

    /// The rival's time divided by ours.
    pub fn speedup(label: &'static str, rivals: &'static [&'static str]) -> Self {
        Self {
            form: Form::Speedup,
            ..Self::ratio(Metric::Nanoseconds, label, rivals)
        }
    }

    /// Our instructions less the rival's.
    pub fn extra(label: &'static str, rivals: &'static [&'static str]) -> Self {
        Self {
            form: Form::Extra,
            ..Self::ratio(Metric::Instructions, label, rivals)
        }
    }

    /// Refuses to record a limit above `ceiling`, so that small losses cannot add up past it.
    #[must_use]
    pub fn at_most(mut self, ceiling: f64) -> Self {
        self.ceiling = Some(ceiling);
        self
    }

    /// Makes the check hold this to its recorded limit. Only for counts that are the same on every
    /// machine, so not for a rival whose cost is the C library's or the C compiler's.
    #[must_use]
    pub fn gated(mut self) -> Self {
        assert_eq!(self.metric, Metric::Instructions, "the check times nothing");
        self.gated = true;
        self
    }

    pub(crate) fn involves(&self, contender: &str) -> bool {
        self.rivals.contains(&contender)
    }

    /// `None` if the row has no figure for us, or none above 0 for any of the rivals.
    pub(crate) fn value(&self, row: &Row) -> Option<f64> {
        Some(geometric_mean(&self.samples(row)?))
    }

    /// Each of our samples beside the one that the rival who is best overall took with it.
    fn samples(&self, row: &Row) -> Option<Vec<f64>> {
        let of = |contender| row.samples.get(&(self.metric, contender));
        let best = (self.rivals.iter().copied().filter_map(of))
            .min_by(|a, b| geometric_mean(a).total_cmp(&geometric_mean(b)))?;
        // Work that rounds to no instructions has no ratio worth the name.
        if self.metric == Metric::Instructions && geometric_mean(best) < 0.05 {
            return None;
        }
        let pairs = of(row.contenders.first()?.0)?.iter().zip(best);
        let compared = pairs.map(|(ours, best)| match self.form {
            Form::Ratio => ours / best,
            Form::Speedup => best / ours,
            Form::Extra => ours - best,
        });
        Some(compared.collect())
    }

    pub(crate) fn name(&self) -> String {
        let what = match (self.form, self.metric) {
            (Form::Ratio, Metric::Instructions) => "Instructions against",
            (Form::Ratio, Metric::Nanoseconds) => "Time against",
            (Form::Speedup, _) => "Speed-up over",
            (Form::Extra, _) => "Instructions added to",
        };
        format!("{what} {}", self.label)
    }

    /// The value, and a time's interval.
    pub(crate) fn shown(&self, row: &Row) -> Option<String> {
        let value = self.value(row)?;
        Some(match (self.form, interval(&self.samples(row)?)) {
            (Form::Extra, _) => format!("{value:.1}"),
            (_, None) => format!("{value:.2}×"),
            (_, Some((low, high))) => format!("{value:.2}× ({low:.2} to {high:.2})"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ours_is_set_beside_the_best_of_the_named_rivals() {
        let row = Row::counted(&[
            ("ours", 12.0),
            ("slow", 24.0),
            ("fast", 8.0),
            ("other", 1.0),
            ("idle", 0.002),
        ]);
        let ratio = |rivals| Comparison::ratio(Metric::Instructions, "", rivals).value(&row);
        assert_eq!(ratio(&["slow", "fast"]), Some(1.5));
        assert_eq!([ratio(&["absent"]), ratio(&["idle"])], [None; 2]);
        assert_eq!(Comparison::extra("", &["fast"]).value(&row), Some(4.0));
    }

    #[test]
    fn a_slow_spell_that_both_met_does_not_widen_the_interval() {
        let mut row = Row::counted(&[("ours", 1.0)]);
        for (contender, times) in [("ours", [1.0, 3.0]), ("peer", [2.0, 6.0])] {
            let times = times.repeat(crate::statistics::SAMPLES / 2);
            row.samples.insert((Metric::Nanoseconds, contender), times);
        }
        let ratio = Comparison::ratio(Metric::Nanoseconds, "", &["peer"]);
        assert_eq!(ratio.shown(&row).unwrap(), "0.50× (0.50 to 0.50)");
    }
}
