//! Says whose code a stack is, where the row that it was charged to is not the whole truth.

use std::collections::BTreeSet;

use frame_telemetry::{Audit, Row, RowKind, Stack, Telemetry};

/// Crates whose allocations depend on how threads happen to interleave.
const TASK_POOLS: [&str; 9] = [
    "async_executor",
    "async_task",
    "bevy_tasks",
    "concurrent_queue",
    "crossbeam_deque",
    "crossbeam_epoch",
    "event_listener",
    "rayon",
    "rayon_core",
];

/// A function and its file.
type Frame<'a> = (&'a str, &'a str);

/// Innermost first.
fn frames(stack: &Stack) -> impl Iterator<Item = Frame<'_>> + Clone {
    let callers = stack.site.callers.iter().map(|it| (&it.function, &it.file));
    let all = [(&stack.site.function, &stack.site.file)]
        .into_iter()
        .chain(callers);
    all.map(|(function, file)| (&**function, file.as_deref().unwrap_or_default()))
}

/// Whether a frame is in a module of a dependency, such as `bevy_ecs` and `query::state`. An inlined
/// function has only its file to tell by, and one with no debug information only its path.
fn is_in((function, file): Frame<'_>, package: &str, module: &str) -> bool {
    let path = function
        .trim_start_matches('<')
        .strip_prefix(package)
        .and_then(|it| it.strip_prefix("::"));
    let by_file = file.rsplit_once("/src/").is_some_and(|(folder, rest)| {
        let name = folder
            .rsplit('/')
            .next()
            .unwrap_or(folder)
            .replace('-', "_");
        let version = name.strip_prefix(package);
        version.is_some_and(|it| it.is_empty() || it.contains('.'))
            && rest.starts_with(&module.replace("::", "/"))
    });
    by_file || path.is_some_and(|path| path.starts_with(module))
}

pub(super) fn is_in_a_task_pool(stack: &Stack) -> bool {
    TASK_POOLS.contains(&&*stack.site.crate_name())
}

/// Whether it runs in a task or job that could have been left to run by itself.
fn is_in_a_job(stack: &Stack) -> bool {
    frames(stack).skip(1).any(|it| {
        is_in(it, "async_task", "raw") && it.0.contains("run")
            || is_in(it, "rayon_core", "spawn") && it.0.contains("closure")
    })
}

/// Whether a query allocated to cache a new archetype, which any system may have created.
fn is_for_a_new_archetype(stack: &Stack) -> bool {
    let mut in_bevy = frames(stack).take_while(|&it| is_in(it, "bevy_ecs", ""));
    // A query that is built and dropped within a frame is its system's own doing.
    stack.site.temporary < stack.site.total
        && in_bevy.any(|it| is_in(it, "bevy_ecs", "query::state") && it.0.contains("archetype"))
}

/// Whether it is Bevy's storage of entities, which grows in whichever system happens to fill it.
pub(super) fn is_entity_storage(stack: &Stack) -> bool {
    let modules = [
        "storage",
        "archetype",
        "bundle",
        "entity::Entities",
        "entity::mod",
        "entity::remote",
    ];
    frames(stack)
        .take(1)
        .any(|it| modules.iter().any(|module| is_in(it, "bevy_ecs", module)))
}

pub(super) fn is_in_the_executor(stack: &Stack) -> bool {
    frames(stack).any(|it| is_in(it, "bevy_ecs", "schedule::executor::multi_threaded"))
}

/// The function that Bevy called as a system, if the stack is within one, and the frames up to it.
pub(super) fn system_of(stack: &Stack) -> Option<(&str, usize)> {
    let is_bevys_call = |it: Frame<'_>| {
        it.0.contains("SystemParamFunction") || is_in(it, "bevy_ecs", "system::function_system")
    };
    // A system that runs a schedule did not itself make that schedule's calls.
    let depth = frames(stack)
        .take_while(|&it| !is_in(it, "bevy_ecs", "schedule"))
        .position(is_bevys_call)?;
    let (function, _) = frames(stack).nth(depth.checked_sub(1)?)?;
    // An inlined function has no path, but its callers have that among their generic arguments.
    let callers = frames(stack).skip(depth).map(|it| it.0);
    let mut paths = callers.flat_map(|it| it.split(['<', '>', ',', ' ', '(', ')', '&']));
    let path = paths.find(|it| {
        it.strip_suffix(function)
            .is_some_and(|it| it.ends_with("::"))
    });
    Some((path.unwrap_or(function), depth))
}

/// Whether one of the innermost `depth` functions is at `path`, or under it.
pub(super) fn is_under(stack: &Stack, depth: usize, path: &str) -> bool {
    let functions = frames(stack).take(depth).map(|it| it.0);
    functions
        .chain(system_of(stack).map(|it| it.0))
        .any(|function| {
            let rest = function.trim_start_matches('<').strip_prefix(path);
            rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
        })
}

/// The stacks that were charged to some rows, sorted by whether those rows caused them.
#[derive(Default)]
pub(super) struct Charged {
    pub(super) caused: Vec<Stack>,
    pub(super) excused: Vec<Stack>,
}

impl Charged {
    pub(super) fn to(telemetry: &Telemetry, rows: &BTreeSet<usize>) -> Self {
        Self::sort(telemetry.stacks(|row| rows.contains(&row)))
    }

