//! Telemetry for an engine that is not Bevy: a plain loop over rayon, with a streamed level.
//!
//! It prints the sizing report and, given a path, writes it as a page. With `--features tracy` it
//! first waits for a Tracy viewer.

use std::{env, error::Error, fs, hint::black_box};

use frame_memory::{FrameArenas, Pool};
use frame_telemetry::{CountingAllocator, HtmlReport, Telemetry};
use rayon::prelude::*;
use streaming_budget::Region;

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

const FRAMES: usize = 600;

type Failure = Box<dyn Error + Send + Sync>;

/// Finds each squad's median distance to a target, in scratch memory that ends with the task.
fn aim(arenas: &FrameArenas, frame: usize) {
    let squads = 40 + frame.abs_diff(FRAMES / 2) / 10;
    (0..squads).into_par_iter().for_each(|squad| {
        let _zone = frame_telemetry::zone!("aim");
        arenas.local().scope(|tmp| {
            let distances = tmp.alloc_slice_fill_with(64 * squad + 1, |i| (i * 7919 + frame) % 997);
            black_box(distances.select_nth_unstable(32 * squad));
        });
    });
}

fn play(region: Region) -> Result<Telemetry, Failure> {
    let mut arenas = FrameArenas::new(rayon::current_num_threads(), 128 << 10);
    let mut sparks = Pool::with_capacity(1024);
    let (level, form) = region.split();
    let (mut section, mut hero) = (None, None);

    let mut telemetry = Telemetry::new(FRAMES);
    telemetry.watch_region(&level);
    for frame in 0..FRAMES {
        telemetry.begin_frame();
        for (head, held, period) in [(&level, &mut section, 110), (&form, &mut hero, 170)] {
            if frame % period == 0 {
                // Drop the old block first, so that the new one can take its place.
                *held = None;
                *held = Some(head.try_alloc((1 + frame / period % 3) << 20)?);
            }
        }
        aim(&arenas, frame);
        sparks.insert_recycling(frame);

        telemetry.record("sparks", sparks.stats());
        telemetry.end_frame(arenas.stats());
        arenas.reset();
    }
    Ok(telemetry)
}

fn main() -> Result<(), Failure> {
    #[cfg(feature = "tracy")]
    let _session = {
        let session = frame_telemetry::tracy::Session::start()?;
        eprintln!("waiting for a Tracy viewer on port {}", session.port());
        while !session.wait_for_viewer(std::time::Duration::from_secs(1)) {}
        rayon::broadcast(|thread| {
            frame_telemetry::tracy::set_thread_name(&format!("worker {}", thread.index()));
        });
        session
    };

    let region = Region::builder().names("level", "form").build(8 << 20)?;
    // Run inside the pool: calls into rayon from outside it allocate now and then.
    let report = rayon::scope(|_| play(region))?.report();
    print!("{report}");
    if let Some(path) = env::args_os().nth(1) {
        let page = HtmlReport::new("Rayon loop").with_run("arena", &report);
        fs::write(&path, page.to_string())
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(())
}
