//! Skeletal animation: state machines over blend trees, evaluated into skinning matrices.

mod affine;
mod clip;
mod form;
mod keys;
mod machine;
mod pose;
mod skeleton;
mod states;
mod system;
mod tree;

pub use affine::Affine;
pub use form::{Form, FormSource};
pub use keys::Keys;
pub use pose::{Joints4, Transform};
pub use skeleton::{NO_PARENT, SkinJoint, to_world};
pub use states::{Animator, Lower, Role, Upper};
pub use system::{Skinning, animate};
