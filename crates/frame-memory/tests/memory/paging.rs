//! Resident memory and page faults, as Linux counts them. Each test has a process to itself.

#![expect(unsafe_code, reason = "asks the kernel for its counts")]

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::Barrier;
use std::{fs, thread};

use frame_memory::{Arena, ArenaConfig, ArenaFullCause, FrameArenas, TwoFrameArenas};

use crate::child::run_alone;
use crate::{address, heap};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// A size that `/proc/self/status` gives, in bytes.
fn status(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field));
    let kib = value.unwrap().trim_matches([':', '\t', ' ', 'k', 'B']);
    kib.parse::<usize>().unwrap() * KIB
}

/// How much `body` adds to the process's resident memory, apart from its code.
fn growth<R>(body: impl FnOnce() -> R) -> (R, usize) {
    let before = status("RssAnon");
    let result = body();
    (result, status("RssAnon").saturating_sub(before))
}

/// The page faults that this thread takes in `body`.
fn faults(body: impl FnOnce()) -> i64 {
    let so_far = || {
        let mut usage = MaybeUninit::<libc::rusage>::uninit();
        // SAFETY: the call fills `usage` if it returns 0.
        let usage = unsafe {
            assert_eq!(libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr()), 0);
            usage.assume_init()
        };
        usage.ru_minflt + usage.ru_majflt
    };
    let before = so_far();
    body();
    (so_far() - before) as _
}

/// Requires that `play`, which makes its own arenas, can count no fault. An arena's faults come in
/// every play. Those of the test's own code and stack come once, and the kernel's by chance.
#[track_caller]
fn assert_no_faults(play: impl Fn() -> i64) {
    let counts = [(); 4].map(|()| play());
    assert!(counts.contains(&0), "{counts:?}");
}

/// Writes to `bytes` at the buffer's low end.
fn fill(arena: &Arena, bytes: usize) {
    black_box(arena.alloc_slice_fill_copy(bytes, 1u8));
}

/// Writes to `bytes` at the buffer's high end, as a task does that runs inside another's scope.
fn fill_inside_a_scope(arena: &Arena, bytes: usize) {
    arena.scope(|tmp| {
        tmp.alloc(0u8);
        fill(arena, bytes - 1);
    });
}

/// Runs one frame on new threads, of which number `heavy` writes 1 MiB and the rest little. They
/// claim their arenas in order. Returns the faults that they took in the arenas.
fn frame(arenas: &FrameArenas, threads: usize, heavy: usize) -> i64 {
    let claimed = Barrier::new(2);
    thread::scope(|scope| {
        let spawn = |index| {
            let claimed = &claimed;
            let worker = scope.spawn(move || {
                let arena = arenas.local();
                claimed.wait();
                let bytes = if index == heavy { MIB } else { 100 };
                // The first run, elsewhere, faults in this thread's stack and the code.
                [&Arena::fixed(MIB), arena].map(|arena| faults(|| fill(arena, bytes)))[1]
            });
            claimed.wait();
            worker
        };
        let workers: Vec<_> = (0..threads).map(spawn).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap())
            .sum()
    })
}

#[test]
fn default_arenas_take_next_to_no_memory_until_they_are_used() {
    run_alone(|| {
        let ((arenas, usage), resident) = growth(|| {
            heap::measure(|| {
                let mut arenas = FrameArenas::from_config(24, ArenaConfig::default());
                let mut two = TwoFrameArenas::from_config(24, ArenaConfig::default());
                for _ in 0..3 {
                    arenas.reset();
                    two.reset();
                }
                (arenas, two, Arena::default())
            })
        });
        // The heap that holds the bookkeeping may take a huge page.
        assert!(resident < 3 * MIB, "{resident}");
        assert!(usage.held_bytes < 256 << 10, "{usage:?}");
        drop(arenas);
    });
}

#[test]
fn resident_memory_follows_the_highest_peak_and_goes_back_with_the_arenas() {
    run_alone(|| {
        let mut arenas = FrameArenas::from_config(24, ArenaConfig::default());
        let mut total = 0;
        for peak in [10 * KIB, 200 * KIB] {
            let ((), resident) = growth(|| {
                fill(arenas.local(), peak);
                arenas.reset();
            });
            total += resident;
            // The kernel's count can lag by some pages for each core.
            assert!(total < 24 * 3 * peak + MIB, "{total} for {peak}");
        }
        assert!(total > 24 * 200 * KIB, "{total}");

        let before = status("VmSize");
        drop(arenas);
        assert!(before - status("VmSize") >= 24 * 8 * MIB);
    });
}

