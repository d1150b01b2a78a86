//! Validated index structures, the fused operations on them, and their gradients.
//!
//! A call passes through three layers: `ops` checks it, `diff` pairs kernels with their backward
//! passes for all backends at once, and `backend` routes each kernel to `cpu` or `gpu`.

mod backend;
mod cpu;
mod diff;
mod edges;
#[cfg(feature = "gpu")]
mod gpu;
mod index;
mod kernel;
mod kind;
mod mask;
mod memory;
pub mod ops;
pub mod program;
mod scales;
mod spread;
mod tf32;
mod threads;

pub use backend::has_tf32;
pub use edges::{Degree, Destinations, Edges, Loops, Origin, WholeDegrees};
#[cfg(feature = "cuda")]
pub use gpu::open_cuda;
#[cfg(feature = "wgpu")]
pub use gpu::{open_wgpu, software_adapter};
pub use index::{
    BlockTerms, Cache, Derived, Focus, Focusing, Id, Identity, Incoming, Labels, Lent, LentIndex, Links, RawIndex,
    Selection, Topology, Value, cached, checked_count, checked_id, checked_ids,
};
pub use kernel::AdamStep;
pub use kind::{Activation, Binary, Endpoint, Reduce, Target};
pub use mask::{DropoutMask, Gate, mixed};
pub use memory::{prefetch, with_capacity};
pub use scales::{DegreeScale, degree_scale};
pub use spread::Spread;
