use std::{fs, path::Path};

use npyz::{AutoSerialize, Order, WriteOptions, WriterBuilder};
use serde_json::json;
use tempfile::TempDir;

use crate::{MODELS, assert_fails_in_one_line, info, report};

const NODES: i64 = 1500;
const FILES: [&str; 7] = ["src", "dst", "features", "labels", "train", "val", "test"];

fn save_as<T: AutoSerialize>(folder: &Path, name: &str, shape: &[u64], order: Order, values: impl Iterator<Item = T>) {
    let file = fs::File::create(folder.join(format!("{name}.npy"))).unwrap();
    let options = WriteOptions::new().default_dtype().shape(shape).order(order);
    let mut writer = options.writer(std::io::BufWriter::new(file)).begin_nd().unwrap();
    writer.extend(values).unwrap();
    writer.finish().unwrap();
}

fn save<T: AutoSerialize>(folder: &Path, name: &str, values: impl IntoIterator<Item = T>) {
    let values = Vec::from_iter(values);
    save_as(folder, name, &[values.len() as u64], Order::C, values.into_iter());
}

fn feature(node: i64, column: i64) -> f32 {
    f32::from(node % 3 == column) + (node * column % 7) as f32 / 8.0
}

/// Large enough that every kernel splits its work.
fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    let (path, edges) = (folder.path(), 0..70_000);
    save(path, "src", edges.clone().map(|edge| edge % NODES));
    save(path, "dst", edges.map(|edge| (edge + 3 * (edge * edge % 491)) % NODES));
    save_as(path, "features", &[NODES as u64, 50], Order::C, (0..NODES * 50).map(|at| feature(at / 50, at % 50)));
    save(path, "labels", (0..NODES).map(|node| node % 3));
    for (name, nodes) in [("train", 0..500i64), ("val", 500..1000), ("test", 1000..NODES)] {
        save(path, name, nodes);
    }
    folder
}

fn weights(folder: &TempDir, extra: &[&str]) -> String {
    report(&[&["--data", folder.path().to_str().unwrap(), "--epochs", "3"], extra].concat())["weights_sha256"]
        .to_string()
}

#[test]
fn one_seed_gives_the_same_weights_at_any_thread_count() {
    let folder = folder();
    for (model, task) in MODELS.map(|model| (model, "node")).into_iter().chain([("gcn", "link")]) {
        let [one, two, five] = ["1", "2", "5"].map(|threads| {
            weights(&folder, &["--model", model, "--task", task, "--hidden", "64", "--threads", threads])
        });
        assert_eq!([&one, &one], [&two, &five], "{model}");
    }
}

#[test]
fn the_targets_decide_the_metrics() {
    let folder = folder();
    let path = folder.path();
    let means = || {
        let report = report(&["--data", path.to_str().unwrap(), "--epochs", "1", "--directed"]);
        Vec::from_iter(report.as_object().unwrap().keys().filter_map(|key| key.strip_suffix("_mean"))).join(" ")
    };
    assert_eq!(means(), "test_accuracy test_macro_f1");
    save_as(path, "labels", &[NODES as u64, 2], Order::C, (0..2 * NODES).map(|at| at % 3 > 0));
    assert_eq!(means(), "test_accuracy test_average_precision test_macro_f1 test_roc_auc");
    save(path, "labels", (0..NODES).map(|node| node as f32 / 2.0));
    assert_eq!(means(), "test_mae test_r2 test_rmse");
    for name in ["labels", "train", "val", "test"] {
        fs::remove_file(path.join(format!("{name}.npy"))).unwrap();
    }
    save(path, "targets", 0..NODES);
    assert_eq!(means(), "test_mae test_r2 test_rmse");
}

#[test]
fn edges_get_their_reverses_unless_directed() {
    let folder = folder();
    let path = folder.path();
    let with_edges = |src: &[i64], dst: &[i64], flags: &[&str]| {
        save(path, "src", src.iter().copied());
        save(path, "dst", dst.iter().copied());
        weights(&folder, &[flags, &["--model", "gcn"]].concat())
    };
    let both_ways = with_edges(&[0, 1, 2, 3], &[1, 0, 3, 2], &["--directed"]);
    assert_eq!(with_edges(&[0, 1, 2], &[1, 0, 3], &[]), both_ways);
    assert_ne!(with_edges(&[0, 1, 2], &[1, 0, 3], &["--directed"]), both_ways);
    let sizes = json!({"nodes": 1500, "edges": 3, "graphs": 1, "relations": 1, "features": 50, "classes": 3});
    assert_eq!(info(path), sizes);
}

#[test]
fn other_ways_to_save_the_arrays_give_the_same_weights() {
    let folder = folder();
    let (path, expected) = (folder.path(), weights(&folder, &[]));
    save(path, "src", (0..70_000).map(|edge| (edge % NODES) as u16));
    save_as(
        path,
        "features",
        &[NODES as u64, 50],
        Order::Fortran,
        (0..NODES * 50).map(|at| f64::from(feature(at % NODES, at / NODES))),
    );
    save_as(path, "labels", &[NODES as u64, 1], Order::C, (0..NODES).map(|node| (node % 3) as f32));
    save(path, "train", (0..NODES).map(|node| node < 500));
    fs::rename(path.join("val.npy"), path.join("Val.NPY")).unwrap();
    assert_eq!(weights(&folder, &[]), expected);
}

#[test]
fn a_missing_or_truncated_file_is_named() {
    for name in FILES.map(|name| format!("{name}.npy")) {
        let folder = folder();
        let (path, arguments) = (folder.path().join(&name), ["--data", folder.path().to_str().unwrap()]);
        let bytes = fs::read(&path).unwrap();
        for length in [0, 20, bytes.len() - 1] {
            fs::write(&path, &bytes[..length]).unwrap();
            assert_fails_in_one_line(&arguments, &[&name]);
        }
        fs::remove_file(&path).unwrap();
        assert_fails_in_one_line(&arguments, &[&name]);
    }
}

#[test]
fn wrong_contents_are_named() {
    let check = |spoil: fn(&Path), words: &[&str]| {
        let folder = folder();
        spoil(folder.path());
        assert_fails_in_one_line(&["--data", folder.path().to_str().unwrap()], words);
    };
    check(|path| save(path, "dst", vec![NODES; 70_000]), &["dst.npy", "node 1500"]);
    check(|path| fs::write(path.join("src.npy"), b"\x93NUMPY\x02\0\xff\xff\xff\xff").unwrap(), &["src.npy", "header"]);
    check(|path| save(path, "dst", [0]), &["dst.npy", "1 ids", "70000"]);
    check(|path| save(path, "labels", [0]), &["labels.npy", "1500 nodes"]);
    check(|path| save(path, "src", vec![0.5; 70_000]), &["src.npy", "whole number"]);
    check(|path| save(path, "targets", [0.5; 1500]), &["targets.npy", "labels.npy"]);
    check(|path| save(path, "labels", [1i64 << 40; 1500]), &["labels.npy", "65536"]);
    check(|path| save(path, "labels", [-1; 1500]), &["train.npy", "node 0"]);
    check(|path| save(path, "test", [0]), &["test.npy", "node 0", "twice"]);
    check(|path| save(path, "val", [0; 0]), &["val.npy", "no nodes"]);
    check(|path| save(path, "features", [0.0; 1500]), &["features.npy", "[1500]"]);
    check(
        |path| save_as(path, "features", &[1, 2], Order::C, [0.0, f32::NAN].into_iter()),
        &["features.npy", "column 1"],
    );
}
