//! Blends checked against values worked out independently.

use frame_memory::Arena;
use glam::{Quat, Vec3};
use streaming_budget::{PackedRecords, Region};

use super::Node::{Additive, Blend1D, Blend2D, Clip, Masked};
use super::Parameter::{Effort, Speed, Strafe};
use super::*;
use crate::engine::animation::machine::Machine;
use crate::engine::animation::{FormSource, Keys, NO_PARENT, Transform};
use crate::engine::memory::Heap;

fn joint(x: f32, degrees: f32) -> Transform {
    Transform {
        translation: Vec3::X * x,
        rotation: Quat::from_rotation_z(degrees.to_radians()),
        scale: Vec3::ONE,
    }
}

/// Runs `check` on a form of three joints, masked 0, 0.5 and 1, whose clips each hold one pose.
fn with_form(parameters: [f32; 3], check: impl FnOnce(&Inputs)) {
    let pose = |role| match role {
        Role::Walk => joint(10.0, 60.0),
        Role::Run => joint(30.0, 120.0),
        Role::StrafeLeft => joint(100.0, 0.0),
        Role::Jump => joint(0.0, 350.0),
        Role::Aim => Transform {
            rotation: Quat::from_rotation_x(90f32.to_radians()),
            ..joint(0.0, 0.0)
        },
        Role::Flinch => Transform {
            scale: Vec3::splat(3.0),
            ..joint(4.0, 90.0)
        },
        _ => joint(0.0, 0.0),
    };
    let source = FormSource {
        parents: vec![NO_PARENT, 0, 1],
        rest: vec![joint(-5.0, 33.0); 3],
        lower_joints: 0,
        arms: vec![0.0, 0.5, 1.0],
        skin: Vec::new(),
        clips: Role::ALL.map(|role| Keys::still(&[pose(role); 3])).into(),
        styles: vec![Role::ALL.map(|role| role as usize)],
    };
    let mut bytes = Vec::new();
    source.to_records().write(&mut bytes).unwrap();
    let (head, _) = Region::with_capacity(bytes.len()).split();
    let records = PackedRecords::open(
        head.try_alloc(bytes.len())
            .unwrap()
            .load(&bytes[..])
            .unwrap(),
    )
    .unwrap();
    check(&Inputs {
        form: &Form::new(&records),
        style: 0,
        groups: 0..1,
        parameters,
    });
}

fn evaluate(node: &'static Node, parameters: [f32; 3]) -> [Transform; 3] {
    let mut joints = [Transform::IDENTITY; 3];
    with_form(parameters, |inputs| {
        let pose = inputs.evaluate(node, 0.0, &Heap);
        joints = [0, 1, 2].map(|lane| pose[0].joint(lane));
    });
    joints
}

#[track_caller]
fn assert_near(actual: Transform, expected: Transform) {
    // The message shows the matrices. If it borrows the transforms, Rust 1.95 can miscompile this,
    // by loading `expected.scale` before it has stored it.
    let (actual, expected) = (actual.matrix(), expected.matrix());
    assert!(
        actual.abs_diff_eq(expected, 1e-4),
        "{actual:?} is not {expected:?}"
    );
}

const GAIT: Node = Blend1D(
    Speed,
    &[Clip(Role::Idle), Clip(Role::Walk), Clip(Role::Run)],
);

#[test]
fn a_1d_blend_mixes_the_two_children_around_its_parameter() {
    for (speed, x, degrees) in [
        (0.0, 0.0, 0.0),
        (0.25, 5.0, 30.0),
        (0.5, 10.0, 60.0),
        (0.75, 20.0, 90.0),
        (1.0, 30.0, 120.0),
    ] {
        assert_near(evaluate(&GAIT, [speed, 0.0, 0.0])[0], joint(x, degrees));
    }
}

#[test]
fn a_2d_blend_is_the_normalised_sum_of_four_corners() {
    const GRID: Node = Blend2D {
        x: Strafe,
        y: Speed,
        rows: &[
            &[Clip(Role::Idle), Clip(Role::Walk)],
            &[Clip(Role::StrafeLeft), Clip(Role::Run)],
        ],
    };
    // The corners weigh 0.375, 0.375, 0.125 and 0.125, and their half angles are 0, 30, 0 and 60.
    let root_3 = 3f32.sqrt();
    let (sine, cosine) = (
        0.375 * 0.5 + 0.125 * root_3 / 2.0,
        0.5 + 0.375 * root_3 / 2.0 + 0.125 * 0.5,
    );
    assert_near(
        evaluate(&GRID, [0.25, 0.5, 0.0])[0],
        joint(3.75 + 12.5 + 3.75, 2.0 * sine.atan2(cosine).to_degrees()),
    );
}

