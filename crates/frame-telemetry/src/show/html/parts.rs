//! Tables and legends, which several sections of the page use.

use maud::{Markup, html};
use plotters::style::RGBColor;

use crate::show::text::{Printable, Table};

/// Renders a table with its last column, the names, moved to the front. Names come last only for
/// the terminal, which cannot align them.
pub(super) fn name_first(Table { header, mut rows }: Table) -> Markup {
    let mut header: Vec<_> = header.iter().map(ToString::to_string).collect();
    for row in rows.iter_mut().chain([&mut header]) {
        row.rotate_right(1);
    }
    table(&header, &rows)
}

pub(super) fn table(header: &[String], rows: &[Vec<String>]) -> Markup {
    html! { @if !rows.is_empty() { div.scroll { table {
        thead { tr { @for cell in header { th { (Printable(cell)) } } } }
        tbody { @for row in rows { tr { @for cell in row { td { (Printable(cell)) } } } } }
    } } } }
}

pub(super) fn key(color: RGBColor, opacity: f32, name: &str) -> Markup {
    html! { li { (swatch(color, opacity)) (Printable(name)) } }
}

pub(super) fn swatch(color: RGBColor, opacity: f32) -> Markup {
    html! { i.swatch style={ "background:" (css_color(color)) ";opacity:" (opacity) } {} }
}

pub(super) fn css_color(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
