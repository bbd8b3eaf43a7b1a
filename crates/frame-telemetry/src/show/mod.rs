//! Readers of the plain data in `report`: tables for a terminal, JSON, and the page.

mod audit;
mod findings;
#[cfg(feature = "html")]
mod html;
#[cfg(feature = "json")]
mod json;
mod residency;
mod tables;
pub(crate) mod text;

#[cfg(feature = "html")]
pub use html::HtmlReport;
#[cfg(feature = "json")]
pub use json::{JsonError, Versioned};
