//! Pure functions of a report: what is wrong, what changed, what sizes to set, and what a budget
//! covers.

mod budgets;
mod findings;
mod growth;
mod leaks;
mod sizes;
mod summary;
mod trend;

pub use findings::{Finding, FindingKind};
#[cfg(feature = "tracy")]
pub(crate) use findings::{churn_per_frame, is_a_spike};
pub use growth::{Growth, RowGrowth};
#[cfg(feature = "tracy")]
pub(crate) use leaks::trend_of_row;
pub use summary::Summary;
pub(crate) use trend::NOTABLE_BYTES;
