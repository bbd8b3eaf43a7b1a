//! The report as one offline page. `page` and `audit` lay it out, `charts` draws, and `series`
//! thins long runs.

mod audit;
mod builder;
mod charts;
mod page;
mod parts;
mod series;

pub use builder::HtmlReport;
