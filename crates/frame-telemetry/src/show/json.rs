//! The stored form of reports. Within a format, fields are only ever added, with defaults.

use std::{error::Error, fmt};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{AuditReport, Coverage, Report};

const FORMAT: u64 = 1;

/// Serialises as the fields of `body`, after a `format` field. Use it to store a document of your
/// own that holds parts of a report. It needs the `json` feature.
///
/// ```
/// use std::collections::BTreeMap;
///
/// let stored = frame_telemetry::Versioned::new(1, BTreeMap::from([("frames", 600)]));
/// assert_eq!(serde_json::to_string(&stored)?, r#"{"format":1,"frames":600}"#);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Versioned<T> {
    format: u64,
    #[serde(flatten)]
    body: T,
}

impl<T> Versioned<T> {
    /// `body` must serialise as a struct or a map.
    pub fn new(format: u64, body: T) -> Self {
        Self { format, body }
    }
}

/// Serialises `body`. `audit` is the audit inside it, if any, and `pointer` is the JSON Pointer to
/// that audit.
fn write(body: &impl Serialize, audit: Option<&AuditReport>, pointer: &str) -> String {
    let versioned = Versioned::new(FORMAT, body);
    let json = match audit.map(|audit| audit.live_coverage) {
        Some(Coverage::NotMeasured) => serde_json::to_value(versioned).map(|mut value| {
            value.pointer_mut(pointer).map(leave_out_live_figures);
            value.to_string()
        }),
        _ => serde_json::to_string(&versioned),
    };
    json.expect("a report has only string keys")
}

/// A figure that was not measured is absent, so that no reader takes it for a 0.
fn leave_out_live_figures(audit: &mut Value) {
    let remove = |object: &mut Value, fields: &str| {
        if let Some(object) = object.as_object_mut() {
            object.retain(|field, _| !fields.split(' ').any(|name| name == field));
        }
    };
    for row in audit["rows"].as_array_mut().into_iter().flatten() {
        remove(row, "live_bytes growth_bytes temporary overlapped");
    }
    if audit["frames_per_sample"] == 0 {
        let fields = "live_coverage site_coverage counter_misses_calls first_frame seconds \
            frames_per_sample";
        remove(audit, fields);
    }
}

fn read<T: DeserializeOwned>(json: &str) -> Result<T, JsonError> {
    #[derive(Deserialize)]
    #[serde(expecting = "a report with a `format` field")]
    struct Version {
        format: u64,
    }
    let json = json.trim_start_matches('\u{feff}');
    let malformed = |error: serde_json::Error| JsonError::Malformed {
        line: error.line(),
        column: error.column(),
        cause: error.to_string(),
    };
    match serde_json::from_str(json).map_err(malformed)? {
        Version { format: FORMAT } => serde_json::from_str(json).map_err(malformed),
        Version { format } => Err(JsonError::UnknownFormat {
            format,
            supported: FORMAT,
        }),
    }
}

impl Report {
    /// The report as JSON: its fields, and `"format": 1`.
    #[must_use]
    pub fn to_json(&self) -> String {
        write(self, self.audit.as_ref(), "/audit")
    }

    /// Reads what [`to_json`](Self::to_json) wrote, in this release or an earlier one.
    ///
    /// # Errors
    ///
    /// If the text is not a report, or is in a newer format.
    pub fn from_json(json: &str) -> Result<Self, JsonError> {
        read(json)
    }
}

impl AuditReport {
    /// The audit as JSON: its fields, and `"format": 1`.
    #[must_use]
    pub fn to_json(&self) -> String {
        write(self, Some(self), "")
    }

    /// Reads what [`to_json`](Self::to_json) wrote, in this release or an earlier one.
    ///
    /// # Errors
    ///
    /// If the text is not an audit, or is in a newer format.
    pub fn from_json(json: &str) -> Result<Self, JsonError> {
        read(json)
    }
}

/// Why stored JSON could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JsonError {
    /// The text is not JSON, or lacks a field, or has one of the wrong type.
    #[non_exhaustive]
    Malformed {
        /// The line of the fault, from 1.
        line: usize,
        /// Its column, from 1.
        column: usize,
        /// What is wrong there.
        cause: String,
    },
    /// Its `format` is not one that this release knows.
    #[non_exhaustive]
    UnknownFormat {
        /// The format that it declares.
        format: u64,
        /// The newest that this release reads.
        supported: u64,
    },
}

impl fmt::Display for JsonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed { cause, .. } => {
                write!(f, "not a valid report: {}", crate::Printable(cause))
            }
            Self::UnknownFormat { format, supported } => write!(
                f,
                "the report is in format {format}, and the newest that this release reads is {supported}"
            ),
        }
    }
}

impl Error for JsonError {}
