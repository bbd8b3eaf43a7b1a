//! The streaming region, and two uses of residency: files read into its blocks, and ordinary assets
//! held by handle. In both, one component says that something is wanted, and a second gives its
//! status.

mod region;

pub use region::{StreamingRegion, StreamingRegionPlugin};

#[cfg(feature = "streaming")]
mod assets;
#[cfg(feature = "streaming")]
mod files;
#[cfg(feature = "streaming")]
mod listing;
#[cfg(feature = "streaming")]
mod read;
#[cfg(feature = "streaming")]
mod wanted;

#[cfg(feature = "streaming")]
pub use {
    assets::{AssetBudget, AssetBudgetPlugin, StreamedAsset, WantedAsset},
    files::{FileStreaming, FileStreamingPlugin, StreamedFile, WantedFile},
    wanted::StreamingSystems,
};
