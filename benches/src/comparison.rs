//! Ours beside the best of some rivals, and the target for that.

use crate::Row;

/// What is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metric {
    /// Instructions executed, by callgrind.
    Instructions,
    /// Wall time, by criterion.
    Nanoseconds,
}

#[derive(Clone, Copy, Debug)]
enum Form {
    Ratio,
    Speedup,
    Extra,
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Below(f64),
    AtMost(f64),
    AtLeast(f64),
}

/// Sets a row's first contender beside the best of its `rivals`.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    metric: Metric,
    form: Form,
    label: &'static str,
    rivals: &'static [&'static str],
    target: Option<Target>,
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
            target: None,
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

    /// Sets the target to less than `bound`.
    #[must_use]
    pub fn below(mut self, bound: f64) -> Self {
        self.target = Some(Target::Below(bound));
        self
    }

    /// Sets the target to `bound` or less.
    #[must_use]
    pub fn at_most(mut self, bound: f64) -> Self {
        self.target = Some(Target::AtMost(bound));
        self
    }

    /// Sets the target to `bound` or more.
    #[must_use]
    pub fn at_least(mut self, bound: f64) -> Self {
        self.target = Some(Target::AtLeast(bound));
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

    /// `None` if the row has no figure for us, or none for any of the rivals.
    pub(crate) fn value(&self, row: &Row) -> Option<f64> {
        let ours = row.figure(self.metric, row.contenders.first()?.0)?;
        let rivals = self.rivals.iter();
        let best = rivals
            .filter_map(|rival| row.figure(self.metric, rival))
            .reduce(f64::min)?;
        Some(match self.form {
            Form::Ratio => ours / best,
            Form::Speedup => best / ours,
            Form::Extra => ours - best,
        })
    }

    /// `None` if there is no target.
    pub(crate) fn is_met(&self, value: f64) -> Option<bool> {
        Some(match self.target? {
            Target::Below(bound) => value < bound,
            Target::AtMost(bound) => value <= bound,
            Target::AtLeast(bound) => value >= bound,
        })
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

    /// The name and the target.
    pub(crate) fn heading(&self) -> String {
        let (words, bound) = match self.target {
            None => return self.name(),
            Some(Target::Below(bound)) => ("below", bound),
            Some(Target::AtMost(bound)) => ("at most", bound),
            Some(Target::AtLeast(bound)) => ("at least", bound),
        };
        format!("{} ({words} {bound}{})", self.name(), self.unit())
    }

    pub(crate) fn shown(&self, value: f64) -> String {
        format!("{value:.2}{}", self.unit())
    }

    fn unit(&self) -> &'static str {
        match self.form {
            Form::Ratio | Form::Speedup => "×",
            Form::Extra => "",
        }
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
        ]);
        let ratio = |rivals| Comparison::ratio(Metric::Instructions, "", rivals).value(&row);
        assert_eq!(ratio(&["slow", "fast"]), Some(1.5));
        assert_eq!(ratio(&["absent"]), None);
        assert_eq!(Comparison::extra("", &["fast"]).value(&row), Some(4.0));
    }

    #[test]
    fn a_tie_is_not_below_the_target() {
        let ratio = Comparison::ratio(Metric::Instructions, "", &[]);
        assert_eq!(ratio.is_met(1.0), None);
        assert_eq!(ratio.below(1.0).is_met(1.0), Some(false));
        assert_eq!(ratio.at_most(1.0).is_met(1.0), Some(true));
        assert_eq!(ratio.at_least(4.0).is_met(3.9), Some(false));
    }
}
