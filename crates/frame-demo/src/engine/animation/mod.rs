//! Skeletal animation: state machines over blend trees, evaluated into skinning matrices.

mod affine;
mod batch;
mod clip;
mod form;
mod keys;
mod lanes;
mod machine;
mod pose;
mod skeleton;
mod states;
mod tree;

pub use affine::{Affine, Affine8};
pub use batch::{Actor, pose_batch};
pub use form::{Form, FormSource};
pub use keys::Keys;
pub use lanes::{LANES, Lanes};
pub use pose::{Joints8, Transform};
#[cfg(feature = "window")]
pub use skeleton::RestJoint;
pub use skeleton::{NO_PARENT, world_matrices};
pub use states::{Animator, Lower, Role, Upper};
