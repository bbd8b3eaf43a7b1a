//! How names and sizes are written for people.

use std::fmt::{self, Display, Write};

use arrayvec::ArrayString;

use crate::report::{Row, RowKind, Unit};

/// Shows a name from a user's file as text that cannot steer a terminal or reorder a line.
///
/// Control characters and Unicode's direction overrides are written as Rust escapes. Reports pass
/// every name through this. It makes no heap call.
///
/// ```
/// use frame_telemetry::Printable;
///
/// assert_eq!(Printable("Épée\n\u{1b}[2J").to_string(), r"Épée\n\u{1b}[2J");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders {
                write!(f, "{}", c.escape_default())
            } else {
                f.write_char(c)
            }
        })
    }
}

/// Keeps as much of a text as fits in `N` bytes, with no heap call.
#[derive(Default)]
pub(crate) struct Truncated<const N: usize>(pub(crate) ArrayString<N>);

impl<const N: usize> Write for Truncated<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(self.0.remaining_capacity());
        self.0.push_str(&text[..fits]);
        (fits == text.len()).then_some(()).ok_or(fmt::Error)
    }
}

/// A size such as `8.0 MiB`.
pub(crate) fn size(bytes: u64) -> impl Display {
    bytesize::ByteSize(bytes)
}

/// A size, or a count to two decimal places.
pub(super) fn amount(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Bytes => size(value.round() as u64).to_string(),
        Unit::Count => ((value * 100.0).round() / 100.0).to_string(),
    }
}

/// The row's name, and what it stands for unless it is a system.
pub(super) fn label(row: &Row) -> String {
    let name = &row.name;
    match row.kind {
        RowKind::Zone if row.is_nested => format!("{name} (zone, within other rows)"),
        RowKind::System | RowKind::Zone => name.clone(),
        RowKind::Condition => format!("{name} (run condition)"),
        RowKind::Observer => format!("{name} (observer)"),
        RowKind::Thread => format!("{name} (thread)"),
        RowKind::Background => format!("{name} (background)"),
        RowKind::Outside => format!("({name})"),
    }
}

/// A change of size such as `+8.0 MiB`.
pub(crate) fn change(bytes: i64) -> String {
    let sign = ["-", "", "+"][(bytes.signum() + 1) as usize];
    format!("{sign}{}", size(bytes.unsigned_abs()))
}

/// Rows of text under a header, for the terminal and the page alike. The last column holds the
/// name, so that a name of any length or script leaves the figures in line.
pub(crate) struct Table {
    pub(crate) header: Vec<&'static str>,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header: Vec<_> = self.header.iter().map(ToString::to_string).collect();
        let lines = || std::iter::once(&header).chain(&self.rows);
        let widths: Vec<_> = (0..header.len())
            .map(|column| lines().map(|line| line[column].len()).max().unwrap_or(0))
            .collect();
        for (name, figures) in lines().filter_map(|line| line.split_last()) {
            for (figure, width) in figures.iter().zip(&widths) {
                write!(f, "{figure:>width$}  ")?;
            }
            writeln!(f, "{}", Printable(name))?;
        }
        Ok(())
    }
}
