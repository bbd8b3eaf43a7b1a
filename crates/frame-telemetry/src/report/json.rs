//! The stored form of reports. Within a format, fields are only ever added, with defaults.

use std::{error::Error, fmt};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{AuditReport, Report};

const FORMAT: u64 = 1;

fn write(body: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Versioned<T> {
        format: u64,
        #[serde(flatten)]
        body: T,
    }
    let format = FORMAT;
    serde_json::to_string(&Versioned { format, body }).expect("a report has only string keys")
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
        write(self)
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
        write(self)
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
