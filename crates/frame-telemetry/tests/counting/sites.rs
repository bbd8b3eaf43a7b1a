//! Call sites: whose code they name, and the stacks and builds that make them hard to find.

#[path = "crates/slab-0.1.0/src/realigning.rs"]
mod realigning;
#[path = "crates/core/src/rules.rs"]
mod rules;

#[cfg(unix)]
use std::thread;
#[cfg(target_os = "linux")]
use std::{env, process::Command};
use std::{hint::black_box, mem::MaybeUninit};

use frame_telemetry::{Account, CallSite, RowKind, Telemetry};

use crate::audit;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    trials![
        code_in_a_folder_named_core_has_its_line_and_a_path_from_the_workspace,
        each_caller_of_a_function_that_realigns_its_stack_is_charged_for_itself,
        recursion_leaves_room_for_a_later_leak,
        #[cfg(target_os = "linux")]
        with_no_debug_information_a_site_is_the_standard_librarys_caller,
        #[cfg(target_os = "linux")]
        a_stripped_program_names_no_function_and_says_what_to_change,
        #[cfg(unix)]
        no_child_hangs_if_it_is_forked_while_other_threads_allocate,
        a_small_coroutine_stack_is_not_overrun,
    ]
}

/// An audit with call sites, after one frame in which the system `counting::work` ran.
fn audited(work: impl FnOnce()) -> Telemetry {
    let mut telemetry = audit();
    telemetry.record_call_sites();
    Account::open("counting::work", RowKind::System).run(work);
    telemetry.end_frame([]);
    telemetry
}

fn sites_of(work: impl FnOnce()) -> Vec<CallSite> {
    audited(work).call_sites("work")
}

fn code_in_a_folder_named_core_has_its_line_and_a_path_from_the_workspace() {
    let telemetry = audited(rules::deal);
    let site = &telemetry.call_sites("work")[0];
    assert!(site.function.ends_with("deal"), "{site:?}");
    if cfg!(debug_assertions) {
        let file = "crates/frame-telemetry/tests/counting/crates/core/src/rules.rs";
        assert_eq!(site.file.as_deref(), Some(file));
        assert_eq!((site.line, &site.from), (Some(rules::LINE), &None));
    }
    let rows = telemetry.report().audit.unwrap().rows;
    for site in rows.iter().flat_map(|row| &row.sites) {
        let callers = site.callers.iter().map(|caller| &caller.file);
        for file in callers.chain([&site.file]).flatten() {
            assert!(!file.starts_with('/') && !file.contains(':'), "{file}");
        }
    }
}

fn each_caller_of_a_function_that_realigns_its_stack_is_charged_for_itself() {
    macro_rules! callers {
        ($($name:ident $frame:literal)*) => {[$({
            #[inline(never)]
            fn $name() {
                let local = MaybeUninit::<[u8; $frame]>::uninit();
                black_box(&local);
                realigning::allocate();
            }
            $name as fn()
        }),*]};
    }
    let callers = callers![a 16 b 48 c 80 d 112 e 144 f 176 g 208 h 240];
    let sites = sites_of(|| {
        // An iterator's own calls would overwrite what each caller leaves on the stack.
        let mut call = 0;
        while call < 800 {
            callers[call % 8]();
            call += 1;
        }
    });
    // With no debug information, the function that realigns is itself the site.
    if cfg!(debug_assertions) {
        let totals: Vec<_> = sites.iter().map(|site| site.total).collect();
        assert_eq!(totals, [100; 8]);
    }
}

fn recursion_leaves_room_for_a_later_leak() {
    /// Each path down the tree is another stack: 8 to the power of `depth` in all.
    #[inline(never)]
    fn branch(depth: u32) {
        if depth == 0 {
            return drop(black_box(Box::new(0_u8)));
        }
        macro_rules! calls {
            ($($way:literal)*) => { $(branch(depth - 1); black_box($way);)* };
        }
        calls!(0 1 2 3 4 5 6 7);
    }
    #[inline(never)]
    fn leak() -> Vec<u8> {
        black_box(vec![1; 4096])
    }
    let mut kept = Vec::new();
    let telemetry = audited(|| {
        branch(6);
        kept = leak();
    });
    let [tree, leak] = &telemetry.call_sites("work")[..] else {
        panic!("{}", telemetry.report());
    };
    assert_eq!((tree.total, leak.live_bytes), (262_144, 4096));
    assert!(leak.function.ends_with("leak"), "{leak:?}");
    assert!(!telemetry.report().audit.unwrap().lost_sites);
}

