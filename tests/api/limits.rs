//! Small files that stand for more than a machine holds.

use std::{
    fs,
    io::{Cursor, Write},
    path::{Path, PathBuf},
};

use embergraph::{
    burn::tensor::TensorData,
    data::{Dataset, Tables, read_matrix},
    prelude::*,
    train::Network,
};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{forged, support::assert_refused};

fn written(folder: &TempDir, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, contents)).unwrap();
    path
}

/// A kept file with other values at JSON pointers: into its contents, or after a `#` into its list of tensors.
fn forged(folder: &TempDir, name: &str, changes: &[(&str, Value)]) -> PathBuf {
    let file = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/1").join(name)).unwrap();
    let (header, data) = forged::opened(&file).unwrap();
    let mut header = Value::from(header);
    let mut about: Value = serde_json::from_str(header["__metadata__"]["embergraph"].as_str().unwrap()).unwrap();
    for (pointer, value) in changes {
        let (root, pointer) =
            pointer.strip_prefix('#').map_or((&mut about["contents"], *pointer), |rest| (&mut header, rest));
        *root.pointer_mut(pointer).expect(pointer) = value.clone();
    }
    header["__metadata__"]["embergraph"] = about.to_string().into();
    written(folder, name, forged::sealed(header.as_object().unwrap().clone(), data).unwrap())
}

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\0", &(header.len() as u16 + 1).to_le_bytes()[..], header.as_bytes(), b"\n", data].concat()
}

fn array(shape: &str, values: &[i64]) -> Vec<u8> {
    let header = format!("{{'descr': '<i8', 'fortran_order': False, 'shape': ({shape},)}}");
    npy(&header, &Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())))
}

fn npz(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in members {
        zip.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn stored_datasets_that_claim_nodes_types_or_axes_are_refused() {
    let folder = TempDir::new().unwrap();
    let open = |name: &str, changes: &[(&str, Value)]| Dataset::open(forged(&folder, name, changes), &Device::flex());
    let nodes = |count: u64| [("/graph/node_types/0/count", json!(count)), ("#/ids.ends/shape", json!([0]))];
    assert!(open("links.graph", &nodes(12)).is_ok());
    assert_refused(open("links.graph", &nodes(1_000_000_000_000)), &["1000000000000 nodes", "limit"]);
    assert_refused(open("links.graph", &nodes(4_000_000_000)), &["claims 4000000000 nodes"]);
    assert_refused(open("links.graph", &[("/dataset/task/links/num_types", json!(1 << 30))]), &["1073741824 types"]);
    assert_refused(open("graphs.graph", &[("/dataset/task/graphs/num_edge_types", json!(1 << 30))]), &["types"]);
    for shape in [json!([0, 1u64 << 40, 1u64 << 40]), json!(vec![1; 33])] {
        assert_refused(open("graphs.graph", &[("#/nodes.0.fields.x/shape", shape)]), &["no tensor that Burn can hold"]);
    }
}

#[test]
fn a_model_that_claims_more_weights_than_it_has_bytes_is_refused() {
    let folder = TempDir::new().unwrap();
    let load = |changes: &[(&str, Value)]| Network::load(forged(&folder, "gcn.model", changes), &Device::flex());
    assert!(load(&[]).is_ok());
    assert_refused(load(&[("/sizes/features", json!(100_000_000))]), &["claims 400000008 parameters"]);
    let square = [("/layers", json!(1)), ("/sizes/features", json!(1 << 20)), ("/sizes/outputs", json!(1 << 20))];
    assert_refused(load(&square), &["1099511627776", "2^30"]);
}

#[test]
fn text_that_claims_nodes_is_refused() {
    let folder = TempDir::new().unwrap();
    let sizes = [("num-node-list", "1000000000\n1000000000"), ("num-edge-list", "1\n0"), ("graph-label", "0\n1")];
    for (name, text) in sizes.into_iter().chain([("edge", "0,1")]) {
        written(&folder, &format!("raw/{name}.csv"), text);
    }
    assert_refused(Dataset::open(&folder, &Device::flex()), &["claims 2000000000 nodes"]);
    let matrix = written(&folder, "a.mtx", "%%MatrixMarket matrix coordinate real general\n1000000000000 1 0");
    assert_refused(read_matrix(matrix, &Device::flex()), &["line 2", "1000000000000"]);
    written(&folder, "raw/num-node-list.csv", "1000000000000");
    assert_refused(Dataset::open(&folder, &Device::flex()), &["1000000000000", "below 4294967296"]);
}

#[test]
fn compressed_data_past_the_limit_is_refused() {
    let folder = TempDir::new().unwrap();
    let gzip = |text: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(text).and_then(|()| encoder.finish()).unwrap()
    };
    let comment = gzip(&[b"%", &vec![b' '; 1 << 19][..], b"\n"].concat());
    let bomb = [gzip(b"%%MatrixMarket matrix coordinate real general\n"), comment.repeat(2000)].concat();
    assert_refused(read_matrix(written(&folder, "a.mtx.gz", bomb), &Device::flex()), &["unpacks to more", "8 MiB"]);
    let bomb = [gzip("0,1\n".repeat(1 << 18).as_bytes()), comment.repeat(2000)].concat();
    assert_refused(Tables::new(written(&folder, "a.csv.gz", bomb)).read(&Device::flex()), &["unpacks to more"]);

    // Archives and MATLAB files say how large a part is.
    let mut archive = npz(&[("format", b"\ncsr".into()), ("shape", array("2", &[1, 1]))]);
    let entry = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    archive[entry + 24..entry + 28].copy_from_slice(&(1u32 << 31).to_le_bytes());
    assert_refused(read_matrix(written(&folder, "a.npz", archive), &Device::flex()), &["shape.npy unpacks to more"]);
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), Compression::best());
    let packed = zlib.write_all(b"\x0e\0\0\0\0\0\0\x80").and_then(|()| zlib.finish()).unwrap();
    let file = [&[b' '; 124][..], b"\0\x01IM\x0f\0\0\0", &(packed.len() as u32).to_le_bytes(), &packed].concat();
    assert_refused(read_matrix(written(&folder, "a.mat", file), &Device::flex()), &["unpacks to more"]);
}

#[test]
fn nested_headers_and_endless_axes_are_refused() {
    let folder = TempDir::new().unwrap();
    let edges = written(&folder, "edges.csv", "0,1\n");
    let features =
        |contents: Vec<u8>| Tables::new(&edges).with_features(written(&folder, "x", contents)).read(&Device::flex());
    assert_refused(features(npy(&"(".repeat(4000), &[])), &["records"]);
    assert_eq!(features(npy("{'descr' \x1b", &[])).unwrap_err().to_string().find(char::is_control), None);
    assert_refused(features(npy(&" ".repeat(5000), &[])), &["header of more than 4096"]);
    assert_refused(features([&b"{\"0\":"[..], &[b'['; 100_000]].concat()), &["JSON"]);
    assert_refused(features(array("1000000000000, 1", &[])), &["truncated"]);

    let blocks = [("shape", array("2", &[0, 0])), ("indptr", array("1", &[0])), ("indices", array("0", &[]))];
    let more = [("format", b"\nbsr".into()), ("data", array("0, 4294967296, 4294967296", &[]))];
    let empty = read_matrix(written(&folder, "a.npz", npz(&[&blocks[..], &more].concat())), &Device::flex());
    assert_eq!(empty.unwrap().shape(), [0, 0]);
    for rank in [0, 33] {
        assert_refused(DynTensor::from_data(TensorData::new(vec![0f32], vec![1; rank]), &Device::flex()), &["1 to 32"]);
    }
}
