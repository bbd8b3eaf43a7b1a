//! Tells a leak by comparing like moments: the end of each visit to one state.

use crate::report::{Census, Visit};

/// What each return to a state holds more than the one before, from [`Finding::cycle`](crate::Finding::cycle).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cycle {
    /// The state's name.
    pub state: String,
    /// The bytes that a typical return adds.
    pub bytes: u64,
    /// How many entities, assets or GPU allocations it adds, or 0 for the heap.
    pub count: u64,
}

/// Fewer rises than this could be chance.
const LEAST_RISES: usize = 3;

/// A figure that rose from each visit to the next, up to the last.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rises {
    pub(super) state: usize,
    pub(super) typical: u64,
    pub(super) total: u64,
    pub(super) frames: u64,
}

/// One figure's values, as a `History` has them.
#[derive(Clone, Copy)]
pub(super) struct Course<'a> {
    pub(super) samples: &'a [u64],
    pub(super) visits: &'a [u64],
    pub(super) now: u64,
}

impl<'a> From<&'a crate::report::History> for Course<'a> {
    fn from(history: &'a crate::report::History) -> Self {
        Self {
            samples: &history.samples,
            visits: &history.visits,
            now: history.now,
        }
    }
}

impl Course<'_> {
    /// Each visit to a state, oldest first, with the value at its end.
    fn at(&self, census: &Census, state: usize) -> Vec<(Visit, u64)> {
        let visits = census.visits.iter().copied().enumerate();
        let value = |index, visit: Visit| match visit.end {
            Some(_) => self.visits.get(index).copied().unwrap_or(0),
            None => self.now,
        };
        let visits = visits.filter(|(_, visit)| visit.state == state);
        let mut values: Vec<_> = visits
            .map(|(index, visit)| (visit, value(index, visit)))
            .collect();
        values.sort_by_key(|(visit, _)| visit.first_frame);
        values
    }

    /// What a typical return to `state` adds, of late.
    pub(super) fn typical_rise(&self, census: &Census, state: usize) -> u64 {
        median(&last_rises(&self.at(census, state)))
    }

    /// How the figure rose from visit to visit, if it did. It is compared in a state where it is low,
    /// such as a menu, since a level's own data varies.
    pub(super) fn rises(&self, census: &Census) -> Option<Rises> {
        let mut states: Vec<_> = census.visits.iter().map(|visit| visit.state).collect();
        states.sort_unstable();
        states.dedup();
        let values = states.into_iter().map(|state| self.at(census, state));
        let values: Vec<_> = values.filter(|it| it.len() > LEAST_RISES).collect();
        // Skip a state if at least half its visits hold more than some later visit to another state. Only
        // later visits count, since a leak makes all earlier ones lower.
        let is_at_rest = |own: &&Vec<(Visit, u64)>| {
            let is_above_what_follows = |&&(visit, value): &&(Visit, u64)| {
                let later = values
                    .iter()
                    .flatten()
                    .filter(|it| it.0.first_frame > visit.first_frame);
                later
                    .into_iter()
                    .any(|it| it.0.state != visit.state && it.1 < value)
            };
            2 * own.iter().filter(is_above_what_follows).count() < own.len()
        };
        let at_rest: Vec<_> = values.iter().filter(is_at_rest).collect();
        // Skip a state that alternates with one that the game entered earlier. That one is taken to be
        // the menu, and is judged instead.
        let is_overruled = |index: usize| {
            let own = at_rest[index];
            let span =
                own[own.len() - 1 - LEAST_RISES].0.first_frame..own[own.len() - 1].0.first_frame;
            let turns = |other: &[(Visit, u64)]| {
                other
                    .iter()
                    .filter(|it| span.contains(&it.0.first_frame))
                    .count()
            };
            at_rest[..index]
                .iter()
                .any(|other| turns(other) >= LEAST_RISES)
        };
        (0..at_rest.len())
            .filter(|&index| !is_overruled(index))
            .find_map(|index| {
                let values = at_rest[index];
                // The visit in progress may not yet have freed what the state before it held.
                let is_open = values[values.len() - 1].0.end.is_none();
                (self.judge(census, values))
                    .or_else(|| self.judge(census, &values[..values.len() - usize::from(is_open)]))
            })
    }

    fn judge(&self, census: &Census, values: &[(Visit, u64)]) -> Option<Rises> {
        let rises = last_rises(values);
        let (earlier, run) = values.split_at(values.len().checked_sub(rises.len() + 1)?);
        let typical = median(&rises);
        // The fewer they are, the more alike they must be. The first may include loading.
        let slack = if rises.len() < 5 { 1.34 } else { 3.0 };
        let is_like = |index: usize| {
            let ratio = rises[index] as f64 / typical as f64;
            ratio >= 1.0 / slack && (ratio <= slack || index == 0)
        };
        let alike = (0..rises.len()).filter(|&index| is_like(index)).count();
        if alike < LEAST_RISES.max(rises.len() * 2 / 3) {
            return None;
        }
        let has_slowed = rises[rises.len() - 2..]
            .iter()
            .all(|&rise| rise < typical / 3);
        let mut falls = values[..=earlier.len()]
            .windows(2)
            .skip(1)
            .map(|it| it[0].1.saturating_sub(it[1].1));
        let is_noise = rises.len() < 6 && falls.any(|fall| fall >= typical);
        let ((first, _), (last, top)) = (run[0], run[run.len() - 1]);
        let total = top - run[1].1 + rises[0].min(typical);
        let end = last
            .end
            .unwrap_or(u64::MAX)
            .saturating_sub(census.first_frame);
        let later = self
            .samples
            .iter()
            .skip((end / census.frames_per_sample.max(1)).saturating_add(1) as usize);
        let was_given_back = later
            .chain([&self.now])
            .any(|&value| value < top - total / 2);
        (!has_slowed && !is_noise && !was_given_back).then_some(Rises {
            state: last.state,
            typical,
            total,
            frames: (last.first_frame
                - first
                    .first_frame
                    .max(census.first_frame)
                    .min(last.first_frame))
            .max(1),
        })
    }
}

