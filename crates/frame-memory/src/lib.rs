//! Per-worker frame arenas with scopes, a shared arena and pools, for games.
