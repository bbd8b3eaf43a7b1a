//! Saves the report again and again on a thread of its own, so that a game that dies leaves one.

use std::{
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::files::{self, Place};
use crate::{
    heap::{Uncounted, apart::spawn_uncounted, uncounted},
    lent::Lent,
    record::{Purpose, Recorder},
    report::Report,
};

const FIRST_DELAY: Duration = Duration::from_millis(500);
/// From the start of one saving to the start of the next. With the time that a saving takes, it is
/// the oldest that a report can be.
const PERIOD: Duration = Duration::from_millis(2500);

#[derive(Debug, Default)]
struct Places {
    list: Vec<Place>,
    /// Whether the last report has been saved, which no earlier one may then replace.
    is_finished: bool,
}

#[derive(Debug)]
pub(crate) struct Saver(Uncounted<Arc<Mutex<Places>>>);

fn lock(places: &Mutex<Places>) -> MutexGuard<'_, Places> {
    places.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Saver {
    pub(crate) fn start(recorder: &mut Lent<Recorder>) -> Self {
        let saver = Self(Uncounted::new(Arc::default));
        let (desk, places) = (recorder.open_desk(), Arc::clone(&saver.0));
        // If the thread cannot be started, the report is saved only at exit.
        spawn_uncounted("memory report", move || {
            let mut delay = FIRST_DELAY;
            while let Some((began, draft)) =
                desk.borrow(delay, |it| (Instant::now(), it.draft(usize::MAX)))
            {
                let mut report = draft.finish(Purpose::FileSoFar);
                report.is_unfinished = true;
                save(&places, &report, false);
                delay = PERIOD.saturating_sub(began.elapsed());
            }
        });
        saver
    }

    pub(crate) fn add(&self, path: &Path) {
        uncounted(|| {
            let (mut place, list) = (Place::new(path), &mut lock(&self.0).list);
            if list.iter().all(|other| other.stem != place.stem) {
                place.announce();
                list.push(place);
            }
        });
    }

    pub(crate) fn save_the_last(&self, report: &Report) {
        uncounted(|| save(&self.0, report, true));
    }
}

fn save(places: &Mutex<Places>, report: &Report, is_the_last: bool) {
    let texts = files::texts(report);
    let mut places = lock(places);
    places.is_finished |= is_the_last;
    if is_the_last || !places.is_finished {
        (places.list.iter_mut()).for_each(|place| place.save(&texts, is_the_last));
    }
}
