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
    frame_demo::internal::main()
}
