//! Damage labels, which rise from the nearest hits.

use egui::{Color32, FontId, Rect, Ui, vec2};
use glam::{Mat4, Vec2, Vec3, Vec4Swizzles};

use super::Layout;
use crate::window::session::{HIT_FRAMES, Session};

/// Fire, frost, shock and poison.
pub const ELEMENT_COLOURS: [Color32; 4] = [
    Color32::from_rgb(255, 150, 70),
    Color32::from_rgb(140, 225, 255),
    Color32::from_rgb(255, 235, 90),
    Color32::from_rgb(235, 150, 255),
];

/// Labels for the hundreds of hits that are farther away would hide the crowd.
const FARTHEST: f32 = 24.0;

pub fn show_labels(ui: &Ui, session: &Session, to_clip: Mat4, layout: &Layout) {
    let size = layout.scene / layout.pixels_per_point;
    let scene = Rect::from_min_size(egui::Pos2::ZERO, size.to_array().into());
    let painter = ui.painter();
    let mut taken: Vec<Rect> = Vec::new();
    for (hit, age) in &session.hits {
        let age = *age as f32 / HIT_FRAMES as f32;
        let clip = to_clip * (hit.position + Vec3::Y * (0.7 + 0.8 * age)).extend(1.0);
        if !(1.0..FARTHEST).contains(&clip.w) || clip.xy().abs().max_element() > clip.w {
            continue;
        }
        let at = (clip.xy() / clip.w * Vec2::new(0.5, -0.5) + 0.5) * size;
        let opacity = (0.3 + 6.0 * (1.0 - age)).min(1.0);
        let colour = ELEMENT_COLOURS[usize::from(hit.element)].gamma_multiply(opacity);
        let text = painter.layout_no_wrap(hit.to_string(), FontId::proportional(14.0), colour);
        let place = Rect::from_center_size(at.to_array().into(), text.size());
        let plate = place.expand2(vec2(4.0, 1.0));
        // An older label keeps its place.
        if scene.contains_rect(plate) && taken.iter().all(|other| !other.intersects(plate)) {
            taken.push(plate);
            painter.rect_filled(
                plate,
                4.0,
                Color32::from_black_alpha(170).gamma_multiply(opacity),
            );
            painter.galley(place.min, text, colour);
        }
    }
}
