//! Labels made at run time, and how names and sizes are written for people.

use std::{
    fmt::{self, Display, Write},
    ops::Deref,
};

/// A name made at run time, such as a file's path. It derefs to `str`.
///
/// The text is held inline, so a label is `Copy` and never calls the heap. Text longer than
/// [`MAX_LEN`](Self::MAX_LEN) keeps its end, which is where a path has its file name.
///
/// ```
/// use streaming_budget::Label;
///
/// assert_eq!(&*Label::new(format_args!("tiles/{}_{}.bin", 3, 4)), "tiles/3_4.bin");
/// let long = Label::new(format_args!("{}forest.bin", "folder/".repeat(20)));
/// assert!(long.starts_with('…') && long.ends_with("/forest.bin"));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label {
    /// UTF-8, then zeros.
    bytes: [u8; Self::MAX_LEN],
    len: u8,
}

impl Label {
    /// The most bytes that a label holds.
    pub const MAX_LEN: usize = 79;

    pub(crate) const EMPTY: Self = Self {
        bytes: [0; Self::MAX_LEN],
        len: 0,
    };

    /// Formats `text` into a label.
    #[must_use]
    pub fn new(text: impl Display) -> Self {
        const ELLIPSIS: &str = "…";
        let mut tail = Tail {
            label: Self::EMPTY,
            is_cut: false,
        };
        // Only `text` itself can fail, and then what it wrote is the best name there is.
        let _ = write!(tail, "{text}");
        if tail.is_cut {
            tail.push(ELLIPSIS);
            let len = tail.label.len();
            tail.label.bytes[..len].rotate_right(ELLIPSIS.len());
        }
        tail.label
    }

    /// This label, or `fixed` if it is empty.
    pub(crate) fn or<'a>(&'a self, fixed: &'a str) -> &'a str {
        if self.len == 0 { fixed } else { self }
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len.into()]).expect("a label is cut between characters")
    }
}

/// Control characters are written as escapes, so that a label cannot steer a terminal.
impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printable(&**self).fmt(f)
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}

/// Keeps the end of what is written to it.
struct Tail {
    label: Label,
    is_cut: bool,
}

impl Tail {
    /// Appends `text`, which fits in a label, and drops characters from the start to make room.
    fn push(&mut self, text: &str) {
        let len = self.label.len();
        let excess = (len + text.len()).saturating_sub(Label::MAX_LEN);
        let cut = self.label.ceil_char_boundary(excess);
        self.is_cut |= cut > 0;
        let (kept, bytes) = (len - cut, &mut self.label.bytes);
        bytes.copy_within(cut..len, 0);
        bytes[kept..].fill(0);
        bytes[kept..][..text.len()].copy_from_slice(text.as_bytes());
        self.label.len = (kept + text.len()) as u8;
    }
}

impl Write for Tail {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let start = text.ceil_char_boundary(text.len().saturating_sub(Label::MAX_LEN));
        if start > 0 {
            (self.label, self.is_cut) = (Label::EMPTY, true);
        }
        self.push(&text[start..]);
        Ok(())
    }
}

/// Shows users' text with control characters and Unicode's direction overrides as Rust escapes.
pub(crate) struct Printable<T>(pub(crate) T);

impl<T: Display> Display for Printable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(Escaping(f), "{}", self.0)
    }
}

struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| {
            let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders {
                write!(self.0, "{}", c.escape_default())
            } else {
                self.0.write_char(c)
            }
        })
    }
}

/// A number of bytes, as people read it.
pub(crate) struct Size {
    pub(crate) bytes: usize,
    pub(crate) exact: bool,
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MIB: usize = 1 << 20;
        if self.exact || self.bytes < MIB {
            write!(f, "{} B", self.bytes)
        } else {
            write!(f, "{:.1} MiB", self.bytes as f64 / MIB as f64)
        }
    }
}
