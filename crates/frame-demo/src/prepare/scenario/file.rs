//! A scenario file's text and keys.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use toml::{Table, Value};

use super::{Scenario, value};
use crate::engine::animation::Role;
use crate::engine::memory::Mode;
use crate::prepare::import::{ClipChoice, ClipChoices};
use crate::prepare::limits::{SMALLEST_FORM, SMALLEST_SECTION};
use crate::prepare::{input, limits};

/// The newest version of the format.
const FORMAT: u64 = 1;

const KEYS: [&str; 16] = [
    "format",
    "frames",
    "characters",
    "workers",
    "memory",
    "seed",
    "fps",
    "models",
    "animations",
    "clips",
    "sections",
    "view_distance",
    "forms",
    "region",
    "arena",
    "pool",
];

/// Sets each field that the file has a key for. Models are relative to `folder`.
pub fn apply(bytes: &[u8], folder: &Path, scenario: &mut Scenario) -> Result<()> {
    input::refuse_placeholder(bytes)?;
    let table = parse(&decode(bytes)?)?;
    // First, as a newer format may have keys that this one would take for mistakes.
    if let Some(format) = table.get("format") {
        let format = value::whole(format, 1..=u64::MAX).context("`format`")?;
        ensure!(
            format <= FORMAT,
            "it is in format {format}, and this frame-demo reads up to format {FORMAT}"
        );
    }
    for (key, value) in &table {
        if !KEYS.contains(&key.as_str()) {
            return Err(unknown("key", key, &KEYS));
        }
        set(key, value, folder, scenario).with_context(|| format!("`{key}`"))?;
    }
    Ok(())
}

fn set(key: &str, value: &Value, folder: &Path, scenario: &mut Scenario) -> Result<()> {
    let count = |max: usize| value::whole(value, 1..=max as u64).map(|count| count as usize);
    let sizes = |min: usize| {
        let sizes = value::list(value, |size| {
            value::size(size, min as u64..=limits::ITEM_BYTES as u64)
        })?;
        ensure!(!sizes.is_empty(), "it needs at least one size");
        Ok(sizes)
    };
    // Backslashes are how a scenario saved on Windows separates folders.
    let path = |path: &Value| Ok(folder.join(value::scalar(path)?.replace('\\', "/")));
    match key {
        "frames" => scenario.frames = count(limits::FRAMES)?,
        "characters" => scenario.characters = count(limits::CHARACTERS)?,
        "workers" => scenario.workers = count(limits::WORKERS)?,
        "pool" => scenario.pool = count(limits::POOL_SLOTS)?,
        "seed" => scenario.seed = value::whole(value, 0..=u64::MAX)?,
        "fps" => scenario.fps = limits::fps(&value::scalar(value)?)?,
        "memory" => {
            let name = value::scalar(value)?;
            scenario.memory = Mode::from_str(&name, true)
                .map_err(|_| unknown("mode", &name, &Mode::ALL.map(Mode::name)))?;
        }
        "models" => scenario.models = value::list(value, path)?,
        "animations" => scenario.animations = value::list(value, path)?,
        "clips" => scenario.clips = clips(value)?,
        "sections" => scenario.sections = sizes(SMALLEST_SECTION)?,
        "view_distance" => {
            scenario.view_distance = value::whole(value, 0..=limits::VIEW_DISTANCE as u64)? as usize
        }
        "forms" => scenario.forms = sizes(SMALLEST_FORM)?,
        "region" => scenario.region = Some(value::size(value, 1..=limits::TOTAL_BYTES)?),
        "arena" => scenario.arena = value::size(value, 0..=limits::TOTAL_BYTES)?,
        _ => {}
    }
    Ok(())
}

fn clips(value: &Value) -> Result<ClipChoices> {
    let table = value
        .as_table()
        .context("it must be a table, such as `[clips]` and then `walk = \"Walk\"`")?;
    let choice = |value: &Value| match value {
        Value::String(name) => Ok(ClipChoice::Name(name.clone())),
        number => Ok(ClipChoice::Number(
            value::whole(number, 0..=u32::MAX.into())? as usize,
        )),
    };
    (table.iter())
        .map(|(key, value)| {
            ensure!(
                !KEYS.contains(&key.as_str()),
                "`{key}` is not a clip's role; move it above `[clips]`"
            );
            let role = Role::ALL.into_iter().find(|role| role.name() == key);
            let role = role.ok_or_else(|| unknown("role", key, &Role::ALL.map(Role::name)))?;
            let choices = value::list(value, choice).with_context(|| format!("`{key}`"))?;
            ensure!(!choices.is_empty(), "`{key}` needs at least one clip");
            Ok((role, choices))
        })
        .collect()
}

fn unknown(kind: &str, given: &str, known: &[&str]) -> Error {
    let likeness = |name: &&&str| strsim::jaro_winkler(&given.to_lowercase(), name);
    let nearest = known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .unwrap_or(&"");
    anyhow!(
        "unknown {kind} `{given}`; did you mean `{nearest}`? The {kind}s are {}",
        known.join(", ")
    )
}

/// UTF-8, or UTF-16 with a byte-order mark, as PowerShell writes it.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_malformed, "it is not text in UTF-8");
    ensure!(!text.trim().is_empty(), "the file is empty");
    Ok(text)
}

fn parse(text: &str) -> Result<Table> {
    let error: toml::de::Error = match text.parse() {
        Ok(table) => return Ok(table),
        Err(error) => error,
    };
    let before = text
        .get(..error.span().map_or(0, |span| span.start))
        .unwrap_or(text);
    let number = before.matches('\n').count();
    let line = text.lines().nth(number).unwrap_or_default();
    let cause = match stray_character(line) {
        _ if line.contains('\r') => "it has a CR line end; save it with LF or CRLF".into(),
        Some((column, stray)) => format!("column {column} has {}", describe(stray)),
        None if line.contains('=') && !line.contains(['"', '\'']) => {
            format!(
                "{}; text, and sizes with a unit, need quotes",
                error.message()
            )
        }
        None => error.message().into(),
    };
    let shown: String = line.trim().chars().take(80).collect();
    bail!("line {} (`{shown}`) is not valid TOML: {cause}", number + 1)
}

/// The first character outside quotes and comments that is neither ASCII text nor a letter, with its
/// column. Text pasted from a web page or a word processor has these, and they are hard to see.
fn stray_character(line: &str) -> Option<(usize, char)> {
    let mut quote = None;
    for (column, c) in (1..).zip(line.chars()) {
        match (quote, c) {
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '#') => break,
            (None, ' '..='~' | '\t') => {}
            (None, _) if c.is_alphabetic() => {}
            (None, _) => return Some((column, c)),
        }
    }
    None
}

fn describe(stray: char) -> String {
    let (name, advice) = match stray {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", "use an ordinary space"),
        '\u{2018}'..='\u{201f}' => ("a curly quote", "use a straight one"),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {
            ("an invisible character", "delete it")
        }
        _ if stray.is_control() => ("a control character", "delete it"),
        _ if stray.is_whitespace() => ("an unusual space", "use an ordinary space"),
        _ => ("a character that is not ASCII", "type it again in ASCII"),
    };
    format!("{name} (U+{:04X}); {advice}", u32::from(stray))
}
