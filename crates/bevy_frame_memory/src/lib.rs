//! Frame arenas, a streaming region and a per-system allocation audit for Bevy.