    /// Excuses a query's caching of archetypes, and jobs that were charged to a system that starts no
    /// task. A stack with no file names might hide the start of a task, so it counts as one.
    fn sort(stacks: Vec<Stack>) -> Self {
        let may_start_a_task = |stack: &&Stack| {
            let has_lines = frames(stack).any(|it| !it.1.is_empty());
            let is_by_a_pool =
                frames(stack).any(|it| TASK_POOLS.iter().any(|pool| is_in(it, pool, "")));
            !is_in_a_job(stack) && (is_by_a_pool || !has_lines)
        };
        let starters: BTreeSet<_> = stacks
            .iter()
            .filter(may_start_a_task)
            .map(|it| it.rows[0])
            .collect();
        let (excused, caused) = stacks.into_iter().partition(|stack| {
            is_for_a_new_archetype(stack)
                || is_in_a_job(stack) && !starters.contains(&stack.rows[0])
        });
        Self { caused, excused }
    }
}

/// The stacks that ran in no system: on other threads, or in jobs that were left to run by themselves.
pub(super) fn strays(telemetry: &Telemetry, audit: &Audit) -> Vec<Stack> {
    let is_a_thread = |row: &Row| {
        matches!(
            row.kind,
            RowKind::Thread | RowKind::Background | RowKind::Zone
        ) && !row.is_nested
    };
    let Charged { caused, excused } = Charged::sort(
        telemetry.stacks(|row| audit.rows.get(row).is_some_and(|it| !it.is_the_audit())),
    );
    let on_threads = caused
        .into_iter()
        .filter(|stack| is_a_thread(&audit.rows[stack.rows[0]]));
    let jobs = excused
        .into_iter()
        .filter(|stack| is_in_a_job(stack) && system_of(stack).is_none());
    // A sub-app's update has a row of a thread's kind, but runs below the test's own functions.
    let is_in_the_apps_update =
        |stack: &Stack| frames(stack).any(|it| is_in(it, "bevy_ecs", "schedule"));
    on_threads
        .filter(|stack| !is_in_the_apps_update(stack))
        .chain(jobs)
        .collect()
}

/// Whether a task pool runs a closure from `path`. The pool's function names it even if it was inlined.
fn is_in_a_job_of(stack: &Stack, path: &str) -> bool {
    let pools = frames(stack).filter(|&it| TASK_POOLS.iter().any(|pool| is_in(it, pool, "")));
    let mut types = pools.flat_map(|it| it.0.split(['<', '>', ',', ' ']).skip(1));
    types.any(|it| {
        it.strip_prefix(path)
            .is_some_and(|it| it.starts_with("::") && it.ends_with('}'))
    })
}

/// Whether a stray stack runs the code at `path`, which is a module or a system. `own` are the stacks
/// that its systems were charged with.
///
/// An inlined function has no path. It is taken to be theirs if they start tasks from its file.
pub(super) fn runs_code_of(stray: &Stack, path: &str, own: &[Stack]) -> bool {
    fn own_frame(stack: &Stack) -> Option<Frame<'_>> {
        let from = stack
            .site
            .from
            .as_ref()
            .map(|it| (&*it.function, it.file.as_deref().unwrap_or_default()));
        from.or(frames(stack).next())
            .filter(|it| stack.site.is_the_games_own && !it.1.is_empty())
    }
    let is_inlined = |frame: &Frame<'_>| {
        !frame.0.split('<').next().unwrap_or_default().contains("::") && !frame.0.starts_with('<')
    };
    is_under(stray, usize::MAX, path)
        || is_in_a_job_of(stray, path)
        || frames(stray).filter(is_inlined).any(|(_, file)| {
            let starts = own.iter().filter(|stack| is_in_a_task_pool(stack));
            starts.filter_map(own_frame).any(|start| start.1 == file)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inlined_job_is_known_by_its_pools_generic_argument() {
        let mut stack = Stack::default();
        stack.site.function = "work".into();
        let run = "<async_task::raw::RawTask<game::ai::plan::{closure#0}, ()>>::run";
        stack.site.callers = vec![frame_telemetry::CodeLocation::new(
            run,
            "async-task-4.7.1/src/raw.rs",
            1,
        )];
        let paths = ["game::ai", "game::ai::plan", "game::a", "game::hud"];
        assert_eq!(
            paths.map(|it| runs_code_of(&stack, it, &[])),
            [true, true, false, false]
        );
    }

    #[test]
    fn a_task_pool_is_told_by_its_package_and_not_by_a_files_name() {
        for (function, file, expected) in [
            (
                "spawn",
                "/cache/src/x/async-executor-1.13.3/src/lib.rs",
                true,
            ),
            ("scope", r"C:\bevy\crates\bevy_tasks\src\task_pool.rs", true),
            ("<rayon_core::job::HeapJob>::new", "", true),
            ("on_score", "/game/src/event_listeners.rs", false),
            ("draw", "/rayon/game/src/rayon/mod.rs", false),
            ("rayon_gun::fire", "", false),
            (
                "send",
                "/cache/src/x/crossbeam-channel-0.5.15/src/list.rs",
                false,
            ),
        ] {
            let mut stack = Stack::default();
            (stack.site.function, stack.site.file) = (function.into(), Some(file.into()));
            assert_eq!(is_in_a_task_pool(&stack), expected, "{function} {file}");
        }
    }
}
