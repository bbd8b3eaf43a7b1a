//! What an audit's figures suggest: leaks, spikes, and allocations that an arena could take.

use super::{AuditReport, AuditRow, CallSite, SlowFrame};

/// Ranked lists from [`AuditReport::findings`]. In each, the game's own code comes first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Findings<'a> {
    /// Rows whose live bytes keep rising, fastest first.
    pub growing: Vec<Growing<'a>>,
    /// The slowest frames that took at least a quarter longer than the mean, slowest first.
    pub spikes: Vec<Spike<'a>>,
    /// Where allocations die within their frame, most first.
    pub arena_candidates: Vec<ArenaCandidate<'a>>,
}

/// A row whose live bytes keep rising.
///
/// A vector that doubles now and then counts. A cache that fills and then stays level does not,
/// nor does memory that rises and falls. It takes 16 frames and three rises to tell.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Growing<'a> {
    /// The row.
    pub row: &'a AuditRow,
    /// Its site that grew most, if sites were recorded.
    pub site: Option<&'a CallSite>,
    /// How fast it rises.
    pub bytes_per_frame: f64,
}

/// A frame that was slower than usual.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Spike<'a> {
    /// The frame.
    pub frame: &'a SlowFrame,
    /// The row that allocated the most bytes in it, if any did.
    pub row: Option<&'a AuditRow>,
    /// That row's site with the most bytes in one frame, if the row allocated at least twice its
    /// usual bytes and sites were recorded.
    pub site: Option<&'a CallSite>,
}

/// A place whose allocations are freed within their frame. At least 90% of them must be, and there
/// must be at least one such allocation in ten frames on average. Its row must also allocate in a
/// tenth of the frames.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ArenaCandidate<'a> {
    /// The row.
    pub row: &'a AuditRow,
    /// The site. Without call sites, the whole row is the candidate.
    pub site: Option<&'a CallSite>,
    /// Its temporary allocations in a mean frame.
    pub per_frame: f64,
}

impl Spike<'_> {
    /// Whether its row allocated at least twice what it does in a mean frame. If not, the frame was
    /// probably slow for some other reason.
    #[must_use]
    pub fn row_stands_out(&self) -> bool {
        (self.row).is_some_and(|row| self.frame.row_bytes as f64 >= 2.0 * row.mean_bytes)
    }
}

impl AuditReport {
    /// What grows, what spikes, and what could use an arena.
    #[must_use]
    pub fn findings(&self) -> Findings<'_> {
        Findings {
            growing: ranked(self.growing(), |it| {
                (it.row.is_the_games_own(), it.bytes_per_frame)
            }),
            spikes: ranked(self.spikes(), |it| {
                let is_own = it.row.is_some_and(AuditRow::is_the_games_own);
                let rank = (it.row_stands_out() && is_own, it.row_stands_out());
                (rank, it.frame.ms)
            }),
            arena_candidates: ranked(self.arena_candidates(), |it| {
                (it.row.is_the_games_own(), it.per_frame)
            }),
        }
    }

    fn growing(&self) -> impl Iterator<Item = Growing<'_>> {
        let rows = self.rows_and_observers().filter(|row| !row.is_the_audit());
        rows.filter_map(|row| {
            Some(Growing {
                bytes_per_frame: rise(&row.live_history)? / self.frames_per_sample.max(1) as f64,
                site: (row.sites.iter().filter(|site| site.growth_bytes > 0))
                    .max_by_key(|site| site.growth_bytes),
                row,
            })
        })
    }

    fn spikes(&self) -> impl Iterator<Item = Spike<'_>> {
        let mean_ms = 1000.0 * self.seconds / self.frames.max(1) as f64;
        // Half a millisecond keeps the jitter of a near-empty app off the list.
        let is_slow = move |frame: &&SlowFrame| frame.ms > (1.25 * mean_ms).max(mean_ms + 0.5);
        self.slowest_frames.iter().filter(is_slow).map(|frame| {
            let row = frame.row.and_then(|index| self.rows.get(index));
            let sites = row.into_iter().flat_map(|row| &row.sites);
            let site = sites.max_by_key(|site| site.worst_frame_bytes);
            let mut spike = Spike { frame, row, site };
            spike.site = site.filter(|_| spike.row_stands_out());
            spike
        })
    }

    fn arena_candidates(&self) -> impl Iterator<Item = ArenaCandidate<'_>> {
        let systems = self.rows_and_observers().filter(|row| row.is_system());
        // A burst at start-up is no reason for an arena, however large.
        let systems = systems.filter(|row| row.allocating_frames >= self.frames / 10);
        systems.flat_map(|row| {
            let whole_row = row
                .sites
                .is_empty()
                .then_some((None, row.temporary, row.total));
            let sites = (row.sites.iter()).map(|site| (Some(site), site.temporary, site.total));
            sites.chain(whole_row).filter_map(|(site, dead, total)| {
                let per_frame = dead as f64 / self.frames.max(1) as f64;
                let is_candidate = per_frame >= 0.1 && dead as f64 >= 0.9 * total as f64;
                is_candidate.then_some(ArenaCandidate {
                    row,
                    site,
                    per_frame,
                })
            })
        })
    }
}

