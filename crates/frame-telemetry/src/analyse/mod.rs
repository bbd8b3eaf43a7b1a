//! Pure functions of a report: what is wrong, what changed, what sizes to set, and what a budget
//! covers.

mod budgets;
mod findings;
mod growth;
mod sizes;
mod summary;

pub use findings::{Finding, FindingKind};
#[cfg(feature = "tracy")]
pub(crate) use findings::{churn_per_frame, is_a_spike, is_unusual, leak_per_frame};
pub use growth::{Growth, RowGrowth};
pub use summary::Summary;
