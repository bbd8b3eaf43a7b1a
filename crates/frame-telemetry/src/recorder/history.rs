use std::collections::VecDeque;

use arrayvec::ArrayVec;

use crate::FrameRecord;

/// The latest frames and the slowest ones, in memory that is reserved once.
#[derive(Debug)]
pub(super) struct History {
    pub(super) latest: VecDeque<FrameRecord>,
    capacity: usize,
    /// Slowest first.
    pub(super) slowest: ArrayVec<FrameRecord, 10>,
}

impl History {
    #[track_caller]
    pub(super) fn with_capacity(frames: usize) -> Self {
        let capacity = frames.max(1);
        let mut latest = VecDeque::new();
        if let Err(error) = latest.try_reserve_exact(capacity) {
            panic!("cannot keep a history of {frames} frames: {error}");
        }
        Self {
            latest,
            capacity,
            slowest: ArrayVec::new(),
        }
    }

    pub(super) fn push(&mut self, record: FrameRecord) {
        if self.latest.len() == self.capacity {
            self.latest.pop_front();
        }
        self.latest.push_back(record);
    }

    pub(super) fn rank(&mut self, record: FrameRecord) {
        let place = self
            .slowest
            .partition_point(|other| other.frame_ms() >= record.frame_ms());
        if place < self.slowest.capacity() {
            self.slowest.truncate(self.slowest.capacity() - 1);
            self.slowest.insert(place, record);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slowest_frames_outlast_the_ring_and_stay_sorted() {
        let mut history = History::with_capacity(3);
        for frame in 0..100 {
            let record = FrameRecord::timed(frame, (frame * 37 % 100) as f64);
            history.push(record);
            history.rank(record);
        }
        assert!(history.latest.iter().map(|r| r.frame).eq(97..100));
        let slowest = history.slowest.iter().map(|r| r.ms as u64);
        assert!(slowest.eq((90..100).rev()));
    }
}
