//! These need the published Planetoid files in `$EMBERGRAPH_DATA/planetoid`.

use std::{fs, path::PathBuf};

use embergraph::prelude::*;
use tempfile::TempDir;

use crate::{assert_fails_in_one_line, published, report};

fn planetoid(name: &str) -> PathBuf {
    published("planetoid").join(name)
}

fn copy_of_cora() -> TempDir {
    let copy = TempDir::new().unwrap();
    for entry in planetoid("cora").read_dir().unwrap().map(Result::unwrap) {
        fs::write(copy.path().join(entry.file_name()), fs::read(entry.path()).unwrap()).unwrap();
    }
    copy
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn planetoid_has_its_published_sizes() {
    let sizes = |name| {
        let data = NodeDataset::open(planetoid(name), &Device::flex()).unwrap();
        let unlabelled = (0..data.targets.num_rows()).filter(|&node| !data.targets.is_known(node)).count();
        let split = data.split(0);
        (
            data.graph.num_edges(),
            data.features.dims(),
            data.targets.width(),
            [split.train.len(), split.val.len(), split.test.len()],
            unlabelled,
        )
    };
    assert_eq!(sizes("cora"), (10_556, [2708, 1433], 7, [140, 500, 1000], 0));
    assert_eq!(sizes("citeseer"), (9228, [3327, 3703], 6, [120, 500, 1000], 15));
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn both_models_reach_the_published_accuracy() {
    // A GAT run takes far longer than a GCN run, and its margin is wider.
    for (model, name, runs, least) in [
        ("gcn", "cora", "10", 0.810),
        ("gcn", "citeseer", "10", 0.700),
        ("gat", "cora", "3", 0.820),
        ("gat", "citeseer", "3", 0.705),
    ] {
        let report = report(&["--data", planetoid(name).to_str().unwrap(), "--model", model, "--runs", runs]);
        let mean = report["test_accuracy_mean"].as_f64().unwrap();
        assert!(mean >= least, "{model} on {name}: {mean}");
    }
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn a_missing_truncated_or_foreign_planetoid_file_is_named() {
    for name in ["allx", "ally", "tx", "ty", "y", "graph", "test.index"].map(|part| format!("ind.cora.{part}")) {
        let copy = copy_of_cora();
        let (path, arguments) = (copy.path().join(&name), ["--data", copy.path().to_str().unwrap()]);
        let bytes = fs::read(&path).unwrap();
        // The last is a pickle that Python would run as a call of `print`.
        for spoiled in [&[][..], &bytes[..bytes.len() / 2], b"\x80\x02c__builtin__\nprint\nU\x02hi\x85R."] {
            fs::write(&path, spoiled).unwrap();
            assert_fails_in_one_line(&arguments, &[&name]);
        }
        fs::remove_file(&path).unwrap();
        assert_fails_in_one_line(&arguments, &[&name]);
    }
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn a_test_index_saved_by_another_editor_reads_the_same() {
    let copy = copy_of_cora();
    let read = || NodeDataset::open(copy.path(), &Device::flex()).unwrap().targets;
    let (expected, path) = (read(), copy.path().join("ind.cora.test.index"));
    fs::write(&path, format!("\u{feff}\r\n{}", fs::read_to_string(&path).unwrap().replace('\n', ".0, \r\n\r\n")))
        .unwrap();
    assert_eq!(read(), expected);
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
#[cfg(feature = "wgpu")]
fn wgpu_trains_on_cora_like_the_cpu() {
    let cora = planetoid("cora");
    let on_both = |extra: &[&str]| {
        ["cpu", "wgpu"].map(|device| {
            report(&[&["--data", cora.to_str().unwrap(), "--model", "gcn", "--device", device], extra].concat())
        })
    };
    let [expected, found] =
        on_both(&["--dropout", "0", "--epochs", "30"]).map(|report| report["runs"][0]["train_loss"].clone());
    for epoch in 0..30 {
        assert!((expected[epoch].as_f64().unwrap() - found[epoch].as_f64().unwrap()).abs() < 1e-3, "epoch {epoch}");
    }
    let [expected, found] = on_both(&["--epochs", "80"]).map(|report| report["test_accuracy_mean"].as_f64().unwrap());
    assert!((expected - found).abs() <= 0.01, "{found} against {expected}");
}
