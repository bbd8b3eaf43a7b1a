//! Copies what is to be seen out of the app's world, after a frame, in the layouts that shaders take.

use bevy_ecs::prelude::*;
use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, Vec3Swizzles};

use super::session::Session;
use crate::engine::animation::{Affine, Form};
use crate::engine::memory::Reuse;
use crate::game::Lists;
use crate::game::combat::Projectiles;
use crate::game::world::{Animation, Camera, Character, Crowd, Placement, Skinning, Streaming};

/// The terrain is drawn as a grid of this many heights a side, around the eye.
pub const GRID: u32 = 193;

/// A character, a prop or a projectile.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    position: Vec3,
    radius: f32,
    velocity: Vec3,
    /// A character's or a prop's number, or a projectile's element.
    tint: u32,
}

pub struct Ground {
    /// The x and z of the first height, and the metres between heights.
    pub corner: Vec2,
    pub cell: f32,
    pub heights: Vec<f32>,
}

pub struct Snapshot<'a> {
    pub camera: Camera,
    pub aspect: f32,
    pub ground: Ground,
    pub form: Form<'a>,
    /// The frame's own skinning matrices, and then those of characters that only the view sees.
    pub matrices: [&'a [Affine]; 2],
    /// In the order of their matrices.
    pub characters: Vec<Instance>,
    pub props: Vec<Instance>,
    pub projectiles: Vec<Instance>,
}

/// The game poses only the characters that its own camera sees. A moved or wider view sees others.
/// Posing those here, outside the frame, keeps the checksum the same whatever the user looks at.
pub struct Extractor {
    placements: QueryState<(Entity, &'static Placement)>,
    actors: QueryState<(&'static Character, &'static Placement, &'static Animation)>,
    others: Skinning,
    spares: Reuse,
}

impl Extractor {
    pub fn new(session: &mut Session) -> Self {
        let world = session.app.world_mut();
        Self {
            placements: world.query(),
            actors: world.query(),
            others: Skinning::new(0, 0),
            spares: Reuse::new(rayon::current_num_threads()),
        }
    }

    /// At least one frame must have run.
    pub fn extract<'a>(&'a mut self, session: &'a Session, aspect: f32) -> Snapshot<'a> {
        let world = session.world();
        let (game, crowd) = (world.resource::<Camera>(), world.resource::<Crowd>());
        let streaming = world.resource::<Streaming>();
        let (camera, form, section) = (
            session.view.camera(game, aspect),
            streaming.form(),
            streaming.section(),
        );

        let others: Vec<_> = (self.placements.iter(world))
            .filter(|(_, at)| camera.sees_character(at) && !game.sees_character(at))
            .map(|(entity, _)| entity)
            .collect();
        let actors = self.actors.query(world);
        self.others
            .pose(&others, &actors, crowd, &form, &self.spares);
        let characters = actors.iter_many(Lists::of(world).visible.iter().chain(&others));
        let characters = characters
            .flatten()
            .map(|(character, placement, _)| Instance {
                position: placement.position,
                tint: character.0,
                ..Instance::default()
            });

        let props = (0..).zip(section.props()).map(|(tint, prop)| Instance {
            position: prop.position,
            radius: prop.radius,
            tint,
            ..Instance::default()
        });
        let (flights, payloads) = world.resource::<Projectiles>().all();
        let projectiles = flights
            .iter()
            .zip(payloads)
            .map(|(flight, payload)| Instance {
                position: flight.position,
                velocity: flight.velocity,
                tint: payload.element.into(),
                ..Instance::default()
            });

        // Cells are larger when the eye is higher. The grid moves by whole cells, so hills keep still.
        let cell = f32::from(((camera.eye.y / 12.0).ceil() as u16).next_power_of_two());
        let corner = ((camera.eye.xz() / cell).round() - (GRID / 2) as f32) * cell;
        let heights = (0..GRID * GRID).map(|at| {
            section.height(corner + Vec2::new((at % GRID) as f32, (at / GRID) as f32) * cell)
        });
        Snapshot {
            ground: Ground {
                corner,
                cell,
                heights: heights.collect(),
            },
            matrices: [
                world.resource::<Skinning>().matrices(),
                self.others.matrices(),
            ],
            characters: characters.collect(),
            props: props.collect(),
            projectiles: projectiles.collect(),
            camera,
            aspect,
            form,
        }
    }
}
