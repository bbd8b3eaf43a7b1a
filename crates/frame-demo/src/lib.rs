//! The `frame-demo` program: an animated crowd in a streaming world, which shows what frame arenas
//! save and how large the arenas and the region must be.
//!
//! ```sh
//! frame-demo --model knight.glb --characters 2000 --report run.html
//! frame-demo --window
//! frame-demo compare --scenario crowd
//! frame-demo pose knight.glb --clip 0 --time 0.5
//! ```
//!
//! Its flags, scenario files and JSON are its interface; `frame-demo --help` lists the flags. It has
//! no Rust API: this library exists only so that its tests and its fuzzer can reach inside.

#![expect(
    missing_debug_implementations,
    missing_docs,
    reason = "nothing here is public API"
)]

mod cli;
mod engine;
mod game;
mod prepare;
#[cfg(feature = "window")]
mod window;

#[doc(hidden)]
pub mod internal {
    pub use crate::cli::main;
    pub use crate::engine::memory::Mode;
    pub use crate::game::{build_app, run_frame, workers};
    pub use crate::prepare::content::{Cache, Content};
    pub use crate::prepare::import::{ClipChoice, Model};
    pub use crate::prepare::scenario::Scenario;
}
