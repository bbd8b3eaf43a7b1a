//! A test's check that frames stay within an allocation budget.
//!
//! `settings` is what the test asks for. `run` drives the app, `budgets` notes each frame, and
//! `verdict` decides.

#[cfg(feature = "json")]
mod baseline;
mod budgets;
mod error;
mod overrun;
mod run;
mod settings;
mod threads;
mod verdict;

pub use error::GateError;
pub use overrun::{BudgetKind, Overrun};
pub use settings::AllocationGate;
