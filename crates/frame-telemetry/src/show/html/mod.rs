//! The report as one offline page. `data` is what its script reads, `series` thins long runs for
//! that, and `page` is the document, with what it shows when scripts are off.

mod builder;
mod data;
mod page;
mod series;

pub use builder::HtmlReport;