/// The rises since it last failed to rise.
fn last_rises(values: &[(Visit, u64)]) -> Vec<u64> {
    let changes = values
        .windows(2)
        .rev()
        .map(|pair| pair[1].1.saturating_sub(pair[0].1));
    let mut rises: Vec<_> = changes.take_while(|&rise| rise > 0).collect();
    rises.reverse();
    rises
}

fn median(values: &[u64]) -> u64 {
    let mut values = values.to_vec();
    values.sort_unstable();
    values
        .get(values.len().saturating_sub(1) / 2)
        .copied()
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The state and the typical rise, for values at the end of visits to states 0, 1, 0, 1 and so on.
    fn verdict(values: &[u64]) -> Option<(usize, u64)> {
        let visit = |index: usize| Visit {
            state: index % 2,
            first_frame: 10 * index as u64,
            end: (index + 1 < values.len()).then_some(10 * index as u64 + 10),
        };
        let census = Census {
            visits: (0..values.len()).map(visit).collect(),
            ..Census::default()
        };
        let (samples, visits, now) = (&[][..], values, values[values.len() - 1]);
        let rises = Course {
            samples,
            visits,
            now,
        }
        .rises(&census);
        rises.map(|it| (it.state, it.typical))
    }

    #[test]
    fn what_each_level_leaves_is_told_at_the_menu_wherever_the_player_quits() {
        assert_eq!(verdict(&[0, 90, 1, 70, 2, 95, 3]), Some((0, 1)));
        assert_eq!(
            verdict(&[0, 90, 50, 70, 51, 95, 52, 80, 53, 99]),
            Some((0, 1))
        );
        assert_eq!(verdict(&[0, 1, 1, 2, 2, 3, 3, 4, 4]), Some((0, 1)));
        assert_eq!(verdict(&[5, 9, 5, 9, 5, 9, 6, 9, 7, 9, 8]), Some((0, 1)));
    }

    #[test]
    fn larger_levels_a_cache_that_fills_and_noise_are_no_leaks() {
        assert_eq!(verdict(&[0, 10, 0, 20, 0, 30, 0, 40, 0, 50]), None);
        assert_eq!(verdict(&[0, 99, 40, 99, 60, 99, 70, 99, 75]), None);
        assert_eq!(verdict(&[0, 99, 10, 99, 20, 99, 30, 99, 30, 99, 30]), None);
        assert_eq!(verdict(&[5, 99, 9, 99, 2, 99, 4, 99, 6, 99, 8]), None);
    }
}