#[test]
fn a_blend_takes_the_short_way_round() {
    const TREE: Node = Blend1D(Speed, &[Clip(Role::Jump), Clip(Role::Walk)]);
    assert_near(evaluate(&TREE, [0.5, 0.0, 0.0])[0], joint(5.0, 25.0));
}

#[test]
fn half_of_an_additive_90_degrees_is_45() {
    const TREE: Node = Additive {
        base: &Clip(Role::Idle),
        layer: Role::Flinch,
        weight: Effort,
    };
    assert_near(
        evaluate(&TREE, [0.0, 0.0, 0.5])[0],
        Transform {
            scale: Vec3::splat(2.0),
            ..joint(2.0, 45.0)
        },
    );
    assert_near(evaluate(&TREE, [0.0; 3])[0], Transform::IDENTITY);
}

#[test]
fn an_additive_layer_turns_in_the_joints_own_frame() {
    const TREE: Node = Additive {
        base: &Clip(Role::Aim),
        layer: Role::Flinch,
        weight: Effort,
    };
    // A quarter turn about z takes x to y, and then one about x takes y to z.
    assert!((evaluate(&TREE, [0.0, 0.0, 1.0])[0].rotation * Vec3::X).abs_diff_eq(Vec3::Z, 1e-5));
}

#[test]
fn a_mask_weighs_each_joint_by_itself() {
    const TREE: Node = Masked {
        base: &Clip(Role::Walk),
        layer: &Clip(Role::Run),
    };
    let expected = [joint(10.0, 60.0), joint(20.0, 90.0), joint(30.0, 120.0)];
    evaluate(&TREE, [0.0; 3])
        .into_iter()
        .zip(expected)
        .for_each(|(actual, expected)| assert_near(actual, expected));
}

#[test]
fn all_weights_at_zero_give_the_rest_pose() {
    with_form([0.5; 3], |inputs| {
        let pose = inputs.blend(&[(&GAIT, 0.0, 0.0), (&Clip(Role::Run), 0.0, 0.0)], &Heap);
        assert_near(pose[0].joint(0), joint(-5.0, 33.0));
    });
}

#[test]
fn a_fade_that_turns_back_is_continuous() {
    with_form([0.0; 3], |inputs| {
        let mut machine = Machine::<2>::new(0, 0.0);
        // Walk is at 10 and run at 30, and each step is a fifth of a fade.
        for (state, x) in [
            (1, 14.0),
            (1, 18.0),
            (1, 22.0),
            (0, 18.0),
            (0, 14.0),
            (0, 10.0),
            (0, 10.0),
        ] {
            machine.enter(state);
            machine.advance(0.05, [1.0; 2]);
            let [walk, run] = machine.weights;
            let pose = inputs.blend(
                &[(&Clip(Role::Walk), 0.0, walk), (&Clip(Role::Run), 0.0, run)],
                &Heap,
            );
            assert!(
                (pose[0].joint(0).translation.x - x).abs() < 1e-4
                    && (walk + run - 1.0).abs() < 1e-6
            );
        }
    });
}

#[test]
fn only_the_result_outlives_evaluation_and_the_peak_follows_depth() {
    const TREE: Node = Masked {
        base: &GAIT,
        layer: &Additive {
            base: &GAIT,
            layer: Role::Flinch,
            weight: Effort,
        },
    };
    with_form([0.25; 3], |inputs| {
        let arena = Arena::fixed(4096);
        assert_eq!(
            *inputs.evaluate(&TREE, 0.0, &arena),
            *inputs.evaluate(&TREE, 0.0, &Heap)
        );
        let (stats, pose) = (arena.stats(), size_of::<Joints8>());
        assert_eq!(
            (stats.allocations, stats.used_bytes, stats.peak_bytes),
            (5, pose, 3 * pose)
        );
    });
}
