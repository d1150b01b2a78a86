//! Reading and writing sparse matrices. `tests/matrices/write_samples.py` wrote the binary samples.

use std::{fs, path::PathBuf};

use embergraph::{
    burn::tensor::DType,
    data::{MarketField, MarketLayout, MatrixMarket, Symmetry, read_matrix},
    prelude::*,
};
use tempfile::TempDir;

use crate::support::*;

fn sample(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/matrices", name].iter().collect()
}

fn read(contents: impl AsRef<[u8]>) -> embergraph::Result<SparseMatrix> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    read_matrix(&file, &cpu())
}

fn cells(matrix: embergraph::Result<SparseMatrix>) -> Vec<f64> {
    values(matrix.unwrap().to_dense().unwrap())
}

#[test]
fn scipy_and_matlab_files_hold_the_same_matrix() {
    let expected = [[1.5, 0., 0., 2., 0., 0.], [0.; 6], [0., -3., 0., 0., 0., 0.], [4., 0., 0., 0., 5., 0.]].concat();
    for name in ["csr.npz", "csc.npz", "coo.npz", "dia.npz", "bsr.npz", "problem.mat", "plain.mat"] {
        assert_eq!(cells(read_matrix(sample(name), &cpu())), expected, "{name}");
    }
    for (name, word) in [
        ("complex.npz", "complex values"),
        ("complex.mat", "complex values"),
        ("dense.npz", "save_npz"),
        ("two.mat", "\"second\""),
    ] {
        assert_refused(read_matrix(sample(name), &cpu()), &[name, word]);
    }
    assert_refused(read(format!("{:124}\0\x02IM", "MATLAB 7.3 MAT-file")), &["-v7"]);
}

#[test]
fn a_damaged_binary_file_is_refused_or_read_but_never_panics() {
    for name in ["csc.npz", "bsr.npz", "problem.mat", "plain.mat"] {
        let bytes = fs::read(sample(name)).unwrap();
        for at in 0..bytes.len() {
            assert!(read(&bytes[..at]).is_err(), "{name} cut at {at}");
            let mut damaged = bytes.clone();
            damaged[at] ^= 0xff;
            // Only the uncompressed MATLAB file has no checksums.
            if let (Ok(matrix), false) = (read(damaged), name == "plain.mat") {
                assert_eq!(values(matrix.sum(Per::Matrix).unwrap()), [9.5], "{name} changed at {at}");
            }
        }
    }
}

#[test]
fn matrix_market_is_read_in_each_variant_and_as_users_save_it() {
    let (general, symmetric, skew) = ([1.0, 0.0, 2.0, 3.0], [1.0, 2.0, 2.0, 0.0], [0.0, -2.0, 2.0, 0.0]);
    for (text, expected) in [
        ("%%MatrixMarket matrix coordinate real general\n% note\n2 2 3\n2 2 3\n1 1 1\n2 1 2e0", general),
        (
            "\u{feff}%%MATRIXMARKET Matrix Coordinate Real General\r\n\r\n2\t2\t3\r\n2;2;3\r\n;;\r\n1,1,+1\r\n2\u{a0}1 0.2D1\r\n",
            general,
        ),
        ("A title\r%MatrixMarket matrix array integer general\r2 2\r1\r2\r0\r3\r", general),
        ("%%MatrixMarket matrix coordinate integer symmetric\n2 2 2\n1 1 1\n1 2 2\n", symmetric),
        ("%%MatrixMarket matrix array unsigned-integer general\n2 2\n1\n2\n0\n3\n", general),
        ("%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n0\n", symmetric),
        ("%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 2\n", skew),
        ("%%MatrixMarket matrix array real skew-symmetric\n2 2\n2\n", skew),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n", [0.0, 1.0, 1.0, 0.0]),
        ("%%MatrixMarket matrix coordinate real general\n2 2 0\n", [0.0; 4]),
    ] {
        assert_eq!(cells(read(text)), expected, "{text}");
    }
}

#[test]
fn bad_matrix_market_is_refused_with_its_line() {
    for (rest, words) in [
        ("coordinate complex general\n1 1 1\n1 1 1 0", ["line 1", "complex"]),
        ("coordinate real\n1 1 0", ["line 1", "symmetry"]),
        ("coordinate real general\n2 2 4000000000\n1 1 1", ["after 1 entries", "4000000000"]),
        ("array real general\n4000000000 4000000000\n1", ["after 1 entries", "16000000000000000000"]),
        ("coordinate real general\n1000000000000 2 0", ["line 2", "rows"]),
        ("coordinate real general\n2 2 1\n1 1 1\n2 2 1", ["line 4", "one more"]),
        ("coordinate real general\r\n2 2 1\r\n\r\n3 1 1", ["line 4", "row is 3"]),
        ("coordinate real general\n2 2 1\n1 0 1", ["line 3", "column is 0"]),
        ("coordinate real general\n2 2 1\n1 1 1,5", ["line 3", "decimal"]),
        ("coordinate real general\n2 2 1\n1 1 one", ["line 3", "\"one\""]),
        ("coordinate real general\n2 2 1\n1 1 1e300", ["1e300", "f64"]),
        ("coordinate real general\n2 2 1\n1 1 1e999", ["line 3", "1e999"]),
        ("coordinate integer general\n2 2 1\n1 1 1.5", ["line 3", "whole"]),
        ("coordinate real symmetric\n2 3 0", ["line 2", "3 columns"]),
        ("coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1", ["(2, 1)", "(1, 2)"]),
    ] {
        assert_refused(read(format!("%%MatrixMarket matrix {rest}")), &words);
    }
    assert_refused(read("1 2 3\n"), &["%%MatrixMarket"]);
    assert_refused(read("1".repeat(2 << 20)), &["line 1", "longer"]);
}

