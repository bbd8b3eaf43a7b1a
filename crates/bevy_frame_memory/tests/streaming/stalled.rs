//! An asset source whose readers cannot seek, as a network's cannot. The file `stalled` never
//! yields a byte, `endless` never ends, and any other holds its own name.

use std::{
    io::{self, Read},
    path::Path,
    pin::Pin,
    task::{Context, Poll},
};

use bevy_asset::io::{
    AssetReader, AssetReaderError, AssetSourceBuilder, PathStream, Reader, ReaderNotSeekableError,
    SeekableReader,
};
use bevy_tasks::futures_lite::AsyncRead;

pub fn source() -> AssetSourceBuilder {
    AssetSourceBuilder::new(|| Box::new(Source))
}

struct Source;

impl AssetReader for Source {
    async fn read<'a>(&'a self, path: &'a Path) -> Result<File<'a>, AssetReaderError> {
        Ok(File(path.file_stem().unwrap().as_encoded_bytes()))
    }

    async fn read_meta<'a>(&'a self, path: &'a Path) -> Result<File<'a>, AssetReaderError> {
        Err(AssetReaderError::NotFound(path.into()))
    }

    async fn read_directory<'a>(
        &'a self,
        path: &'a Path,
    ) -> Result<Box<PathStream>, AssetReaderError> {
        Err(AssetReaderError::NotFound(path.into()))
    }

    async fn is_directory<'a>(&'a self, _: &'a Path) -> Result<bool, AssetReaderError> {
        Ok(false)
    }
}

struct File<'a>(&'a [u8]);

impl AsyncRead for File<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        room: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        match self.0 {
            b"stalled" => Poll::Pending,
            b"endless" => Poll::Ready(Ok(room.len())),
            _ => Poll::Ready(self.0.read(room)),
        }
    }
}

impl Reader for File<'_> {
    fn seekable(&mut self) -> Result<&mut dyn SeekableReader, ReaderNotSeekableError> {
        Err(ReaderNotSeekableError)
    }
}
