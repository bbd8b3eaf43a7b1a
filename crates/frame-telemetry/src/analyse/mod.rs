//! Pure functions of a report: where the memory is, what is wrong, what changed, what sizes to set, and what a budget
//! covers.

mod budgets;
mod census_leaks;
mod cycles;
mod findings;
mod growth;
mod holders;
mod leaks;
mod sizes;
mod summary;
mod trend;
mod verdict;
mod views;

pub use cycles::Cycle;
pub use findings::{Finding, FindingKind};
#[cfg(feature = "tracy")]
pub(crate) use findings::{churn_per_frame, is_a_spike};
pub use growth::{Growth, RowGrowth};
pub use holders::Holder;
#[cfg(feature = "tracy")]
pub(crate) use leaks::trend_of_row;
pub use summary::Summary;
pub(crate) use trend::NOTABLE_BYTES;
