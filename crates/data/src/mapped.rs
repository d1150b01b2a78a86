//! Tensors and ids that stay in a file.

use std::{
    fs::File,
    io::{self, Write},
    ops::Range,
    sync::Arc,
};

use burn::tensor::{AllocationProperty, DType, Device, Tensor, TensorData};
use bytes::Bytes;
use embergraph_kernels::{DynTensor, Error, Result, internal::Lent};
use tempfile::{SpooledData, SpooledTempFile};

/// The values that are worked on at once where a table may be larger than memory.
const PIECE_VALUES: usize = 1 << 20;
/// The bytes from which a [`Spill`] goes to a file.
const SPILL_BYTES: usize = 32 << 20;

/// Where what is read goes.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Place<'d> {
    On(&'d Device),
    /// On the CPU, and as far as possible left in its file.
    Mapped,
}

impl Place<'_> {
    pub fn device(self) -> Device {
        if let Self::On(device) = self { device.clone() } else { Device::flex() }
    }
}

pub(crate) fn map_file(file: &File) -> io::Result<Bytes> {
    // SAFETY: the map is only read. Our files are replaced by a rename, never changed in place, and the
    // documentation asks the same of users' files.
    #[allow(unsafe_code, reason = "memory mapping")]
    unsafe { memmap2::Mmap::map(file) }.map(Bytes::from_owner)
}

/// A CPU tensor over `bytes`, which are aligned and as long as the shape says. A write to it makes a copy.
pub(crate) fn tensor_over(bytes: Bytes, shape: &[usize], dtype: DType) -> Result<DynTensor> {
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
pub(crate) fn pieces([rows, width]: [usize; 2]) -> impl Iterator<Item = Range<usize>> {
    let step = (PIECE_VALUES / width.max(1)).max(1);
    (0..rows).step_by(step).map(move |start| start..rows.min(start + step))
}

/// A matrix that is written run of rows by run, in memory while it is small, and else to an unnamed
/// temporary file.
#[derive(Debug)]
pub struct Spill {
    file: SpooledTempFile,
    /// The width and dtype of the first rows.
    like: Option<(usize, DType)>,
    rows: usize,
}

impl Default for Spill {
    fn default() -> Self {
        Self { file: SpooledTempFile::new(SPILL_BYTES), like: None, rows: 0 }
    }
}

#[doc(hidden)]
impl Spill {
    fn error(cause: io::Error) -> Error {
        Error::write(&std::env::temp_dir())(cause)
    }

    pub fn push(&mut self, rows: DynTensor) -> Result<()> {
        let (width, dtype) = *self.like.get_or_insert((rows.width(), rows.dtype()));
        embergraph_kernels::ops::check_shape("joining rows", "a part", &rows, &[rows.rows(), width])?;
        self.rows += rows.rows();
        self.file.write_all(rows.into_data().convert_dtype(dtype).as_bytes()).map_err(Self::error)
    }

    /// All rows, on the CPU.
    pub fn finish(self) -> Result<Tensor<2>> {
        let (width, dtype) = self.like.unwrap_or((0, DType::F32));
        let tensor = match self.file.into_inner() {
            SpooledData::OnDisk(file) => tensor_over(map_file(&file).map_err(Self::error)?, &[self.rows, width], dtype),
            SpooledData::InMemory(bytes) => {
                let data = TensorData::from_bytes_vec(bytes.into_inner(), [self.rows, width], dtype);
                DynTensor::from_data(data, &Device::flex())
            }
        };
        tensor?.typed()
    }
}
