//! A scenario's values, read as people write them.

use std::ops::RangeInclusive;
use std::slice;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use toml::Value;

use crate::prepare::limits;

/// A number or string as text, so that `1000` and `"1000"` are one thing.
pub fn scalar(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        other => bail!(
            "it must be a number or a string, not a {}",
            other.type_str()
        ),
    }
}

pub fn whole(value: &Value, range: RangeInclusive<u64>) -> Result<u64> {
    limits::whole(&scalar(value)?, range)
}

/// Bytes, or a number with a unit in any letter case: MB is 1,000,000 bytes and MiB 1,048,576.
pub fn size(value: &Value, range: RangeInclusive<u64>) -> Result<usize> {
    let text = scalar(value)?.replace('_', "");
    let ByteSize(bytes) = text
        .parse()
        .map_err(|_| anyhow!("`{text}` is not a size such as \"8 MiB\", \"8 MB\" or 8388608"))?;
    ensure!(
        range.contains(&bytes),
        "`{text}` is outside the limits of {} to {}",
        ByteSize(*range.start()),
        ByteSize(*range.end())
    );
    bytes
        .try_into()
        .context("it is more than this machine can address")
}

/// An array, or one value by itself.
pub fn list<T>(value: &Value, item: impl Fn(&Value) -> Result<T>) -> Result<Vec<T>> {
    let values = value
        .as_array()
        .map_or(slice::from_ref(value), Vec::as_slice);
    limits::at_most("items", values.len(), limits::STREAMED_ITEMS)?;
    values.iter().map(item).collect()
}
