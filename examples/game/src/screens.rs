//! The menu and the levels, and what leads from one to the other.

use bevy::prelude::*;

/// What the player is looking at.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Screen {
    /// The title. Space starts a level.
    #[default]
    Menu,
    /// The turret and the drones. Escape ends it.
    Level,
}

/// How many frames each screen lasts if no key is pressed.
#[derive(Resource, Clone, Copy, Debug)]
pub struct Pacing {
    /// The frames of the menu.
    pub menu: u32,
    /// The frames of a level.
    pub level: u32,
}

impl Default for Pacing {
    fn default() -> Self {
        Self {
            menu: 90,
            level: 600,
        }
    }
}

pub fn show_menu(mut commands: Commands) {
    commands.spawn((
        DespawnOnExit(Screen::Menu),
        Text::new("Press Space"),
        Node {
            margin: UiRect::all(Val::Auto),
            ..default()
        },
    ));
}

pub fn change(
    (screen, mut next): (Res<State<Screen>>, ResMut<NextState<Screen>>),
    pacing: Res<Pacing>,
    keys: Res<ButtonInput<KeyCode>>,
    mut frames: Local<u32>,
) {
    let (length, key, other) = match screen.get() {
        Screen::Menu => (pacing.menu, KeyCode::Space, Screen::Level),
        Screen::Level => (pacing.level, KeyCode::Escape, Screen::Menu),
    };
    *frames += 1;
    if *frames >= length || keys.just_pressed(key) {
        *frames = 0;
        next.set(other);
    }
}