/// The items in falling order of class, and then of weight.
pub(super) fn ranked<T, C: Ord>(
    items: impl Iterator<Item = T>,
    rank: impl Fn(&T) -> (C, f64),
) -> Vec<T> {
    let mut items: Vec<_> = items.map(|item| (rank(&item), item)).collect();
    items.sort_by(|(a, _), (b, _)| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    items.into_iter().map(|(_, item)| item).collect()
}

/// The growth of `live` per sample, or `None` if it is not still rising at the end of the run.
///
/// The fractions are chosen so that a doubling vector always counts as rising, wherever the run
/// ends. Filled at a steady rate, such a vector doubles once between any time `t` and `2t`.
fn rise(live: &[u64]) -> Option<f64> {
    let (&last, len) = (live.last()?, live.len());
    if len < 16 {
        return None;
    }
    // Skip the first eighth of the run, which is taken to be loading.
    let start = len / 8;
    let gained = last.checked_sub(live[start])?;
    let never_came_back = live[len * 7 / 8..].iter().min() > live[start..len * 3 / 8].iter().max();
    let has_not_slowed = last.saturating_sub(live[len * 7 / 16]) >= gained / 4;

    let mut highest = live[len / 16];
    let is_new_high = |&index: &usize| {
        live[index] > highest && {
            highest = live[index];
            true
        }
    };
    let rises: Vec<_> = (len / 16..len).filter(is_new_high).collect();
    let &[earlier, previous, latest] = rises.last_chunk()?;
    let usual_wait = (previous - earlier).max(latest - previous);
    let has_not_stopped = 2 * (len - latest) <= 5 * usual_wait + 4;

    (never_came_back && has_not_slowed && has_not_stopped)
        .then(|| gained as f64 / (len - 1 - start) as f64)
}

#[cfg(test)]
mod tests {
    use super::rise;

    /// The verdicts on runs of every length that the history can have, from 40 samples up.
    fn verdicts(live: impl Fn(u64, u64) -> u64) -> Vec<bool> {
        let run = |len| (0..len).map(|at| live(at, len)).collect::<Vec<_>>();
        let mut verdicts: Vec<_> = (40..=128).map(|len| rise(&run(len)).is_some()).collect();
        verdicts.dedup();
        verdicts
    }

    fn noise(at: u64, len: u64) -> u64 {
        fastrand::Rng::with_seed(at * 1000 + len).u64(..1000)
    }

    #[test]
    fn what_keeps_rising_is_growing() {
        let steady: Vec<_> = (0..100).map(|at| 5000 + 64 * at).collect();
        assert_eq!(rise(&steady), Some(64.0));
        for pushes in [1, 3, 10, 77] {
            let doubling = |at: u64, _| (pushes * (at + 1)).next_power_of_two();
            assert_eq!(verdicts(doubling), [true], "{pushes}");
        }
        assert_eq!(verdicts(|at, len| at / (len / 5)), [true], "now and then");
        assert_eq!(verdicts(|at, len| at.saturating_sub(len * 2 / 3)), [true]);
        assert_eq!(verdicts(|at, len| 400 * at + noise(at, len)), [true]);
    }

    #[test]
    fn what_levels_off_or_comes_back_is_not() {
        for percent in [5, 30, 50, 80] {
            let cache = |at: u64, len: u64| at.min(len * percent / 100);
            assert_eq!(verdicts(cache), [false], "full at {percent}%");
        }
        let map = |at: u64, len: u64| at.min(len * 2 / 5).next_power_of_two();
        let settling = |at, len| (1e6 * (1.0 - (-8.0 * at as f64 / len as f64).exp())) as u64;
        assert_eq!(verdicts(map), [false]);
        assert_eq!(verdicts(settling), [false]);
        assert_eq!(verdicts(noise), [false]);
        assert_eq!(verdicts(|at, len| at % (len / 4)), [false], "a sawtooth");
        assert_eq!(verdicts(|at, len| u64::from(at > len / 2)), [false]);
    }
}
