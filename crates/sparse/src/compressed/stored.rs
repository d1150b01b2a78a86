//! The versioned form in which serde stores a compressed tensor.

use burn::tensor::{BoolStore, DType, Device, TensorData};
use embergraph_error::{Error, Result};
use embergraph_tensor::DynTensor;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{form::Form, parts::checked_grid};
use crate::{CompressedTensor, Layout};

const VERSION: u32 = 1;
const BOOL: DType = DType::Bool(BoolStore::Native);
const DTYPES: [(&str, DType); 13] = [
    ("f64", DType::F64),
    ("f32", DType::F32),
    ("f16", DType::F16),
    ("bf16", DType::BF16),
    ("i64", DType::I64),
    ("i32", DType::I32),
    ("i16", DType::I16),
    ("i8", DType::I8),
    ("u64", DType::U64),
    ("u32", DType::U32),
    ("u16", DType::U16),
    ("u8", DType::U8),
    ("bool", BOOL),
];

#[derive(Serialize, Deserialize)]
#[serde(rename = "CompressedTensor")]
struct Stored {
    version: u32,
    by_rows: bool,
    block_size: Option<[usize; 2]>,
    shape: Vec<usize>,
    dense_dims: usize,
    compressed: Vec<u32>,
    plain: Vec<u32>,
    dtype: String,
    /// Little-endian bytes, because not every format has NaN, infinities or half types.
    values: Vec<u8>,
}

impl Stored {
    fn of(tensor: &CompressedTensor) -> Self {
        let dtype = match tensor.dtype() {
            DType::Bool(_) => BOOL,
            DType::Flex32 => DType::F32,
            dtype => dtype,
        };
        Self {
            version: VERSION,
            by_rows: tensor.layout().by_rows(),
            block_size: tensor.layout().blocks(),
            shape: tensor.shape(),
            dense_dims: tensor.dense_dims(),
            compressed: tensor.offsets().collect(),
            plain: tensor.plain().collect(),
            dtype: DTYPES.iter().find(|known| known.1 == dtype).map_or(dtype.name(), |known| known.0).into(),
            values: tensor.values.clone().into_data().convert_dtype(dtype).as_bytes().to_vec(),
        }
    }

    fn checked(self) -> Result<CompressedTensor> {
        if self.version != VERSION {
            return Err(Error::Version { format: "compressed tensor", found: self.version, newest: VERSION });
        }
        let Some(&(_, dtype)) = DTYPES.iter().find(|known| known.0 == self.dtype) else {
            return Err(Error::setting("the dtype", format!("{:?}", self.dtype), "a float, an int or bool"));
        };
        let form = Form::new(Layout::of(self.by_rows, self.block_size), &self.shape, self.dense_dims)?;
        let nnz = self.plain.len() / form.batches().max(1);
        let elements = form.values_shape(nnz).into_iter().fold(1, usize::saturating_mul);
        let lengths = [
            ("the compressed index", self.compressed.len(), form.batches() * (form.lines()[0] + 1)),
            ("the plain index", self.plain.len(), form.batches() * nnz),
            ("the list of value bytes", self.values.len(), elements.saturating_mul(dtype.size())),
        ];
        if let Some((what, found, expected)) = lengths.into_iter().find(|(_, found, expected)| found != expected) {
            return Err(Error::shape("a stored compressed tensor", what, &[expected], &[found]));
        }
        if let Some(at) = self.values.iter().position(|&byte| dtype == BOOL && byte > 1) {
            return Err(Error::element("a bool", at, self.values[at], "0 or 1"));
        }
        let grid = checked_grid(form, nnz, &self.compressed, &self.plain)?;
        let data = TensorData::from_bytes_vec(self.values, [elements], dtype);
        CompressedTensor::new(grid, DynTensor::from_data(data, &Device::flex())?)
    }
}

impl Serialize for CompressedTensor {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Stored::of(self).serialize(serializer)
    }
}

/// Checks every invariant, and puts the values on `Device::flex()`.
impl<'de> Deserialize<'de> for CompressedTensor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Stored::deserialize(deserializer)?.checked().map_err(de::Error::custom)
    }
}
