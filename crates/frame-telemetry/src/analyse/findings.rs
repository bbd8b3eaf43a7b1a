//! What an audit's figures suggest: leaks, spikes, and allocations that an arena could take.

use std::collections::{HashMap, hash_map::Entry};

use serde::Serialize;

use crate::report::{Audit, CallSite, FrameRecord, Report, Row, RowKind};

/// What is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A row's live bytes keep rising. A vector that doubles now and then counts. A cache that
    /// fills and then stays level does not, nor does memory that rises and falls. It takes 16
    /// frames and three rises to tell.
    Leak,
    /// One of the slowest frames took at least a quarter longer than the mean.
    Spike,
    /// Allocations are freed within their frame, so an arena could take them. At least 90% of a
    /// site's must be, and there must be one in ten frames on average. Its row must also allocate
    /// in a tenth of the frames.
    Churn,
}

/// One fault, from [`Report::findings`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub kind: FindingKind,
    /// The name of its row. For a spike, that is the row that asked for the most bytes, or the
    /// frame's number if nothing was allocated.
    pub name: String,
    /// The indices of its rows: several, if threads share the work of one site.
    pub rows: Vec<usize>,
    /// Whether its row is the game's own.
    pub is_the_games_own: bool,
    /// A leak's live bytes; the bytes that a spike's row asked for; or churn's bytes a frame.
    pub bytes: u64,
    /// The bytes that a leak gains a frame; that a spike's row usually asks for; or churn's calls
    /// a frame.
    pub per_frame: f64,
    /// Where, if sites were recorded. A spike has one only if it [is unusual](Self::is_unusual).
    pub site: Option<CallSite>,
    /// A spike's frame.
    pub frame: Option<FrameRecord>,
}

impl Finding {
    /// Whether a spike's row asked for at least twice its usual bytes. If not, the frame was
    /// probably slow for some other reason.
    #[must_use]
    pub fn is_unusual(&self) -> bool {
        is_unusual(self.bytes, self.per_frame)
    }

    fn new(kind: FindingKind, index: usize, row: &Row, site: Option<&CallSite>) -> Self {
        Self {
            kind,
            name: row.name.clone(),
            rows: vec![index],
            is_the_games_own: row.is_the_games_own,
            bytes: 0,
            per_frame: 0.0,
            site: site.cloned(),
            frame: None,
        }
    }
}

impl Report {
    /// The audit's leaks, then its spikes, and then its churn. Within a kind the game's own code
    /// comes first, and then the largest.
    #[must_use]
    pub fn findings(&self) -> Vec<Finding> {
        let Some(audit) = &self.audit else {
            return Vec::new();
        };
        let of_rows = audit.rows.iter().enumerate().flat_map(|(index, row)| {
            (leak(audit, index, row).into_iter()).chain(churn(audit, index, row))
        });
        let mut findings = join_threads(audit, of_rows);
        findings.extend(self.slowest_frames.iter().filter_map(|it| spike(audit, it)));

        let rank = |it: &Finding| match it.frame {
            Some(frame) => (
                [it.is_unusual() && it.is_the_games_own, it.is_unusual()],
                frame.ms,
            ),
            None => ([it.is_the_games_own; 2], it.per_frame),
        };
        findings.sort_by(|a, b| {
            let ((a_class, a_weight), (b_class, b_weight)) = (rank(a), rank(b));
            ((a.kind, b_class).cmp(&(b.kind, a_class))).then(b_weight.total_cmp(&a_weight))
        });
        findings
    }
}

/// A zone's allocations are found in the system around it.
fn is_judged(row: &Row) -> bool {
    !(row.is_nested && row.kind == RowKind::Zone || row.is_the_audit())
}

/// The bytes that the row gains in a frame, if it leaks. Like the next three rules, it makes no heap
/// call, so it can be asked while the game runs.
pub(crate) fn leak_per_frame(audit: &Audit, row: &Row) -> Option<f64> {
    let per_sample = rise(&row.live_history).filter(|_| is_judged(row))?;
    Some(per_sample / audit.frames_per_sample.max(1) as f64)
}

pub(crate) fn is_a_spike(audit: &Audit, frame: &FrameRecord) -> bool {
    let mean_ms = 1000.0 * audit.seconds / audit.frames.max(1) as f64;
    // Half a millisecond keeps the jitter of a near-empty app off the list.
    let is_slow = frame.ms > (1.25 * mean_ms).max(mean_ms + 0.5);
    is_slow && audit.seconds > 0.0 && frame.frame >= audit.first_frame
}

