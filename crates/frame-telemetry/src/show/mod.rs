//! Readers of a report: text for a terminal, JSON, the page, and Tracy.

mod audit;
mod findings;
#[cfg(feature = "html")]
mod html;
#[cfg(feature = "json")]
mod json;
#[cfg(all(feature = "html", feature = "json"))]
pub(crate) mod save;
mod tables;
mod text;
#[cfg_attr(not(feature = "tracy"), path = "tracy/off.rs")]
pub mod tracy;

#[cfg(feature = "html")]
pub use html::HtmlReport;
pub use text::Printable;
pub(crate) use text::Truncated;
