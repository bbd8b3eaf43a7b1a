//! What several rows cost together, with nothing counted twice.

use std::collections::BTreeSet;

use crate::report::{Audit, Row, Trigger};

impl Audit {
    /// The allocations in the last frame of the systems and observers with these indices.
    #[must_use]
    pub fn last_frame_of(&self, rows: &BTreeSet<usize>) -> u64 {
        self.sum(rows, |row| row.last_frame, |trigger| trigger.last_frame)
    }

    /// The net change in the live bytes of the systems and observers with these indices.
    #[must_use]
    pub fn growth_of(&self, rows: &BTreeSet<usize>) -> i64 {
        self.sum(rows, |row| row.growth_bytes, |trigger| trigger.growth_bytes)
    }

    /// An observer's figures are already in the row that triggered it, so they are added only if
    /// that row is not among `indices`.
    fn sum<T: std::iter::Sum>(
        &self,
        indices: &BTreeSet<usize>,
        of_row: fn(&Row) -> T,
        of_trigger: fn(&Trigger) -> T,
    ) -> T {
        let rows = indices.iter().filter_map(|&index| self.rows.get(index));
        let has_observers = rows.clone().any(|row| row.is_nested);
        let triggers = (self.triggers.iter().take_while(|_| has_observers))
            .filter(|it| indices.contains(&it.observer) && !indices.contains(&it.row));
        let outer = rows.filter(|row| !row.is_nested);
        outer.map(of_row).chain(triggers.map(of_trigger)).sum()
    }
}
