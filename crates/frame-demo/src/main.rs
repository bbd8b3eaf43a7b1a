//! The `frame-demo` program.

use std::process::ExitCode;

use bevy_frame_memory::prelude::*;

#[cfg(not(feature = "mimalloc"))]
#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

#[cfg(feature = "mimalloc")]
#[global_allocator]
static HEAP: CountingAllocator<mimalloc::MiMalloc> = CountingAllocator::new(mimalloc::MiMalloc);

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    share_one_heap_if_addresses_are_limited();
    frame_demo::internal::main()
}

/// glibc reserves 64 MiB of addresses for each thread's heap, whenever it finds that much free. Under
/// `ulimit -v` that would take what the run has checked for, and only the environment can turn it off.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn share_one_heap_if_addresses_are_limited() {
    use rustix::process::{Resource, getrlimit};
    use std::{env, os::unix::process::CommandExt, process::Command};

    const SETTING: &str = "MALLOC_ARENA_MAX";
    let is_needed = getrlimit(Resource::As).current.is_some() && env::var_os(SETTING).is_none();
    if is_needed && let Ok(program) = env::current_exe() {
        // If the program cannot start again, it goes on as it is.
        let _ = Command::new(program)
            .args(env::args_os().skip(1))
            .env(SETTING, "1")
            .exec();
    }
}
