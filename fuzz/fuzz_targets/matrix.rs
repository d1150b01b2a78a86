//! Matrix Market and MATLAB files. What is read must survive being written.
#![no_main]

use embergraph::{
    burn::tensor::DType,
    data::{MatrixMarket, read_matrix},
    prelude::Device,
};
use embergraph_fuzz::file_of;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (_folder, path) = file_of("matrix", input);
    let read = || read_matrix(&path, (&Device::flex(), DType::F64));
    if let Ok(matrix) = read() {
        MatrixMarket::default().write(&path, &matrix).unwrap();
        assert_eq!(read().unwrap().coo(), matrix.coo());
    }
});
