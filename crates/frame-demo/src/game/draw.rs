//! The sorted draw commands that a renderer with many materials would be given. The demo's own
//! window needs no order, so these stand for that work and go into the checksum.

use bevy_ecs::prelude::*;
use bytemuck::{Pod, Zeroable};
use frame_telemetry::zone;
use glam::Vec3;

use crate::engine::memory::{List, Memory, Scratch};
use crate::game::combat::{Hits, Projectiles};
use crate::game::world::{Camera, Placement, Streaming, Visible};

/// In the order that they are drawn.
#[derive(Clone, Copy)]
enum Material {
    Prop,
    Character,
    Projectile,
    Glyph,
}

/// The room reserved for each damage label. Few are longer.
const GLYPHS_A_LABEL: usize = 12;

/// From the highest bit: 4 bits of material, 28 of depth, and 32 that say what to draw. So sorting the
/// numbers groups commands by material, nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct DrawCommand(u64);

impl DrawCommand {
    #[inline]
    fn new(material: Material, camera: &Camera, position: Vec3, what: u32) -> Self {
        // The bits of positive floats sort as the floats do.
        let depth = position.distance_squared(camera.eye).to_bits() >> 3;
        Self((material as u64) << 60 | u64::from(depth) << 32 | u64::from(what))
    }
}

#[derive(Resource)]
pub struct DrawList<M: Memory>(pub M::Shared<DrawCommand>);

pub fn draw<M: Memory>(
    memory: Res<M>,
    camera: Res<Camera>,
    (streaming, projectiles): (Res<Streaming>, Res<Projectiles>),
    (visible, hits): (Res<Visible<M>>, Res<Hits<M>>),
    characters: Query<&Placement>,
    mut list: ResMut<DrawList<M>>,
) {
    let _zone = zone!("draw");
    let (section, projectiles) = (streaming.section(), projectiles.all().0);
    let (visible, hits) = (memory.read(&visible.0), memory.read(&hits.0));
    let capacity =
        section.prop_count() + visible.len() + projectiles.len() + hits.len() * GLYPHS_A_LABEL;
    memory.share(&mut list.0, capacity, |list| {
        let command =
            |material, position, what| DrawCommand::new(material, &camera, position, what);
        section.props().enumerate().for_each(|(index, prop)| {
            if camera.sees(prop.position, prop.radius) {
                list.push(command(Material::Prop, prop.position, index as u32));
            }
        });
        // A character's index in `visible` is also the index of its skinning matrices.
        for (skin, &entity) in (0..).zip(visible) {
            let placement = characters.get(entity).expect("it is a character");
            list.push(command(Material::Character, placement.position, skin));
        }
        for (index, projectile) in (0..).zip(projectiles) {
            if camera.sees(projectile.position, 0.0) {
                list.push(command(Material::Projectile, projectile.position, index));
            }
        }
        memory.with_scratch(|scratch| {
            for hit in hits {
                let label = scratch.text(format_args!("{hit}"));
                for (column, glyph) in (0..).zip(label.bytes()) {
                    list.push(command(
                        Material::Glyph,
                        hit.position,
                        column << 8 | u32::from(glyph),
                    ));
                }
            }
        });
        list.sort_unstable();
    });
}
