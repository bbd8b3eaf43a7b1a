//! Text that is built piece by piece in an arena.

#![expect(unsafe_code, reason = "keeps its bytes valid UTF-8")]

use core::borrow::Borrow;
use core::cmp::Ordering;
use core::hash::{Hash, Hasher};
use core::ops::{Deref, DerefMut};
use core::{fmt, str};

use super::{Arena, ArenaVec};
use crate::ArenaFull;

/// A string in an arena, made by [`Arena::string`].
///
/// Its methods do what the standard string's do. Those that add text panic if the arena cannot
/// provide the room, and `write!` returns an error.
#[derive(Clone)]
pub struct ArenaString<'a>(
    /// Always whole UTF-8: each method adds or removes whole characters, or changes nothing.
    ArenaVec<'a, u8>,
);

impl Arena {
    /// An empty string. While it is the newest allocation, it grows without copying.
    ///
    /// ```
    /// use std::fmt::Write;
    ///
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// let mut line = arena.string();
    /// for (name, score) in [("red", 3), ("blue", 5)] {
    ///     write!(line, "{name}: {score}, ")?;
    /// }
    /// line.truncate(line.len() - 2);
    /// assert_eq!(line, "red: 3, blue: 5");
    /// # Ok::<(), std::fmt::Error>(())
    /// ```
    #[inline]
    #[must_use]
    pub fn string(&self) -> ArenaString<'_> {
        ArenaString(self.vec())
    }

    /// Formats text into the arena.
    ///
    /// ```
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// let damage = 12.34;
    /// assert_eq!(arena.format(format_args!("-{damage:.1} hp")), "-12.3 hp");
    /// ```
    ///
    /// # Panics
    ///
    /// If the arena cannot hold the text, or a formatting trait returns an error.
    pub fn format(&self, text: fmt::Arguments<'_>) -> &mut str {
        /// Panics with the arena's figures, where the string itself gives a bare error.
        struct Pushing<'a>(ArenaString<'a>);
        impl fmt::Write for Pushing<'_> {
            fn write_str(&mut self, piece: &str) -> fmt::Result {
                self.0.push_str(piece);
                Ok(())
            }
        }
        let mut writer = Pushing(self.string());
        fmt::write(&mut writer, text).expect("a formatting trait returned an error of its own");
        writer.0.shrink_to_fit();
        writer.0.leak()
    }
}

impl<'a> ArenaString<'a> {
    /// How many bytes it can hold without growing.
    #[inline]
    #[must_use]
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    /// Makes room for `more` bytes.
    #[inline]
    #[track_caller]
    pub fn reserve(&mut self, more: usize) {
        self.0.reserve(more);
    }

    /// Makes room for `more` bytes.
    ///
    /// # Errors
    ///
    /// If the arena cannot provide the room. The string is unchanged.
    #[inline]
    pub fn try_reserve(&mut self, more: usize) -> Result<(), ArenaFull> {
        self.0.try_reserve(more)
    }

    /// Gives back the room past the end, if this is the arena's newest allocation.
    #[inline]
    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    /// Adds a character at the end.
    #[inline]
    #[track_caller]
    pub fn push(&mut self, character: char) {
        self.push_str(character.encode_utf8(&mut [0; 4]));
    }

    /// Adds text at the end.
    #[inline]
    #[track_caller]
    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    /// Adds text at the byte offset `index`.
    ///
    /// # Panics
    ///
    /// If `index` is past the end or inside a character.
    #[track_caller]
    pub fn insert_str(&mut self, index: usize, text: &str) {
        self.expect_boundary(index);
        self.push_str(text);
        self.0[index..].rotate_right(text.len());
    }

    /// Removes the last character.
    pub fn pop(&mut self) -> Option<char> {
        let (index, character) = self.char_indices().next_back()?;
        self.0.truncate(index);
        Some(character)
    }

    /// Removes all past the first `len` bytes.
    ///
    /// # Panics
    ///
    /// If that would split a character.
    #[track_caller]
    pub fn truncate(&mut self, len: usize) {
        self.expect_boundary(len.min(self.len()));
        self.0.truncate(len);
    }

    #[track_caller]
    fn expect_boundary(&self, index: usize) {
        assert!(
            self.is_char_boundary(index),
            "byte {index} is not between the characters of this string of {} bytes",
            self.len()
        );
    }

    /// Removes all of the text, and keeps the room.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The text.
    #[inline]
    #[must_use]
    pub fn as_str(&self) -> &str {
        self
    }

    /// Turns it into text that lasts as long as the arena's other allocations.
    #[doc(alias = "into_bump_str")]
    #[inline]
    #[must_use]
    pub fn leak(self) -> &'a mut str {
        // SAFETY: the bytes are whole UTF-8.
        unsafe { str::from_utf8_unchecked_mut(self.0.leak()) }
    }
}

impl Deref for ArenaString<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        // SAFETY: the bytes are whole UTF-8.
        unsafe { str::from_utf8_unchecked(&self.0) }
    }
}

impl DerefMut for ArenaString<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut str {
        // SAFETY: the bytes are whole UTF-8.
        unsafe { str::from_utf8_unchecked_mut(&mut self.0) }
    }
}

/// A piece that does not fit is an error, and is left out whole.
impl fmt::Write for ArenaString<'_> {
    #[inline]
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.try_reserve(piece.len()).map_err(|_| fmt::Error)?;
        self.push_str(piece);
        Ok(())
    }
}

impl Extend<char> for ArenaString<'_> {
    fn extend<I: IntoIterator<Item = char>>(&mut self, characters: I) {
        characters.into_iter().for_each(|next| self.push(next));
    }
}

impl<'p> Extend<&'p str> for ArenaString<'_> {
    fn extend<I: IntoIterator<Item = &'p str>>(&mut self, pieces: I) {
        pieces.into_iter().for_each(|piece| self.push_str(piece));
    }
}

impl AsRef<str> for ArenaString<'_> {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for ArenaString<'_> {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for ArenaString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), f)
    }
}

impl fmt::Debug for ArenaString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl<Text: AsRef<str> + ?Sized> PartialEq<Text> for ArenaString<'_> {
    fn eq(&self, other: &Text) -> bool {
        self.as_str() == other.as_ref()
    }
}

impl Eq for ArenaString<'_> {}

impl PartialOrd for ArenaString<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ArenaString<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}

impl Hash for ArenaString<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}
