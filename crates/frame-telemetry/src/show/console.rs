//! Tells the developer something where there may be no logger yet, or none any more.

/// Writes whole lines to standard error, or on the web, which has none, to the console.
pub(crate) fn print(lines: &str) {
    cfg_select! {
        all(target_family = "wasm", target_os = "unknown") => {
            web_sys::console::log_1(&lines.trim_end().into());
        }
        // A closed standard error is no reason to fail.
        _ => {
            let _ = std::io::Write::write_all(&mut std::io::stderr(), lines.as_bytes());
        }
    }
}