/// Whether this is a copy of the tests that `strip` has been run on. If not, `test` is run in one.
#[cfg(target_os = "linux")]
fn is_stripped(how: &str, test: &str) -> bool {
    if env::var_os("IS_THE_CHILD").is_some() {
        return true;
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (original, copy) = (env::current_exe().unwrap(), folder.path().join("stripped"));
    let mut strip = Command::new("strip");
    let Ok(status) = strip.args([how, "-o"]).args([&copy, &original]).status() else {
        eprintln!("skipped: it needs `strip`");
        return false;
    };
    assert!(status.success());
    let mut child = Command::new(copy);
    let output = child.arg(test).env("IS_THE_CHILD", "1").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains(" 1 passed"), "{output:?}");
    false
}

#[cfg(target_os = "linux")]
fn with_no_debug_information_a_site_is_the_standard_librarys_caller() {
    #[inline(never)]
    fn shout() {
        black_box(black_box("hello").to_uppercase());
    }
    if is_stripped("--strip-debug", "with_no_debug_information") {
        let telemetry = audited(shout);
        let site = &telemetry.call_sites("work")[0];
        assert!(site.function.ends_with("shout"), "{site:?}");
        assert!(telemetry.report().to_string().contains("line-tables-only"));
    }
}

#[cfg(target_os = "linux")]
fn a_stripped_program_names_no_function_and_says_what_to_change() {
    if is_stripped("--strip-all", "a_stripped_program") {
        // The second thread's stack ends in the C library, which has symbols of its own.
        let report = audited(|| thread::spawn(rules::deal).join().unwrap()).report();
        let rows = &report.audit.as_ref().unwrap().rows;
        for site in rows.iter().flat_map(|row| &row.sites) {
            assert_eq!((&*site.function, site.line), ("unknown", None));
        }
        assert!(report.to_string().contains("`strip = false`"), "{report}");
    }
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library has no bare `fork`")]
fn no_child_hangs_if_it_is_forked_while_other_threads_allocate() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    unsafe extern "C" {
        fn fork() -> i32;
        safe fn alarm(seconds: u32) -> u32;
        safe fn _exit(status: i32) -> !;
        safe fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
    }
    fn churn() {
        let _zone = frame_telemetry::zone!(format_args!("churn {}", black_box(1)));
        black_box((0..100).map(Box::new).collect::<Vec<_>>());
    }
    let (mut telemetry, is_done) = (audited(|| ()), AtomicBool::new(false));
    let mut run_a_child = || {
        // SAFETY: the child uses only the heap and the audit, and leaves without unwinding.
        let child = unsafe { fork() };
        if child == 0 {
            // The signal ends a child that hangs.
            alarm(20);
            churn();
            telemetry.end_frame([]);
            _exit(0);
        }
        let mut status = 0;
        child > 0 && waitpid(child, &mut status, 0) == child && status == 0
    };
    let all_ended = thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    churn();
                }
            });
        }
        let all_ended = (0..60).all(|_| run_a_child());
        is_done.store(true, Relaxed);
        all_ended
    });
    assert!(all_ended);
}

fn a_small_coroutine_stack_is_not_overrun() {
    use corosensei::{on_stack, stack::DefaultStack};

    #[inline(never)]
    fn job() {
        let locals = [0_u8; 3 << 10];
        black_box(&locals);
        rules::deal();
    }
    let mut stack = DefaultStack::new(8 << 10).unwrap();
    let telemetry = audited(|| (0..3).for_each(|_| on_stack(&mut stack, job)));
    assert_eq!(telemetry.system("work").unwrap().total, 3);
    let sites = telemetry.call_sites("work");
    if cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        assert!(
            sites[0].total == 3 && sites[0].function.ends_with("deal"),
            "{sites:?}"
        );
    } else {
        assert!(sites.is_empty() && telemetry.report().audit.unwrap().lost_sites);
    }
}
