//! Device memory as row-major matrices, and the size of a launch.

use std::ops::Range;

use burn::{
    backend::{TensorMetadata, cubecl::dtype_to_storage_type},
    tensor::{DType, Shape},
};
use burn_cubecl::{CubeDevice, kernel::into_contiguous, tensor::CubeTensor};
use cubecl::{ir::features::Plane, prelude::*, server::Handle};

use crate::index::Ids;

/// The threads in a workgroup. A device that allows fewer is refused when it is opened.
pub(super) const GROUP: usize = 256;

#[derive(Debug, Clone)]
pub(super) struct Buffer {
    handle: Handle,
    pub dtype: DType,
    pub rows: usize,
    pub width: usize,
}

impl Buffer {
    pub fn arg(&self) -> BufferArg {
        // SAFETY: the handle was allocated with this many elements.
        unsafe { BufferArg::from_raw_parts(self.handle.clone(), self.rows * self.width) }
    }

    pub fn element(&self) -> ElemType {
        dtype_to_storage_type(self.dtype)
    }

    /// The dtype that sums over this buffer are kept in.
    pub fn wide_dtype(&self) -> DType {
        if self.dtype == DType::F64 { DType::F64 } else { DType::F32 }
    }

    pub fn wide(&self) -> ElemType {
        dtype_to_storage_type(self.wide_dtype())
    }

    pub fn reshaped(&self, rows: usize, width: usize) -> Self {
        assert_eq!(rows * width, self.rows * self.width);
        Self { rows, width, ..self.clone() }
    }

    /// Some of its rows, which must start on a multiple of 256 bytes.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let bytes = rows.start * self.width * self.dtype.size();
        assert!(rows.end <= self.rows && bytes.is_multiple_of(256));
        Self { handle: self.handle.clone().offset_start(bytes as u64), rows: rows.len(), ..self.clone() }
    }

    /// The vector sizes with which to read this buffer and a narrow operand beside it.
    pub fn vector_sizes(&self, narrow: Option<&Self>) -> [usize; 2] {
        match narrow {
            Some(narrow) if narrow.width < self.width => [vector_size(self.width / narrow.width), 1],
            _ => [vector_size(self.width); 2],
        }
    }
}

/// The widest load that never crosses the end of a run of `length` elements.
pub(super) fn vector_size(length: usize) -> usize {
    1 << length.trailing_zeros().min(2)
}

impl From<CubeTensor> for Buffer {
    fn from(tensor: CubeTensor) -> Self {
        let (shape, dtype) = (tensor.shape(), tensor.dtype);
        let mut tensor = into_contiguous(tensor);
        // A slice can start anywhere in its buffer, and vector loads need an aligned start.
        if tensor.handle.offset_start.is_some_and(|offset| offset % 32 != 0) {
            tensor = into_contiguous(tensor.copy());
        }
        Self { handle: tensor.handle, dtype, rows: shape[0], width: shape[1..].iter().product() }
    }
}

pub(super) struct Gpu {
    pub client: Client,
    pub device: CubeDevice,
}

impl Gpu {
    pub fn of(tensor: &CubeTensor) -> Self {
        Self { client: tensor.client.clone(), device: tensor.device.clone() }
    }

    /// How many neighbouring threads are sure to share a plane, if the device has operations on one.
    pub fn plane_width(&self) -> Option<usize> {
        let properties = self.client.properties();
        properties
            .features
            .plane
            .contains(Plane::Ops)
            .then_some(properties.hardware.plane_size_min as usize)
            .filter(|width| width.is_power_of_two())
    }

    /// Uninitialised memory. It has a buffer even without rows, so that it can always be bound.
    pub fn empty(&self, rows: usize, width: usize, dtype: DType) -> Buffer {
        Buffer { handle: self.client.empty((rows * width * dtype.size()).max(32)), dtype, rows, width }
    }

    pub fn tensor(&self, buffer: Buffer, shape: Shape) -> CubeTensor {
        CubeTensor::new_contiguous(self.client.clone(), self.device.clone(), shape, buffer.handle, buffer.dtype)
    }

    pub fn upload(&self, words: &[u32]) -> Buffer {
        Buffer {
            handle: self.client.create_from_slice(bytemuck::cast_slice(words)),
            dtype: DType::U32,
            rows: words.len(),
            width: 1,
        }
    }

    pub fn ids(&self, ids: &Ids) -> Buffer {
        let handle = ids.uploads.get_or_make(self.device.clone(), || self.upload(ids).handle);
        Buffer { handle, dtype: DType::U32, rows: ids.len(), width: 1 }
    }
}

pub(super) fn group() -> CubeDim {
    CubeDim::new_1d(GROUP as u32)
}

/// Enough workgroups for `threads`, on two axes because wgpu allows 65,535 on one.
pub(super) fn groups_for(threads: usize) -> CubeCount {
    let groups = threads.div_ceil(GROUP);
    let rows = groups.div_ceil(65_535);
    CubeCount::Static(groups.div_ceil(rows) as u32, rows as u32, 1)
}
