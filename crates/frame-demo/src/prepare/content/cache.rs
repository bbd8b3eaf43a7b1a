//! A folder of content files, of bounded size, that any number of runs may share.
//!
//! A file is written under a temporary name and then renamed, so it is whole or absent. It is
//! checked before use, and replaced if damaged. A run keeps its files open, so another run may
//! replace or evict them at any time.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use streaming_budget::PackedRecords;

use crate::engine::records::{ALIGN, Records};
use crate::prepare::headroom::Headroom;
use crate::prepare::{input, limits};

const MAX_BYTES: u64 = 256 << 20;

/// A longer file cannot be one of ours, and is replaced unread.
const MAX_FILE_BYTES: u64 = 2 * limits::ITEM_BYTES as u64;

/// Our files' names start and end with these, so that trimming touches nothing else.
const PREFIX: &str = "content-";
const SUFFIX: &str = ".records";

/// A content file, open and known to be whole.
#[derive(Clone)]
pub struct Stored {
    /// What messages call it.
    pub name: String,
    pub file: Arc<File>,
    pub len: usize,
}

impl Stored {
    /// The bytes that it takes in a region, padding included.
    pub fn held_bytes(&self) -> usize {
        self.len.next_multiple_of(ALIGN)
    }
}

pub struct Cache {
    folder: PathBuf,
    max_bytes: u64,
    writable: bool,
}

impl Cache {
    /// The cache at `FRAME_DEMO_CACHE`, or else in the user's cache folder.
    pub fn for_user() -> Self {
        let named = env::var_os("FRAME_DEMO_CACHE").filter(|folder| !folder.is_empty());
        Self::at(named.map_or_else(
            || {
                dirs::cache_dir()
                    .unwrap_or_else(env::temp_dir)
                    .join("frame-demo")
            },
            PathBuf::from,
        ))
    }

    pub fn at(folder: PathBuf) -> Self {
        Self {
            folder,
            max_bytes: MAX_BYTES,
            writable: true,
        }
    }

    /// The file for `key`, built if need be. If the cache cannot be written, a temporary file.
    pub fn get(
        &mut self,
        name: String,
        key: u64,
        build: impl FnOnce() -> Result<Records>,
        say: &mut dyn FnMut(&str),
    ) -> Result<Stored> {
        let path = self.folder.join(format!("{PREFIX}{key:016x}{SUFFIX}"));
        let cached_len = input::regular_len(&path)
            .ok()
            .filter(|&len| len <= MAX_FILE_BYTES);
        Headroom::check(cached_len.unwrap_or(0), format_args!("checking {name}"))?;
        let file = match cached_len.and_then(|len| open_whole(&path, len as usize, key)) {
            Some(file) => file,
            None => {
                let mut records = build()?;
                // The key is stored as the last record, so that a valid file of other content is noticed.
                records.push(&[key]);
                self.create(&path, &records, say)?
            }
        };
        let len = file.metadata()?.len().try_into()?;
        Ok(Stored {
            name,
            file: Arc::new(file),
            len,
        })
    }

    fn create(
        &mut self,
        path: &Path,
        records: &Records,
        say: &mut dyn FnMut(&str),
    ) -> Result<File> {
        if self.writable {
            match self.publish(path, records) {
                Ok(file) => return Ok(file),
                Err(error) => say(&format!(
                    "cannot write to the cache {} ({}); using temporary files",
                    self.folder.display(),
                    error.kind()
                )),
            }
            self.writable = false;
        }
        let file = tempfile::tempfile().and_then(|file| write(&file, records).map(|()| file));
        file.with_context(|| {
            format!("cannot write the demo's content to the cache {} or to {}; set FRAME_DEMO_CACHE to a folder with room", self.folder.display(), env::temp_dir().display())
        })
    }

    fn publish(&self, path: &Path, records: &Records) -> io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        let partial = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(&format!(".partial{SUFFIX}"))
            .tempfile_in(&self.folder)?;
        write(partial.as_file(), records)?;
        // If the rename fails, as when another run has trimmed the file, it is still ours to read.
        let file = partial
            .persist(path)
            .unwrap_or_else(|error| error.file.into_file());
        self.trim();
        Ok(file)
    }

    /// Removes the files used longest ago, and what killed runs left, until the rest fit the bound.
    pub fn trim(&self) {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .filter(|entry| {
                entry
                    .file_name()
                    .to_str()
                    .is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
            })
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        files.sort();
        let mut total = 0;
        for (_, len, path) in files.into_iter().rev() {
            total += len;
            if total > self.max_bytes {
                // Another run may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn write(file: &File, records: &Records) -> io::Result<()> {
    let mut writer = BufWriter::new(file);
    records.write(&mut writer)?;
    writer.flush()
}

/// The file, if it is undamaged, `len` bytes long and was made for `key`.
fn open_whole(path: &Path, len: usize, key: u64) -> Option<File> {
    let mut file = File::open(path).ok()?;
    let mut aligned = vec![glam::Vec4::ZERO; len.div_ceil(ALIGN)];
    let bytes = &mut bytemuck::cast_slice_mut(&mut aligned)[..len];
    file.read_exact(bytes).ok()?;
    let records = PackedRecords::open(&*bytes).ok()?;
    if records.packed_len() != len || records.iter().next_back()?.1 != key.to_ne_bytes() {
        return None;
    }
    // Marks it as recently used, where the cache can be written.
    let _ = file.set_modified(SystemTime::now());
    Some(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether getting `key` had to build it.
    fn builds(cache: &mut Cache, key: u64) -> bool {
        let mut built = false;
        let build = || {
            built = true;
            let mut records = Records::default();
            records.push(&[key; 1000]);
            Ok(records)
        };
        cache
            .get(String::new(), key, build, &mut |line| panic!("{line}"))
            .unwrap();
        built
    }

    #[test]
    fn the_cache_keeps_to_its_bound_and_touches_only_its_own_files() {
        let folder = tempfile::tempdir().unwrap();
        let (notes, killed) = (
            folder.path().join("notes.txt"),
            folder.path().join("content-x.partial.records"),
        );
        fs::write(&notes, [0; 50_000]).unwrap();
        fs::write(&killed, [0; 50_000]).unwrap();
        let mut cache = Cache {
            max_bytes: 30_000,
            ..Cache::at(folder.path().into())
        };
        for key in 0..10 {
            assert!(builds(&mut cache, key));
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1 + 3);
        assert!(notes.exists() && !killed.exists());
    }

    #[test]
    fn a_whole_file_is_reused_and_any_other_is_rebuilt() {
        let folder = tempfile::tempdir().unwrap();
        let mut cache = Cache::at(folder.path().into());
        assert!(builds(&mut cache, 1) && builds(&mut cache, 2) && !builds(&mut cache, 1));
        let path = |key: u64| folder.path().join(format!("content-{key:016x}.records"));
        let (whole, other) = (fs::read(path(1)).unwrap(), fs::read(path(2)).unwrap());
        let mut flipped = whole.clone();
        flipped[4000] ^= 1;
        for damaged in [
            &[][..],
            &whole[..100],
            &flipped,
            &other,
            &[&whole[..], b"more"].concat(),
        ] {
            fs::write(path(1), damaged).unwrap();
            assert!(builds(&mut cache, 1) && !builds(&mut cache, 1));
        }
    }
}
