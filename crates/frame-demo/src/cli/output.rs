//! Where results go. A file is checked before the run, and written whole or not at all.

use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use frame_telemetry::Printable;
use tempfile::NamedTempFile;

use super::signals;

/// Prints a line to standard error, with control characters escaped. It ignores a failed write.
pub fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", Printable(line));
}

/// A run or a comparison, in its three forms.
pub trait Results {
    fn text(&self, out: &mut dyn Write) -> io::Result<()>;
    fn json(&self, out: &mut dyn Write) -> io::Result<()>;
    fn html(&self, out: &mut dyn Write) -> io::Result<()>;
}

#[derive(PartialEq)]
pub enum Destination {
    StandardOutput,
    StandardError,
    /// A regular file, with links resolved, which is replaced by a rename.
    File(PathBuf),
    /// A device or a pipe, which is written in place.
    Stream(PathBuf),
}

impl Destination {
    fn check(path: &Path) -> Result<Self> {
        // These go by name. If the stream is redirected to a file, that file must not be replaced.
        match path.to_str() {
            Some("-" | "/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1") => {
                return Ok(Self::StandardOutput);
            }
            Some("/dev/stderr" | "/dev/fd/2" | "/proc/self/fd/2") => {
                return Ok(Self::StandardError);
            }
            _ if path.starts_with("/dev/fd") && path.exists() => {
                return Ok(Self::Stream(path.into()));
            }
            _ => {}
        }
        let path = match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => bail!("it is a folder"),
            Ok(metadata) if !metadata.is_file() => return Ok(Self::Stream(path.into())),
            Ok(_) => OpenOptions::new()
                .write(true)
                .open(path)
                .and_then(|_| path.canonicalize())?,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let whole = std::path::absolute(path)?;
                let name = whole
                    .file_name()
                    .filter(|_| !path.to_string_lossy().ends_with(std::path::is_separator));
                let (folder, name) = whole
                    .parent()
                    .zip(name)
                    .context("it names a folder, not a file")?;
                folder
                    .canonicalize()
                    .context("its folder cannot be found")?
                    .join(name)
            }
            Err(error) => return Err(error.into()),
        };
        // Writing one byte finds out now whether the disk is full.
        beside(&path)?
            .write_all(b"\n")
            .map_err(|error| io::Error::from(error.kind()))?;
        Ok(Self::File(path))
    }

    pub fn write(&self, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            body(&mut out).and_then(|()| out.flush())
        };
        let (name, result) = match self {
            Self::StandardOutput => (
                "standard output".into(),
                signals::write_stream(|| Ok(io::stdout().lock()), buffered),
            ),
            Self::StandardError => (
                "standard error".into(),
                signals::write_stream(|| Ok(io::stderr().lock()), buffered),
            ),
            Self::Stream(path) => (
                path.to_string_lossy(),
                signals::write_stream(|| OpenOptions::new().append(true).open(path), buffered),
            ),
            Self::File(path) => {
                let replace = |mut file: NamedTempFile| {
                    buffered(file.as_file_mut())?;
                    file.as_file().sync_all()?;
                    file.persist(path).map(drop).map_err(|error| error.error)
                };
                (path.to_string_lossy(), beside(path).and_then(replace))
            }
        };
        match result {
            // The reader has all that it wants, as with `| head`.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            result => result.with_context(|| format!("cannot write {name}")),
        }
    }
}

/// A temporary file in the folder of `path`, with the permissions that `path` has or would get.
fn beside(path: &Path) -> io::Result<NamedTempFile> {
    let create = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
    let file = tempfile::Builder::new()
        .prefix(".frame-demo-")
        .make_in(path.parent().unwrap_or(path), create)?;
    if let Ok(metadata) = fs::metadata(path) {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(file)
}

pub struct Outputs {
    json: Option<Destination>,
    html: Option<Destination>,
    pub screenshot: Option<Destination>,
}

impl Outputs {
    /// Fails if an output cannot be written, or would replace another or one of `inputs`.
    pub fn check<'a>(
        json: Option<&Path>,
        html: Option<&Path>,
        screenshot: Option<&Path>,
        inputs: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<Self> {
        let inputs: Vec<_> = inputs
            .filter_map(|path| path.canonicalize().ok())
            .map(Destination::File)
            .collect();
        let check = |flag: &str, path: &Path| {
            let destination = Destination::check(path).and_then(|destination| {
                ensure!(
                    !inputs.contains(&destination),
                    "it is one of the run's inputs"
                );
                Ok(destination)
            });
            destination.with_context(|| format!("cannot write {flag} {}", path.display()))
        };
        let mut checked: Vec<(&str, Option<Destination>)> = Vec::new();
        for (flag, path) in [
            ("--json", json),
            ("--report", html),
            ("--screenshot", screenshot),
        ] {
            let destination = path.map(|path| check(flag, path)).transpose()?;
            let is_exclusive = !matches!(destination, Some(Destination::Stream(_)));
            let earlier = checked
                .iter()
                .find(|(_, other)| is_exclusive && *other == destination);
            if let Some(((earlier, _), path)) = earlier.zip(path) {
                bail!("{earlier} and {flag} are both {}", path.display());
            }
            checked.push((flag, destination));
        }
        let [json, html, screenshot] = std::array::from_fn(|index| checked[index].1.take());
        Ok(Self {
            json,
            html,
            screenshot,
        })
    }

    /// Writes each form, even if another has failed.
    pub fn write<R: Results>(&self, results: &R) -> Result<()> {
        let is_taken = [&self.json, &self.html, &self.screenshot]
            .contains(&&Some(Destination::StandardOutput));
        let text = if is_taken {
            Destination::StandardError
        } else {
            Destination::StandardOutput
        };
        type Form<R> = fn(&R, &mut dyn Write) -> io::Result<()>;
        let mut forms: [(_, Form<R>); 3] = [
            (Some(&text), R::text),
            (self.json.as_ref(), R::json),
            (self.html.as_ref(), R::html),
        ];
        // Files go first, so that a stream which nobody reads cannot hold them up.
        forms.sort_by_key(|(to, _)| !matches!(to, Some(Destination::File(_))));
        let failures: Vec<_> = forms
            .into_iter()
            .filter_map(|(to, form)| to?.write(|out| form(results, out)).err())
            .map(|error| format!("{error:#}"))
            .collect();
        ensure!(failures.is_empty(), "{}", failures.join("; "));
        Ok(())
    }
}
