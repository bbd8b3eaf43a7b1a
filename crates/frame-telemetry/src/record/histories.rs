//! Adds values to histories, which take the same room however long the run.

use crate::report::SAMPLES;

/// Where a new frame goes.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) sample: usize,
    /// Whether the samples so far must first be merged in pairs.
    pub(super) halves: bool,
}

pub(super) fn add_frame(frames: &mut u64, frames_per_sample: &mut u64) -> Step {
    let halves = *frames == SAMPLES as u64 * *frames_per_sample;
    *frames_per_sample <<= u8::from(halves);
    let sample = (*frames / *frames_per_sample) as usize;
    *frames += 1;
    Step { sample, halves }
}

pub(super) fn halve(history: &mut Vec<u64>, merge: fn(u64, u64) -> u64) {
    for index in 0..history.len() / 2 {
        history[index] = merge(history[2 * index], history[2 * index + 1]);
    }
    history.truncate(history.len() / 2);
}

/// Keeps the lowest value of each sample. A history stays empty while all would be 0.
pub(super) fn note_lowest(history: &mut Vec<u64>, sample: usize, value: u64) {
    if let Some(lowest) = history.get_mut(sample) {
        *lowest = value.min(*lowest);
    } else if value > 0 || !history.is_empty() {
        history.resize(sample, 0);
        history.push(value);
    }
}

/// Sets one value, where those that are missing stand for 0.
pub(super) fn set(history: &mut Vec<u64>, index: usize, value: u64) {
    if index >= history.len() && value > 0 {
        history.resize(index + 1, 0);
    }
    history
        .get_mut(index)
        .into_iter()
        .for_each(|it| *it = value);
}
