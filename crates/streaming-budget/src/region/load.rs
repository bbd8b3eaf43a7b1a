//! Filling a block from a reader.

use std::{
    error::Error,
    fmt,
    io::{self, ErrorKind, Read},
};

use super::Block;
use crate::{Label, text::Printable};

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
        let read_bytes = self.read_from(reader)?;
        self.if_full(read_bytes)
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
            let result = reader.read(&mut self[filled..]);
            if !self.count_read(&mut filled, result)? {
                break;
            }
        }
        Ok(filled)
    }

    /// Adds what one read brought to `filled`, and says whether the reader may have more.
    fn count_read(&self, filled: &mut usize, result: io::Result<usize>) -> Result<bool, LoadError> {
        match result {
            Ok(0) => return Ok(false),
            Ok(count) if count <= self.len() - *filled => *filled += count,
            // The reader claims more bytes than it had room for.
            Ok(_) => return Err(self.load_error(*filled, ErrorKind::InvalidData.into())),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(self.load_error(*filled, error)),
        }
        Ok(true)
    }

    fn if_full(self, read_bytes: usize) -> Result<Self, LoadError> {
        if read_bytes < self.len() {
            return Err(self.load_error(read_bytes, ErrorKind::UnexpectedEof.into()));
        }
        Ok(self)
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

#[cfg(feature = "async")]
impl Block {
    /// [`load`](Self::load), from an async reader such as the `Reader` of one of Bevy's asset
    /// sources. Dropping the future gives the block's bytes back. It needs the `async` feature.
    ///
    /// # Errors
    ///
    /// If the reader fails, or ends before the block is full.
    pub async fn load_async(
        mut self,
        reader: impl futures_io::AsyncRead,
    ) -> Result<Self, LoadError> {
        let read_bytes = self.read_from_async(reader).await?;
        self.if_full(read_bytes)
    }

    /// [`load_at_most`](Self::load_at_most), from an async reader. It needs the `async` feature.
    ///
    /// # Errors
    ///
    /// If the reader fails. The block's bytes are given back.
    pub async fn load_at_most_async(
        mut self,
        reader: impl futures_io::AsyncRead,
    ) -> Result<Self, LoadError> {
        let read_bytes = self.read_from_async(reader).await?;
        self.shrink_to(read_bytes);
        Ok(self)
    }

    async fn read_from_async(
        &mut self,
        reader: impl futures_io::AsyncRead,
    ) -> Result<usize, LoadError> {
        let mut reader = std::pin::pin!(reader);
        let mut filled = 0;
        while filled < self.len() {
            let room = &mut self[filled..];
            let result = std::future::poll_fn(|task| reader.as_mut().poll_read(task, room)).await;
            if !self.count_read(&mut filled, result)? {
                break;
            }
        }
        Ok(filled)
    }
}

/// A [load](Block::load) failed, and its block was given back.
#[derive(Debug)]
#[non_exhaustive]
pub struct LoadError {
    /// The block's label, which is empty if it was given none.
    pub label: Label,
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
        match self.label.as_str() {
            "" => f.write_str("loading a block")?,
            label => write!(f, "loading \"{}\"", Printable(label))?,
        }
        write!(f, " {}", self.ending())
    }
}

impl LoadError {
    /// The part of the message that follows the block's name.
    pub(crate) fn ending(&self) -> impl fmt::Display {
        let (read_bytes, len, cause) = (self.read_bytes, self.len, Printable(&self.cause));
        fmt::from_fn(move |f| write!(f, "stopped after {read_bytes} of {len} bytes: {cause}"))
    }
}

impl Error for LoadError {}

/// Keeps the cause's kind, and boxes the rest.
impl From<LoadError> for io::Error {
    fn from(error: LoadError) -> Self {
        Self::new(error.cause.kind(), error)
    }
}
