//! Reading the files that users name.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::prepare::headroom::Headroom;
use crate::prepare::limits::at_most;

/// The length of a regular file. Anything else is refused unopened, as opening a pipe can block.
pub fn regular_len(path: &Path) -> Result<u64> {
    let metadata = fs::metadata(path)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    Ok(metadata.len())
}

/// The first `len` bytes of a regular file, or all of it if it is shorter.
pub fn read_start(path: &Path, len: u64) -> Result<Vec<u8>> {
    let expected = len.min(regular_len(path)?);
    Headroom::check(expected, "reading it")?;
    let mut bytes = Vec::with_capacity(expected.try_into()?);
    File::open(path)?.take(len).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A whole regular file of at most `limit` bytes.
pub fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let len = regular_len(path)?;
    at_most("bytes in the file", len, limit as u64)?;
    read_start(path, len)
}

/// Refuses what Git leaves in place of a large file that it has not fetched.
pub fn refuse_placeholder(bytes: &[u8]) -> Result<()> {
    ensure!(
        !bytes.starts_with(b"version https://git-lfs"),
        "it is a Git LFS pointer, not the data; run `git lfs pull`"
    );
    Ok(())
}
