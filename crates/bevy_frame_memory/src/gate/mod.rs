//! A test's check that a game leaks nothing, and stays within its budgets.
//!
//! `settings` is what the test asks for. `run` drives the app, `shipped` measures it on its own
//! executors, `budgets` notes each audited frame, and `verdict` decides. `blame` says whose code a
//! stack is, and `growth` what a system has kept.

#[cfg(feature = "json")]
mod baseline;
mod blame;
mod budgets;
mod error;
mod explanation;
mod growth;
mod leaks;
mod overrun;
mod run;
mod settings;
mod shipped;
mod verdict;

pub use error::GateError;
pub use overrun::{BudgetKind, Overrun};
pub use settings::AllocationGate;
