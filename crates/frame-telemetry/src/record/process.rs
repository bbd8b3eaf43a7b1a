//! Asks the system how much memory the process holds.

#[derive(Clone, Copy, Debug)]
pub(super) struct Resident {
    pub(super) bytes: u64,
    /// The part that is the program's code and other mapped files, where the system says. It grows as
    /// code first runs, and is never a leak.
    pub(super) file_bytes: u64,
}

#[cfg(any(target_os = "linux", target_os = "android"))]
pub(super) fn resident() -> Option<Resident> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let bytes = |field: &str| {
        let kib = status.split_once(field)?.1.split_whitespace().next()?;
        Some(kib.parse::<u64>().ok()? << 10)
    };
    Some(Resident {
        bytes: bytes("\nVmRSS:")?,
        file_bytes: bytes("\nRssFile:").unwrap_or(0),
    })
}

#[cfg(any(windows, target_vendor = "apple"))]
pub(super) fn resident() -> Option<Resident> {
    memory_stats::memory_stats().map(|stats| Resident {
        bytes: stats.physical_mem as u64,
        file_bytes: 0,
    })
}

#[cfg(not(any(
    target_os = "linux",
    target_os = "android",
    windows,
    target_vendor = "apple"
)))]
pub(super) fn resident() -> Option<Resident> {
    None
}
