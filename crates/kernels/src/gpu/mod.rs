//! The kernels in CubeCL, for CUDA and wgpu.
//!
//! One thread computes each sum, in an order that the shapes and degrees alone decide. There are no
//! atomics, and the threads of a plane add in a fixed tree, so runs repeat exactly.
//!
//! Launches skip CubeCL's bounds checks: `ops` has checked the shapes, and the index structures
//! their ids.
#![allow(unsafe_code)]
#![allow(clippy::too_many_arguments, reason = "a kernel takes each buffer as an argument")]

mod attention;
mod block_attention;
mod blocks;
mod buffer;
mod dense;
mod device;
mod fusion;
mod layout;
mod loss;
mod math;
mod matmul;
mod run;
mod sddmm;
mod softmax;
mod sparse_product;
mod spmm;
mod tensor_cores;
mod walk;
mod winners;

pub(crate) use device::check_launch;
#[cfg(feature = "cuda")]
pub use device::open_cuda;
#[cfg(feature = "wgpu")]
pub use device::{open_wgpu, software_adapter};
pub(crate) use tensor_cores::has_tensor_cores;
pub(crate) use winners::winning_edges;
