//! A safetensors file with a format, a version and checksums.

use burn::tensor::{BoolStore, DType};
use safetensors::Dtype;
use serde::{Deserialize, Serialize};

const _: () = assert!(cfg!(target_endian = "little"), "tensors are stored as they lie in memory");

/// The key in safetensors' `__metadata__`. It is the only one, since several come in any order.
pub(crate) const KEY: &str = "embergraph";
/// The last tensor: the CRC-32 of all before the data, and then that of each other tensor in turn.
pub(crate) const CHECKSUMS: &str = "checksums";
pub(crate) const DTYPES: [(DType, Dtype); 14] = [
    (DType::F64, Dtype::F64),
    (DType::F32, Dtype::F32),
    (DType::Flex32, Dtype::F32),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::I64, Dtype::I64),
    (DType::I32, Dtype::I32),
    (DType::I16, Dtype::I16),
    (DType::I8, Dtype::I8),
    (DType::U64, Dtype::U64),
    (DType::U32, Dtype::U32),
    (DType::U16, Dtype::U16),
    (DType::U8, Dtype::U8),
    (DType::Bool(BoolStore::Native), Dtype::BOOL),
];

/// What a file holds, and the newest version of that.
#[derive(Debug, Clone, Copy)]
pub struct Format(pub &'static str, pub u32);

#[derive(Serialize, Deserialize)]
pub(crate) struct Envelope<C> {
    pub format: String,
    pub version: u32,
    pub contents: C,
}
