//! The instruction ratios reached so far, which the check holds later changes to.

use std::collections::BTreeMap;

use crate::{Result, Table};

/// A ratio may be this much over its limit: far less than one instruction in any allocation, and
/// enough for another C library's `memcpy`.
const TOLERANCE: f64 = 0.01;

/// The value of each gated comparison, by name. Lower is better.
pub(crate) type Limits = BTreeMap<String, f64>;

/// An error if one is above its comparison's ceiling.
pub(crate) fn reached(tables: &[Table]) -> Result<Limits> {
    let mut limits = Limits::new();
    for table in tables {
        for (row, comparison, value) in table.outcomes().filter(|outcome| outcome.1.gated) {
            let name = format!("{} / {} / {}", table.title, row.name, comparison.name());
            if let Some(ceiling) = comparison.ceiling.filter(|&ceiling| value > ceiling) {
                return Err(format!("{name}: {value:.3} is above its ceiling of {ceiling}").into());
            }
            limits.insert(name, (value * 1000.0).round() / 1000.0);
        }
    }
    Ok(limits)
}

pub(crate) fn to_json(limits: &Limits) -> Result<String> {
    Ok(serde_json::to_string_pretty(limits)? + "\n")
}

/// What is wrong. A limit with no measurement counts, so that a renamed row cannot go unchecked.
pub(crate) fn failures(reached: &Limits, limits: &Limits) -> Vec<String> {
    let worse = reached
        .iter()
        .filter_map(|(name, &value)| match limits.get(name) {
            None => Some(format!("{name}: {value} has no limit")),
            Some(limit) if value < limit / 2.0 => Some(format!(
                "{name}: {value} is under half its limit of {limit}. Check that it still does the work"
            )),
            Some(limit) if value <= limit + limit.abs() * TOLERANCE => None,
            Some(limit) => Some(format!(
                "{name}: {value} is worse than its limit of {limit}"
            )),
        });
    let unmeasured = limits.keys().filter(|name| !reached.contains_key(*name));
    worse
        .chain(unmeasured.map(|name| format!("{name}: has a limit, but was not measured")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Comparison, Metric, Row};

    fn reached_with(ours: f64) -> Limits {
        try_with(ours).unwrap()
    }

    fn try_with(ours: f64) -> Result<Limits> {
        reached(&[Table {
            title: "table",
            operation: "call",
            metrics: &[Metric::Instructions],
            rows: vec![Row::counted(&[("ours", ours), ("peer", 50.0)])],
            comparisons: vec![
                Comparison::ratio(Metric::Instructions, "peer", &["peer"])
                    .at_most(2.0)
                    .gated(),
            ],
        }])
    }

    #[test]
    fn one_more_instruction_in_fifty_fails() {
        let limits = reached_with(50.0);
        assert!(failures(&reached_with(49.0), &limits).is_empty());
        assert!(failures(&reached_with(50.2), &limits).is_empty());
        assert_eq!(
            failures(&reached_with(51.0), &limits),
            ["table / row / Instructions against peer: 1.02 is worse than its limit of 1"]
        );
    }

    #[test]
    fn a_benchmark_that_stops_doing_its_work_fails() {
        assert_eq!(failures(&reached_with(10.0), &reached_with(50.0)).len(), 1);
    }

    #[test]
    fn no_limit_is_recorded_above_the_ceiling() {
        assert!(try_with(100.0).is_ok());
        assert!(try_with(101.0).is_err());
    }

    #[test]
    fn a_missing_limit_or_measurement_fails() {
        assert_eq!(failures(&reached_with(50.0), &Limits::new()).len(), 1);
        assert_eq!(failures(&Limits::new(), &reached_with(50.0)).len(), 1);
    }
}
