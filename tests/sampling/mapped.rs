//! Data that stays in its file.

use std::{fs, path::Path};

use embergraph::{
    burn::tensor::{DType, FloatDType, TensorData},
    data::{Dataset, FeatureOrder, Tables, Targets},
    prelude::*,
    sampling::*,
};

use crate::support::*;

fn data() -> NodeDataset {
    NodeDataset::new(
        Random::new(0).graph(50, 400, 0),
        Random::new(1).tensor([50, 7]),
        Targets::classes((0..50).map(|node| node % 3)),
    )
}

fn nodes(data: embergraph::Result<Dataset>) -> NodeDataset {
    let Dataset::Nodes(data) = data.unwrap() else { panic!("it is for nodes") };
    data
}

/// The edges and the input of a batch.
fn batch(data: &NodeDataset) -> (Vec<u32>, Vec<f64>) {
    let mut graph = data.graph.clone();
    graph.ndata_mut().set("x", data.features.clone()).unwrap();
    let config = LoaderConfig::new(9).with_inputs(["x"]).with_device(&Device::flex());
    let loader = NodeLoader::new(&NeighborSampler::new(&graph, [2, 2]).unwrap(), 0..50, &config).unwrap();
    let block = loader.epoch(0).unwrap().next().unwrap().unwrap().remove(0);
    let x = block.src_data().unwrap().field("x").unwrap();
    assert_eq!(x.dtype(), DType::F32);
    (block.edge_ids().unwrap().into(), values(x))
}

#[test]
fn a_mapped_file_gives_the_same_batches_also_in_f16() {
    let (folder, data) = (tempfile::tempdir().unwrap(), data());
    let [full, half] = ["full", "half"].map(|name| folder.path().join(name));
    Dataset::Nodes(data.clone()).save(&full).unwrap();
    Dataset::map(&full).unwrap().save_as(&half, FloatDType::F16).unwrap();
    assert_eq!(batch(&nodes(Dataset::map(&full))), batch(&data));
    assert!(fs::metadata(&full).unwrap().len() - fs::metadata(&half).unwrap().len() > 2 * 350 - 64);

    let mut rounded = data.clone();
    rounded.features = data.features.clone().cast(DType::F16).cast(DType::F32);
    assert_eq!(nodes(Dataset::map(&half)).features.dtype(), DType::F16);
    assert_eq!(batch(&nodes(Dataset::map(&half))), batch(&rounded));
    assert_eq!(NodeDataset::open(&half, &cpu()).unwrap().features.into_data(), rounded.features.into_data());

    let before = fs::read(&half).unwrap();
    rounded.features = data.features.clone().slice_fill([3..4, 5..6], 1e5);
    assert_refused(Dataset::Nodes(rounded).save_as(&half, FloatDType::F16), &["row 3, column 5", "F16"]);
    assert_eq!(fs::read(&half).unwrap(), before);

    // Changes go to a copy.
    let mut mapped = nodes(Dataset::map(&full));
    mapped.graph.add_edges([1], [2]).unwrap();
    assert_eq!((mapped.graph.num_edges(), values(mapped.features * 2.0)), (401, values(data.features.clone() * 2.0)));
    assert_eq!(batch(&nodes(Dataset::map(&full))), batch(&data));
}

#[test]
fn mapping_checks_every_tensor() {
    let file = tempfile::NamedTempFile::new().unwrap();
    Dataset::Nodes(data()).save(&file).unwrap();
    let whole = fs::read(&file).unwrap();
    let stored = safetensors::SafeTensors::deserialize(&whole).unwrap();
    for (name, tensor) in stored.iter().filter(|(name, tensor)| *name != "checksums" && !tensor.data().is_empty()) {
        let mut bytes = whole.clone();
        bytes[tensor.data().as_ptr().addr() - whole.as_ptr().addr()] ^= 1;
        fs::write(&file, bytes).unwrap();
        assert_refused(Dataset::verify(&file), &["checksum", name]);
        assert_refused(Dataset::map(&file), &["checksum", name]);
    }
}

#[test]
fn a_file_without_an_index_is_mapped_too() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/1/nodes.graph");
    let (mapped, opened) = (nodes(Dataset::map(&path)), nodes(Dataset::open(&path, &Device::flex())));
    let edges = |data: &NodeDataset| {
        let (sampler, name) =
            (NeighborSampler::new(&data.graph, [9]).unwrap(), data.graph.node_types().next().unwrap());
        let block = sampler.request().seeds_of(name, 0..6).unwrap().sample(0).unwrap().remove(0);
        Vec::from_iter(block.graph().relations().map(|relation| relation.topology().unwrap().clone()))
    };
    assert_eq!(edges(&mapped), edges(&opened));
}

fn npy(path: &Path, descr: &str, is_fortran: bool, shape: &str, bytes: &[u8]) {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{:117}\n", format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}"));
    fs::write(path, [b"\x93NUMPY\x01\0\x76\0", header.as_bytes(), bytes].concat()).unwrap();
}

#[test]
fn numpy_features_of_any_dtype_and_order_are_mapped_as_they_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    ["src.npy", "dst.npy", "labels.npy"]
        .into_iter()
        .for_each(|name| npy(&path(name), "|u1", false, "(3,)", &[0, 1, 2]));
    fs::write(path("edges.csv"), "src,dst\n0,1\n").unwrap();
    fs::write(path("nodes.csv"), "id\n2\n0\n1\n").unwrap();
    let tables = Tables::new(path("edges.csv")).with_nodes(path("nodes.csv")).with_features(path("features.npy"));
    let tables = tables.with_feature_order(FeatureOrder::Id);
    use DType::*;
    for (descr, dtype) in
        [("<f2", F16), ("<f4", F32), ("<f8", F64), ("|i1", I8), ("<u2", U16), ("<i8", I64), (">f4", F32)]
    {
        for (is_fortran, stored) in [(false, [1f32, 2.0, 3.0, 4.0, 5.0, 6.0]), (true, [1.0, 3.0, 5.0, 2.0, 4.0, 6.0])] {
            let mut bytes = TensorData::from(stored).convert_dtype(dtype).as_bytes().to_vec();
            bytes.chunks_mut(4).filter(|_| descr.starts_with('>')).for_each(<[u8]>::reverse);
            npy(&path("features.npy"), descr, is_fortran, "(3, 2)", &bytes);
            for data in [Dataset::map(&folder), Dataset::open(&folder, &cpu())] {
                assert_eq!(values(nodes(data).features), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0], "{descr}");
            }
            for data in [tables.map(), tables.read(&cpu())] {
                assert_eq!(values(nodes(data).features), [5.0, 6.0, 1.0, 2.0, 3.0, 4.0], "{descr}");
            }
        }
    }
    npy(&path("features.npy"), "<f8", false, "(3, 1)", TensorData::from([0.0, 1.0, 1e300]).as_bytes());
    assert_refused(Dataset::map(&folder), &["features.npy", "row 2, column 0"]);
}
