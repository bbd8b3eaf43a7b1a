//! Where the picture is taken from: the game's own camera, until the user moves.

use glam::{Quat, Vec2, Vec3};

use crate::game::world::Camera;

/// Metres a second at the height of a head. It is faster higher up.
const SPEED: f32 = 6.0;
/// Radians a second.
const TURN_RATE: f32 = 1.2;

/// The view stays above the hills, near the crowd, and short of looking straight up or down.
const LOWEST: f32 = 0.8;
const FARTHEST: f32 = 900.0;
const STEEPEST: f32 = 1.5;

#[derive(Default)]
pub struct View {
    /// The eye and the direction of a view that the user has taken over.
    free: Option<(Vec3, Vec3)>,
}

impl View {
    pub fn camera(&self, game: &Camera, aspect: f32) -> Camera {
        let (eye, forward) = self.free.unwrap_or((game.eye, game.forward));
        Camera::looking(eye, forward, aspect)
    }

    pub fn follow_game(&mut self) {
        self.free = None;
    }

    /// Moves right, up and ahead, and turns right and up, each for that many seconds.
    pub fn fly(&mut self, game: &Camera, motion: Vec3, turn: Vec2) {
        if motion == Vec3::ZERO && turn == Vec2::ZERO {
            return;
        }
        let (eye, forward) = self.free.get_or_insert((game.eye, game.forward));
        let ahead = Quat::from_rotation_y(-turn.x * TURN_RATE) * forward.with_y(0.0).normalize();
        let pitch = (forward.y.asin() + turn.y * TURN_RATE).clamp(-STEEPEST, STEEPEST);
        *forward = ahead * pitch.cos() + Vec3::Y * pitch.sin();

        let step = ahead.cross(Vec3::Y) * motion.x + Vec3::Y * motion.y + ahead * motion.z;
        *eye = (*eye + step * (SPEED + eye.y)).clamp(
            Vec3::new(-FARTHEST, LOWEST, -FARTHEST),
            Vec3::splat(FARTHEST),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_view_follows_the_game_until_it_is_moved_and_never_goes_under_the_ground() {
        let game = Camera::looking(Vec3::Y * 4.0, Vec3::NEG_Z, 1.0);
        let mut view = View::default();
        view.fly(&game, Vec3::ZERO, Vec2::ZERO);
        assert!(view.free.is_none());

        view.fly(&game, Vec3::new(0.1, 0.0, 0.2), Vec2::ZERO);
        assert!(
            view.camera(&game, 1.0)
                .eye
                .abs_diff_eq(Vec3::new(1.0, 4.0, -2.0), 1e-5)
        );
        view.fly(&game, Vec3::NEG_Y * 100.0, Vec2::new(0.5, -100.0));
        let camera = view.camera(&game, 1.0);
        assert!(camera.eye.y == LOWEST && camera.forward.x > 0.0 && camera.forward.y > -1.0);

        view.follow_game();
        assert_eq!(view.camera(&game, 1.0).eye, game.eye);
    }
}
