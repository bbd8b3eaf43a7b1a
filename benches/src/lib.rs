//! Runs tables of benchmarks, and reports the results. The work itself is in `suite/`.
//!
//! Each cell of a [`Table`] is measured in a process of its own, so that no contender inherits
//! another's heap: under callgrind for instructions, and in turns with its rivals for time.
//! The demo times its own frames.

mod callgrind;
mod cli;
mod comparison;
mod demo;
mod limits;
mod meter;
mod placement;
mod report;
mod statistics;
mod table;
mod timing;

pub use cli::main;
pub use comparison::{Comparison, Metric};
pub use meter::Meter;
pub use table::{Row, Table};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