#[test]
fn a_default_arena_never_takes_huge_pages() {
    if !Path::new("/sys/kernel/mm/transparent_hugepage").exists() {
        return;
    }
    run_alone(|| {
        let arena = Arena::default();
        let first = address(arena.alloc(0u8));
        let holds_the_arena = |line: &str| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let [start, end] = [start, end].map(|hex| usize::from_str_radix(hex, 16).ok());
            Some(start? <= first && first + 8 * MIB <= end?)
        };
        let mappings = fs::read_to_string("/proc/self/smaps").unwrap();
        let flags = mappings
            .lines()
            .skip_while(|line| holds_the_arena(line) != Some(true))
            .find(|line| line.starts_with("VmFlags"))
            .unwrap();
        assert!(flags.contains(" nh"), "{flags}");
    });
}

#[test]
fn a_capacity_that_is_set_is_resident_from_the_start() {
    run_alone(|| {
        let (_arenas, resident) = growth(|| FrameArenas::new(4, 8 * MIB));
        assert!(resident > 30 * MIB, "{resident}");
    });
}

#[test]
fn a_lone_arena_takes_no_fault_at_either_end_up_to_a_quarter_past_its_peak() {
    let play = || {
        let (mut arena, mut taken) = (Arena::default(), 0);
        // The last peak makes the two ends meet.
        for peak in [10 * KIB, 100 * KIB, MIB, 6 * MIB] {
            // Allocated and never written, so that only the reset can have touched the pages.
            arena.scope(|tmp| _ = tmp.try_alloc_layout(crate::layout(peak, 1)).unwrap());
            arena.reset();
            for work in [fill, fill_inside_a_scope] {
                taken += faults(|| arena.scope(|tmp| work(tmp, peak + peak / 4)));
            }
        }
        taken
    };
    run_alone(|| assert_no_faults(play));
}

#[test]
fn a_peak_that_creeps_up_does_not_make_each_reset_fault() {
    let play = || {
        let mut arena = Arena::default();
        let mut frame = |bytes| {
            faults(|| {
                fill(&arena, bytes);
                arena.reset();
            })
        };
        assert!(frame(MIB) > 0);
        (0..20).map(|step| frame(MIB + step * 8 * KIB)).sum()
    };
    run_alone(|| assert_no_faults(play));
}

#[test]
fn no_worker_faults_when_the_heavy_task_moves_to_it() {
    let play = |workers, config| {
        let (mut arenas, mut taken) = (FrameArenas::from_config(workers, config), 0);
        frame(&arenas, 4, 0);
        arenas.reset();
        for heavy in [1, 2, 3, 0] {
            taken += frame(&arenas, 4, heavy) + faults(|| arenas.reset());
        }
        assert!(arenas.stats().all(|stats| stats.max_peak_bytes == MIB));
        taken
    };
    run_alone(|| {
        assert_no_faults(|| play(4, ArenaConfig::default()));
        // With two workers, the other two threads get extra arenas.
        assert_no_faults(|| play(2, ArenaConfig::default()));
        assert_no_faults(|| play(2, ArenaConfig::spilling(64 * MIB)));
    });
}

#[test]
fn both_sets_of_two_frame_arenas_learn_from_one_frame_and_keep_its_data() {
    let play = || {
        let (mut arenas, mut taken) = (TwoFrameArenas::from_config(4, ArenaConfig::default()), 0);
        let kept = arenas.share(|arena| arena.alloc_slice_fill_copy(MIB, 7u8));
        arenas.reset();
        assert!(arenas.get(kept).unwrap().iter().all(|&byte| byte == 7));
        for heavy in [1, 1, 2, 2, 3, 3, 0, 0] {
            taken += frame(&arenas, 4, heavy);
            arenas.reset();
        }
        assert!(arenas.stats().all(|stats| stats.max_peak_bytes == MIB));
        taken
    };
    run_alone(|| assert_no_faults(play));
}

#[test]
fn a_refused_reservation_is_an_error() {
    run_alone(|| {
        let bytes = (status("VmSize") + 20 * MIB) as libc::rlim_t;
        let limit = libc::rlimit {
            rlim_cur: bytes,
            rlim_max: bytes,
        };
        // SAFETY: the call only reads `limit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
        let error = FrameArenas::try_from_config(24, ArenaConfig::default()).unwrap_err();
        assert_eq!(
            (error.cause, error.requested_bytes),
            (ArenaFullCause::HeapRefused, 8 * MIB)
        );
    });
}
