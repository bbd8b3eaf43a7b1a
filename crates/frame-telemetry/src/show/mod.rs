//! Readers of a report: text for a terminal, JSON, the page, and Tracy.

mod audit;
pub(crate) mod console;
mod findings;
#[cfg(feature = "html")]
mod html;
#[cfg(feature = "json")]
mod json;
mod tables;
mod text;
mod totals;
#[cfg_attr(not(feature = "tracy"), path = "tracy/off.rs")]
pub mod tracy;

#[cfg(feature = "html")]
pub use html::HtmlReport;
pub use text::Printable;
pub(crate) use text::Truncated;
