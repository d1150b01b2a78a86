//! Tensors and ids that stay in a file.

use std::{fs::File, io, ops::Range, sync::Arc};

use burn::tensor::{AllocationProperty, DType, Device, TensorData};
use bytes::Bytes;
use embergraph_error::Result;
use embergraph_kernels::Lent;
use embergraph_tensor::DynTensor;

/// The values that are worked on at once where a table may be larger than memory.
const PIECE_VALUES: usize = 1 << 20;
/// Where what is read goes.
#[derive(Debug, Clone, Copy)]
pub enum Place<'d> {
    /// Copied to this device.
    On(&'d Device),
    /// On the CPU, and as far as possible left in its file.
    Mapped,
}

impl Place<'_> {
    /// Where it will be.
    pub fn device(self) -> Device {
        if let Self::On(device) = self { device.clone() } else { Device::flex() }
    }
}

/// All of a file, for reading.
pub fn map_file(file: &File) -> io::Result<Bytes> {
    // SAFETY: the map is only read. Our files are replaced by a rename, never changed in place, and the
    // documentation asks the same of users' files.
    #[allow(unsafe_code, reason = "memory mapping")]
    unsafe { memmap2::Mmap::map(file) }.map(Bytes::from_owner)
}

/// A CPU tensor over `bytes`, which are aligned and as long as the shape says. A write to it makes a copy.
pub fn tensor_over(bytes: Bytes, shape: &[usize], dtype: DType) -> Result<DynTensor> {
    let bytes = burn::tensor::Bytes::from_shared(bytes, AllocationProperty::File);
    DynTensor::from_data(TensorData::from_bytes(bytes, shape.to_vec(), dtype), &Device::flex())
}

/// `bytes` are aligned.
pub(crate) fn ids_over(bytes: Bytes) -> Lent {
    struct Ids(Bytes);

    impl AsRef<[u32]> for Ids {
        fn as_ref(&self) -> &[u32] {
            bytemuck::cast_slice(&self.0)
        }
    }
    Arc::new(Ids(bytes))
}

/// Runs of rows of a few megabytes each.
pub fn pieces([rows, width]: [usize; 2]) -> impl Iterator<Item = Range<usize>> {
    let step = (PIECE_VALUES / width.max(1)).max(1);
    (0..rows).step_by(step).map(move |start| start..rows.min(start + step))
}
