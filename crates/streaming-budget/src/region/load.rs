//! Filling a block from a reader.

use std::{
    error::Error,
    fmt,
    io::{self, ErrorKind, Read},
};

use super::Block;

impl Block {
    /// Fills the whole block from `reader`, and reads no further.
    ///
    /// This takes the block by value, so that an error or a panic gives its bytes back and a
    /// half-filled block cannot be used by mistake. To keep the block whatever happens, pass it to
    /// [`Read::read_exact`] instead.
    ///
    /// ```
    /// let (level, _) = streaming_budget::Region::with_capacity(1024).split();
    /// let block = level.try_alloc(6)?;
    /// let loader = std::thread::spawn(move || block.load(&b"forest"[..]));
    /// assert_eq!(&loader.join().unwrap()?[..], b"forest");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the reader fails, or ends before the block is full. Interrupted reads are retried.
    pub fn load(mut self, reader: impl Read) -> Result<Self, LoadError> {
        match self.read_from(reader)? {
            read_bytes if read_bytes == self.len() => Ok(self),
            read_bytes => Err(self.load_error(read_bytes, ErrorKind::UnexpectedEof.into())),
        }
    }

    /// Reads until `reader` ends or the block is full, then [shrinks](Self::shrink_to) the block
    /// to what was read. Use it where only an upper bound is known, as with a decompressor.
    ///
    /// # Errors
    ///
    /// If the reader fails. The block's bytes are given back.
    pub fn load_at_most(mut self, reader: impl Read) -> Result<Self, LoadError> {
        let read_bytes = self.read_from(reader)?;
        self.shrink_to(read_bytes);
        Ok(self)
    }

    fn read_from(&mut self, mut reader: impl Read) -> Result<usize, LoadError> {
        let mut filled = 0;
        while filled < self.len() {
            match reader.read(&mut self[filled..]) {
                Ok(0) => break,
                Ok(count) if count <= self.len() - filled => filled += count,
                // The reader claims more bytes than it had room for.
                Ok(_) => return Err(self.load_error(filled, ErrorKind::InvalidData.into())),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(self.load_error(filled, error)),
            }
        }
        Ok(filled)
    }

    fn load_error(&self, read_bytes: usize, cause: io::Error) -> LoadError {
        LoadError {
            label: self.info().label,
            len: self.len(),
            read_bytes,
            cause,
        }
    }
}

/// A [load](Block::load) failed, and its block was given back.
#[derive(Debug)]
#[non_exhaustive]
pub struct LoadError {
    /// The block's label, or the empty string.
    pub label: &'static str,
    /// The block's length in bytes.
    pub len: usize,
    /// The bytes that had arrived.
    pub read_bytes: usize,
    /// The reader's error, or [`ErrorKind::UnexpectedEof`] for a short read. It is part of this
    /// error's message.
    pub cause: io::Error,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.label {
            "" => f.write_str("loading a block")?,
            label => write!(f, "loading \"{label}\"")?,
        }
        write!(
            f,
            " stopped after {} of {} bytes: {}",
            self.read_bytes, self.len, self.cause
        )
    }
}

impl Error for LoadError {}
