//! Labels, and how names and sizes are written for people.

use std::{
    fmt::{self, Display, Write},
    ops::Deref,
};

/// What errors, snapshots and profilers call a block, such as its file's path. It derefs to `str`.
///
/// The text is held inline, so a label is `Copy` and never calls the heap. Text longer than
/// [`MAX_LEN`](Self::MAX_LEN) keeps its start and its end, with `…` in place of the middle. The end
/// is the longer part, since that is where a path has its file name.
///
/// ```
/// use streaming_budget::Label;
///
/// assert_eq!(Label::new(format_args!("tiles/{}_{}.bin", 3, 4)), "tiles/3_4.bin");
/// let long = Label::new(format_args!("dlc://{}forest.bin", "folder/".repeat(20)));
/// assert!(long.starts_with("dlc://") && long.contains('…') && long.ends_with("/forest.bin"));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label {
    /// UTF-8, then zeros.
    bytes: [u8; Self::MAX_LEN],
    len: u8,
}

impl Label {
    /// The most bytes that a label holds.
    // Any more, and Clippy's `result_large_err` would fire on users' functions that return a
    // `LoadError`.
    pub const MAX_LEN: usize = 95;

    pub(crate) const EMPTY: Self = Self {
        bytes: [0; Self::MAX_LEN],
        len: 0,
    };

    /// Formats `text` into a label.
    #[must_use]
    pub fn new(text: impl Display) -> Self {
        let mut writer = LabelWriter {
            label: Self::EMPTY,
            end_at: None,
        };
        // Only `text` itself can fail, and then what it wrote is the best name there is.
        let _ = write!(writer, "{text}");
        writer.label
    }

    /// The label's text, with no escapes.
    #[must_use]
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len.into()]).expect("a label is cut between characters")
    }

    /// Appends `text`, which must fit.
    fn push(&mut self, text: &str) {
        self.bytes[self.len.into()..][..text.len()].copy_from_slice(text.as_bytes());
        self.len += text.len() as u8;
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq<str> for Label {
    fn eq(&self, text: &str) -> bool {
        self.as_str() == text
    }
}

impl PartialEq<&str> for Label {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == *text
    }
}

/// Control characters are written as escapes, so that a label cannot steer a terminal. A label that
/// has none is padded to the format's width, as a `str` is.
impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.contains(needs_escape) {
            Printable(self.as_str()).fmt(f)
        } else {
            f.pad(self)
        }
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

/// Builds a label from text that arrives in pieces, and cuts out the middle once it is too long.
struct LabelWriter {
    label: Label,
    /// Once the text has been cut, the offset just past the ellipsis.
    end_at: Option<usize>,
}

impl LabelWriter {
    /// The most bytes that are kept before the ellipsis. That leaves 76 for the end.
    const START_LEN: usize = 16;
    const ELLIPSIS: &str = "…";

    /// Appends `text` to a label that is too full for it, by dropping characters from the middle.
    fn cut_and_push(&mut self, mut text: &str) {
        let mut old = self.label;
        let mut new = Label::EMPTY;
        let old_end = if let Some(end_at) = self.end_at {
            new.push(&old[..end_at]);
            &old[end_at..]
        } else {
            // The start may be in `text` still, so fill the label before splitting it.
            let (fits, rest) = text.split_at(text.floor_char_boundary(Label::MAX_LEN - old.len()));
            old.push(fits);
            text = rest;
            let (start, end) = old.split_at(old.floor_char_boundary(Self::START_LEN));
            new.push(start);
            new.push(Self::ELLIPSIS);
            self.end_at = Some(new.len());
            end
        };
        let mut excess = (new.len() + old_end.len() + text.len()) - Label::MAX_LEN;
        for piece in [old_end, text] {
            let cut = piece.ceil_char_boundary(excess);
            new.push(&piece[cut..]);
            excess = excess.saturating_sub(cut);
        }
        self.label = new;
    }
}

impl Write for LabelWriter {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.len() <= Label::MAX_LEN - self.label.len() {
            self.label.push(text);
        } else {
            self.cut_and_push(text);
        }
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
            if needs_escape(c) {
                write!(self.0, "{}", c.escape_default())
            } else {
                self.0.write_char(c)
            }
        })
    }
}

fn needs_escape(c: char) -> bool {
    let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || reorders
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
