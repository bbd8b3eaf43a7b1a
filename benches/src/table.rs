//! What is measured: tables of rows, each with one piece of work for several contenders.

use std::collections::HashMap;
use std::fmt;

use crate::statistics::geometric_mean;
use crate::{Comparison, Meter, Metric};

pub(crate) type Work = Box<dyn Fn(Meter)>;

/// Rows that have the same contenders and comparisons.
#[derive(Debug)]
pub struct Table {
    /// Its heading.
    pub title: &'static str,
    /// What one operation is, to follow "Instructions per".
    pub operation: &'static str,
    /// What is measured.
    pub metrics: &'static [Metric],
    /// The kinds of work.
    pub rows: Vec<Row>,
    /// How each row's first contender is set beside the others.
    pub comparisons: Vec<Comparison>,
}

impl Table {
    /// Every comparison that a row has the figures for, with its value.
    pub(crate) fn outcomes(&self) -> impl Iterator<Item = (&Row, &Comparison, f64)> {
        self.rows.iter().flat_map(|row| {
            self.comparisons
                .iter()
                .filter_map(move |comparison| Some((row, comparison, comparison.value(row)?)))
        })
    }
}

/// One kind of work, and each contender's way to do it. The first contender is ours.
pub struct Row {
    pub(crate) name: String,
    pub(crate) operations: usize,
    pub(crate) contenders: Vec<(&'static str, Work)>,
    /// The cost of one operation, once measured: one count, or a time for each placement.
    pub(crate) samples: HashMap<(Metric, &'static str), Vec<f64>>,
}

impl Row {
    /// A row whose work does this many `operations` each time it runs.
    pub fn new(name: impl Into<String>, operations: usize) -> Self {
        Self {
            name: name.into(),
            operations,
            contenders: Vec::new(),
            samples: HashMap::new(),
        }
    }

    /// Adds a contender. `work` sets itself up, then hands the part to measure to the [`Meter`].
    #[must_use]
    pub fn with(mut self, contender: &'static str, work: impl Fn(Meter) + 'static) -> Self {
        self.contenders.push((contender, Box::new(work)));
        self
    }

    pub(crate) fn figure(&self, metric: Metric, contender: &'static str) -> Option<f64> {
        Some(geometric_mean(self.samples.get(&(metric, contender))?))
    }

    /// A row with these instruction counts.
    #[cfg(test)]
    pub(crate) fn counted(counts: &[(&'static str, f64)]) -> Self {
        counts
            .iter()
            .fold(Self::new("row", 1), |mut row, &(contender, count)| {
                row.samples
                    .insert((Metric::Instructions, contender), vec![count]);
                row.with(contender, drop)
            })
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Row")
            .field("name", &self.name)
            .field("samples", &self.samples)
            .finish_non_exhaustive()
    }
}