#[test]
fn what_is_written_reads_back_exactly() {
    let (folder, mut random) = (TempDir::new().unwrap(), Random::new(6));
    for (dtype, name) in [(DType::F32, "a.mtx"), (DType::F64, "a.mtx.gz")] {
        let stored = random.tensor([12]).cast(dtype) / 3.0;
        let a =
            SparseMatrix::from_coo([5, 5], random.ids(12, 5), random.ids(12, 5), stored).unwrap().coalesce().unwrap();
        let (symmetric, skew) = ((a.clone() + a.transpose()).unwrap(), (a.clone() - a.transpose()).unwrap());
        for (symmetry, matrix) in
            [(Symmetry::General, a), (Symmetry::Symmetric, symmetric), (Symmetry::SkewSymmetric, skew)]
        {
            for (layout, field, stored) in [
                (MarketLayout::Coordinate, MarketField::Real, matrix.values()),
                (MarketLayout::Array, MarketField::Real, matrix.values() * 1e-30),
                (MarketLayout::Coordinate, MarketField::Integer, (matrix.values() * 1e9).round()),
                (MarketLayout::Array, MarketField::Integer, (matrix.values() * 9.0).round()),
                (MarketLayout::Coordinate, MarketField::Pattern, matrix.values().ones_like()),
            ] {
                let (path, matrix) = (folder.path().join(name), matrix.with_values(stored).unwrap());
                let format = MatrixMarket::default().with_layout(layout).with_field(field).with_symmetry(symmetry);
                if (field, symmetry) == (MarketField::Pattern, Symmetry::SkewSymmetric) {
                    assert_refused(format.write(&path, &matrix), &["skew"]);
                    continue;
                }
                format.write(&path, &matrix).unwrap();
                assert_eq!(fs::read(&path).unwrap().starts_with(b"%%"), name == "a.mtx");
                assert_eq!(cells(read_matrix(&path, (&cpu(), dtype))), cells(Ok(matrix)), "{format:?}");
            }
        }
    }
}

#[test]
fn a_refused_write_leaves_the_earlier_file() {
    let folder = TempDir::new().unwrap();
    let (path, format) = (folder.path().join("a.mtx"), MatrixMarket::default());
    let a = SparseMatrix::from_coo([2, 2], [1], [0], column([0.5], &cpu())).unwrap();
    format.write(&path, &a).unwrap();
    assert_refused(format.with_symmetry(Symmetry::Symmetric).write(&path, &a), &["0.5 at (1, 0)"]);
    assert_refused(format.with_field(MarketField::Integer).write(&path, &a), &["whole"]);
    assert_refused(format.write(folder.path().join("missing/a.mtx"), &a), &["cannot write"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "%%MatrixMarket matrix coordinate real general\n2 2 1\n2 1 0.5\n");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn published_samples_have_their_values() {
    let folder = PathBuf::from(std::env::var_os("EMBERGRAPH_DATA").expect("EMBERGRAPH_DATA is set")).join("matrices");
    let identity = vec![1., 0., 0., 0., 1., 0., 0., 0., 1.];
    let from_matlab = [[1., 2., 3., 4., 5.], [2., 0., 0., 0., 0.], [3., 0., 0., 0., 0.]].concat();
    for (name, expected) in [
        ("windows_newlines.mtx", identity.clone()),
        ("matrix_coordinate_real_general.mtx.gz", identity.clone()),
        ("matrix_coordinate_real_general.mtx.bz2", identity),
        ("matrix_array_integer_general.mtx", vec![1., 11., 2., 22., 3., 33.]),
        ("matrix_coordinate_real_skew-symmetric.mtx", vec![0., 0., -10., 0., 0., -20., 10., 20., 30.]),
        ("testsparse_6.5.1_GLNX86.mat", from_matlab.clone()),
        ("testsparse_7.4_GLNX86.mat", from_matlab),
        ("logical_sparse.mat", [&[1., 1., 1., 0., 0., 0., 1., 0., 0., 0., 1.][..], &[0.; 9]].concat()),
    ] {
        assert_eq!(cells(read_matrix(folder.join(name), &cpu())), expected, "{name}");
    }
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        assert_eq!(read_matrix(&path, &cpu()).is_err(), path.to_string_lossy().contains("_complex_"), "{path:?}");
    }
}
