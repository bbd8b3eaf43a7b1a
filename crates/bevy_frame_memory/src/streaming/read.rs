//! Reading one file into its block, through Bevy's asset sources.

use std::io::{self, ErrorKind, SeekFrom};

use bevy_asset::{
    AssetPath, AssetServer, AssetServerMode, AsyncReadExt, AsyncSeekExt,
    io::{AssetReaderError, Reader},
};
use bevy_tasks::futures_lite::io::{copy, sink};
use streaming_budget::{Block, Load};

/// Fills `block`, or finds the file's size if `block` is empty. Unless its length `is_stated`, the file
/// may have changed since it was measured. No file over `limit` can fit.
pub(super) async fn read(
    server: AssetServer,
    path: AssetPath<'static>,
    load: Load<Block>,
    block: Block,
    is_stated: bool,
    limit: usize,
) {
    let mut reader = match open(&server, &path).await {
        Ok(reader) => reader,
        Err(error) => {
            drop(block);
            return load.finish(Err(error));
        }
    };
    if !block.is_empty() {
        let (len, filled) = (block.len(), fill(block, &mut *reader).await);
        if filled.is_err()
            && !is_stated
            && let Ok(mut reader) = open(&server, &path).await
            && let Ok(now) = measure(&mut *reader, limit).await
            && now != len
        {
            return load.retry_with_len(now);
        }
        return load.finish(filled);
    }
    match measure(&mut *reader, limit).await {
        Ok(len @ 1..) => {
            drop(block);
            load.retry_with_len(len);
        }
        empty_or_failed => load.finish(empty_or_failed.map(|_| block)),
    }
}

async fn open<'a>(
    server: &'a AssetServer,
    path: &'a AssetPath<'static>,
) -> io::Result<Box<dyn Reader + 'a>> {
    if path.is_unapproved() {
        let message = "the path leads out of its asset source";
        return Err(io::Error::new(ErrorKind::PermissionDenied, message));
    }
    let source = server.get_source(path.source()).map_err(io::Error::other)?;
    let files = match server.mode() {
        AssetServerMode::Unprocessed => source.reader(),
        AssetServerMode::Processed => source.processed_reader().map_err(io::Error::other)?,
    };
    files.read(path.path()).await.map_err(|error| match error {
        AssetReaderError::NotFound(_) => io::Error::new(ErrorKind::NotFound, error),
        AssetReaderError::Io(cause) => io::Error::new(cause.kind(), cause),
        AssetReaderError::HttpError(_) => io::Error::other(error),
    })
}

async fn fill(block: Block, reader: &mut dyn Reader) -> io::Result<Block> {
    let block = block.load_async(&mut *reader).await?;
    if reader.read(&mut [0]).await? > 0 {
        let message = format!("the file is longer than the {} bytes expected", block.len());
        return Err(io::Error::new(ErrorKind::InvalidData, message));
    }
    Ok(block)
}

async fn measure(reader: &mut dyn Reader, limit: usize) -> io::Result<usize> {
    let len = match reader.seekable() {
        Ok(reader) => {
            let len = reader.seek(SeekFrom::End(0)).await;
            // On some systems a folder opens like a file, and only a read reports the mistake.
            // Seeking to a folder's end may give an offset that makes the read fail with
            // `InvalidInput`. For a real file, the read is at the end and so costs no read-ahead.
            let probe = reader.read(&mut [0]).await;
            probe.map_err(|error| match error.kind() {
                ErrorKind::InvalidInput => ErrorKind::IsADirectory.into(),
                _ => error,
            })?;
            len?
        }
        Err(_) => copy(reader.take(limit as u64 + 1), sink()).await?,
    };
    Ok(len.try_into().unwrap_or(usize::MAX))
}
