//! Validated index structures, the fused operations on them, and their gradients.
//!
//! Use these through the `embergraph` crate. Items hidden from the documentation serve its other
//! crates and may change in any release.
//!
//! A call passes through three layers: `ops` checks it, `diff` pairs kernels with their backward
//! passes for all backends at once, and `backend` routes each kernel to `cpu` or `gpu`.

mod backend;
mod cpu;
mod device;
mod diff;
mod error;
#[cfg(feature = "gpu")]
mod gpu;
mod index;
mod kernel;
mod kind;
mod mask;
pub mod ops;
mod tensor;

pub use cpu::Allocator;
pub use device::{DeviceName, open_device};
pub use error::{Error, Result};
#[doc(hidden)]
pub use index::{BlockTerms, Bucket, Buckets, DegreeScale, Selection, cached, checked_count, checked_id, checked_ids};
pub use index::{Edges, Id, Labels, Topology};
pub use kind::{Activation, Binary, Endpoint, Reduce, Target};
pub use mask::DropoutMask;
pub use tensor::{DynTensor, Features};

#[doc(hidden)]
pub mod internal {
    pub use crate::{
        backend::RANK_LIMIT,
        cpu::prefetch,
        index::{Cache, Degree, Destinations, Incoming, Lent, Loops, Sampled, WholeDegrees},
        mask::mixed,
    };
}
