//! Assets that depend on others, and the truth about them, which is what Bevy holds.

use std::{
    fs, io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bevy_app::App;
use bevy_asset::{Asset, AssetApp, AssetLoader, Assets, Handle, LoadContext, io::Reader};
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;
use bevy_reflect::TypePath;
use streaming_budget::{Residency, Status};
use tempfile::TempDir;

#[derive(Asset, TypePath)]
pub struct Tile {
    pub bytes: usize,
    #[dependency]
    needs: Vec<Handle<Tile>>,
}

/// As a sprite or a scene's root, it holds a handle.
#[derive(Component)]
pub struct Shown(#[expect(dead_code, reason = "it is only held")] pub Handle<Tile>);

#[derive(Resource, Default, Clone)]
pub struct Decodings(pub Arc<AtomicUsize>);

/// A file's words are its size, then the paths that it needs, and `label=size` for each of its parts.
/// The setting multiplies the size.
#[derive(TypePath)]
struct Loader(Decodings);

impl AssetLoader for Loader {
    type Asset = Tile;
    type Settings = Option<usize>;
    type Error = io::Error;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        scale: &Option<usize>,
        context: &mut LoadContext<'_>,
    ) -> io::Result<Tile> {
        let mut text = Vec::new();
        reader.read_to_end(&mut text).await?;
        self.0.0.fetch_add(1, Relaxed);
        let mut words = str::from_utf8(&text).unwrap().split(' ');
        let bytes: usize = words.next().unwrap().parse().map_err(io::Error::other)?;
        let mut needs = Vec::new();
        for word in words {
            match word.split_once('=') {
                Some((label, bytes)) => {
                    let (bytes, needs) = (bytes.parse().unwrap(), Vec::new());
                    context.add_labeled_asset(label.to_owned(), Tile { bytes, needs });
                }
                None => needs.push(context.load(word.to_owned())),
            }
        }
        Ok(Tile {
            bytes: bytes * scale.unwrap_or(1),
            needs,
        })
    }

    fn extensions(&self) -> &[&str] {
        &["tile"]
    }
}

pub fn app<N: AsRef<str>, T: AsRef<str>>(
    budget: usize,
    files: impl IntoIterator<Item = (N, T)>,
) -> (App, TempDir) {
    let (mut app, folder) = crate::app(&[]);
    for (name, text) in files {
        fs::write(folder.path().join(name.as_ref()), text.as_ref()).unwrap();
    }
    let (decodings, settings) = (Decodings::default(), Residency::builder().patience(0));
    app.init_asset::<Tile>()
        .register_asset_loader(Loader(decodings.clone()))
        .insert_resource(decodings)
        .add_plugins(AssetBudgetPlugin::new(budget).with_settings(settings))
        .measure_asset(|tile: &Tile| tile.bytes);
    (app, folder)
}

pub fn held(world: &World) -> usize {
    world
        .resource::<Assets<Tile>>()
        .iter()
        .map(|it| it.1.bytes)
        .sum()
}

pub fn status(world: &World, entity: Entity) -> Status {
    world.get::<StreamedAsset<Tile>>(entity).unwrap().status()
}

pub fn want(app: &mut App, path: impl Into<String>, priority: i32) -> Entity {
    let wanted = WantedAsset::new(path.into()).with_priority(priority);
    app.world_mut().spawn(wanted.shown_as(Shown)).id()
}

/// Updates until nothing has been loading for a while. Returns the most that Bevy held meanwhile.
#[track_caller]
pub fn settle(app: &mut App) -> usize {
    let (most, quiet) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    crate::update_until(app, |world| {
        most.set(most.get().max(held(world)));
        let is_quiet = world.resource::<AssetBudget>().stats().in_flight == 0;
        quiet.set(if is_quiet { quiet.get() + 1 } else { 0 });
        quiet.get() > 20
    });
    most.get()
}
