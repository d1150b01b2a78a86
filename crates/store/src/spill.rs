//! A matrix that may outgrow memory.

use std::{io, io::Write};

use burn::tensor::{DType, Device, Tensor, TensorData};
use embergraph_error::{Error, Result};
use embergraph_tensor::DynTensor;
use tempfile::{SpooledData, SpooledTempFile};

use crate::{map_file, tensor_over};

/// The bytes from which a [`Spill`] goes to a file.
const SPILL_BYTES: usize = 32 << 20;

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

impl Spill {
    fn error(cause: io::Error) -> Error {
        Error::write(&std::env::temp_dir())(cause)
    }

    /// Finds now what would fail later: that a matrix of f32 with this shape needs a file, and cannot have one.
    pub fn check_folder([rows, width]: [usize; 2]) -> Result<()> {
        if rows.saturating_mul(width) > SPILL_BYTES / size_of::<f32>() {
            tempfile::tempfile().map_err(Self::error)?;
        }
        Ok(())
    }

    /// Adds rows as wide as the first, in their dtype.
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