pub(crate) fn is_unusual(bytes: u64, usual_bytes: f64) -> bool {
    bytes > 0 && bytes as f64 >= 2.0 * usual_bytes
}

/// The calls a frame that an arena could take, of a place in the row that has made `total`.
pub(crate) fn churn_per_frame(audit: &Audit, row: &Row, temporary: u64, total: u64) -> Option<f64> {
    let is_in_the_frame = !matches!(row.kind, RowKind::Background | RowKind::Outside);
    // A burst at start-up is no reason for an arena, however large.
    let is_regular = row.allocating_frames >= audit.frames / 10;
    let per_frame = temporary as f64 / audit.frames.max(1) as f64;
    let mostly_dies = per_frame >= 0.1 && temporary as f64 >= 0.9 * total as f64;
    (is_judged(row) && is_in_the_frame && is_regular && mostly_dies).then_some(per_frame)
}

fn leak(audit: &Audit, index: usize, row: &Row) -> Option<Finding> {
    let per_frame = leak_per_frame(audit, row)?;
    let grown = row.sites.iter().filter(|site| site.growth_bytes > 0);
    let site = grown.max_by_key(|site| site.growth_bytes);
    Some(Finding {
        bytes: row.live_bytes,
        per_frame,
        ..Finding::new(FindingKind::Leak, index, row, site)
    })
}

fn spike(audit: &Audit, frame: &FrameRecord) -> Option<Finding> {
    if !is_a_spike(audit, frame) {
        return None;
    }
    let nobody = Row::new(format!("frame {}", frame.frame), RowKind::Outside, false);
    let (index, bytes) = frame.heaviest_row.unwrap_or((usize::MAX, 0));
    let row = audit.rows.get(index).unwrap_or(&nobody);
    // Something was allocated, but format 1 did not note by whom.
    if bytes == 0 && frame.heap_bytes != Some(0) {
        return None;
    }
    let site = row.sites.iter().max_by_key(|site| site.worst_frame_bytes);
    let mut spike = Finding {
        bytes,
        per_frame: row.mean_bytes,
        frame: Some(*frame),
        ..Finding::new(FindingKind::Spike, index, row, site)
    };
    spike.rows.retain(|&index| index < audit.rows.len());
    spike.site = spike.site.clone().filter(|_| spike.is_unusual());
    Some(spike)
}

fn churn(audit: &Audit, index: usize, row: &Row) -> impl Iterator<Item = Finding> {
    let frames = audit.frames.max(1) as f64;
    let whole_row = (None, [row.temporary, row.total, row.total_bytes]);
    let sites = (row.sites.iter()).map(|it| (Some(it), [it.temporary, it.total, it.total_bytes]));
    let places = sites.chain(row.sites.is_empty().then_some(whole_row));
    places.filter_map(move |(site, [temporary, total, bytes])| {
        Some(Finding {
            per_frame: churn_per_frame(audit, row, temporary, total)?,
            bytes: (bytes as f64 / frames).round() as u64,
            ..Finding::new(FindingKind::Churn, index, row, site)
        })
    })
}

/// Makes one finding of those that several threads have at one site, as a pool's threads do.
fn join_threads(audit: &Audit, findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let (mut joined, mut places) = (Vec::<Finding>::new(), HashMap::<_, usize>::new());
    for finding in findings {
        let kind = audit.rows[finding.rows[0]].kind;
        let is_a_thread = matches!(kind, RowKind::Thread | RowKind::Background);
        let site = finding.site.as_ref().filter(|_| is_a_thread);
        match site.map(|it| places.entry((finding.kind, it.location(), it.from.clone()))) {
            Some(Entry::Occupied(place)) => {
                let first = &mut joined[*place.get()];
                first.rows.extend(finding.rows);
                first.bytes = first.bytes.saturating_add(finding.bytes);
                first.per_frame += finding.per_frame;
            }
            vacant => {
                vacant.map(|place| place.or_insert(joined.len()));
                joined.push(finding);
            }
        }
    }
    joined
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
    let rises = (len / 16..len).filter(is_new_high);
    let last_three = rises.fold([None; 3], |[_, a, b], index| [a, b, Some(index)]);
    let [earlier, previous, latest] = [last_three[0]?, last_three[1]?, last_three[2]?];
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
