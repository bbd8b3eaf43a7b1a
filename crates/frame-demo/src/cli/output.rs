//! Where results go. A file is checked before the run, and written whole or not at all.

use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use frame_telemetry::Printable;
use tempfile::NamedTempFile;

/// Tells the user one line, in which names from files stay text. It never fails.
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
    /// A device or a pipe, which cannot be.
    Stream(PathBuf),
}

impl Destination {
    fn check(path: &Path) -> Result<Self> {
        // By these names, a stream that is redirected to a file would look like that file.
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
        // One byte shows a disk that is already full.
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
            Self::StandardOutput => ("standard output".into(), buffered(&mut io::stdout().lock())),
            Self::StandardError => ("standard error".into(), buffered(&mut io::stderr().lock())),
            Self::Stream(path) => (
                path.to_string_lossy(),
                OpenOptions::new()
                    .append(true)
                    .open(path)
                    .and_then(|mut stream| buffered(&mut stream)),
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
    pub fn write(&self, results: &impl Results) -> Result<()> {
        let is_taken = [&self.json, &self.html, &self.screenshot]
            .contains(&&Some(Destination::StandardOutput));
        let text = if is_taken {
            Destination::StandardError
        } else {
            Destination::StandardOutput
        };
        let outcomes = [
            text.write(|out| results.text(out)),
            self.json
                .as_ref()
                .map_or(Ok(()), |json| json.write(|out| results.json(out))),
            self.html
                .as_ref()
                .map_or(Ok(()), |html| html.write(|out| results.html(out))),
        ];
        let failures: Vec<_> = outcomes
            .into_iter()
            .filter_map(Result::err)
            .map(|error| format!("{error:#}"))
            .collect();
        ensure!(failures.is_empty(), "{}", failures.join("; "));
        Ok(())
    }
}
