//! Burn tensors whose rank is known only at run time, what a device can hold, and the tape that puts an
//! operation of ours into Burn's autodiff.

mod backward;
mod cast;
mod dispatch;
mod dynamic;
mod limits;
mod sweep;
mod tape;
mod transfer;
mod unchecked;

pub use backward::fallible;
pub use dispatch::unsupported;
pub use dynamic::{DynTensor, Features};
pub use limits::{RANK_LIMIT, check_storage};
pub use tape::{ListTape, Tape, are_clones, saved, when};
pub use unchecked::Unchecked;
