//! Reads a stored report. Within a format, fields are only ever added, with defaults.

use serde::{Deserialize, de::Error as _};
use serde_json::Error;

use super::{format_1, whole::Report};

pub(crate) const FORMAT: u64 = 2;

impl Report {
    /// Reads what [`to_json`](Self::to_json) wrote, in this release or an earlier one. That includes
    /// an audit that format 1 stored by itself.
    ///
    /// # Errors
    ///
    /// If the text is not a report, or is in a newer format.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(expecting = "a report with a `format` field")]
        struct Version {
            format: u64,
        }
        let json = json.trim_start_matches('\u{feff}');
        let report = serde_json::from_str(json).and_then(|Version { format }| match format {
            1 => format_1::read(json),
            FORMAT => serde_json::from_str(json),
            _ => Err(Error::custom(format_args!(
                "it is in format {format}, and the newest that this release reads is {FORMAT}"
            ))),
        });
        // The cause may quote the file, whose text must not steer a terminal.
        report.map_err(|cause| {
            let cause = cause.to_string().replace(|c| !matches!(c, ' '..='~'), "?");
            Error::custom(format_args!("not a valid report: {cause}"))
        })
    }
}
