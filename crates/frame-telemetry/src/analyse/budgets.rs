//! What several rows cost together, with nothing counted twice.

use std::collections::BTreeSet;

use crate::report::Audit;

impl Audit {
    /// The allocations in the last frame of the systems and observers with these indices.
    ///
    /// An observer's are already in the row that triggered it, so they are added only if that row is
    /// not among `indices`.
    #[must_use]
    pub fn last_frame_of(&self, indices: &BTreeSet<usize>) -> u64 {
        let rows = indices.iter().filter_map(|&index| self.rows.get(index));
        let has_observers = rows.clone().any(|row| row.is_nested);
        let triggers = (self.triggers.iter().take_while(|_| has_observers))
            .filter(|it| indices.contains(&it.observer) && !indices.contains(&it.row));
        let outer = rows.filter(|row| !row.is_nested).map(|row| row.last_frame);
        outer.chain(triggers.map(|it| it.last_frame)).sum()
    }
}
