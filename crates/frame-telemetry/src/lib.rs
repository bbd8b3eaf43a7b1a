//! Per-frame heap counts, arena sizing reports and Tracy output for games.
