//! These need the published TUDataset, triples and `.npz` files in `$EMBERGRAPH_DATA`.

use serde_json::json;

use crate::{MODELS, assert_fails_in_one_line, info, published, report};

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn each_dataset_has_its_published_sizes() {
    for (name, [nodes, edges, graphs, relations, features, classes]) in [
        ("npz/cora.npz", [2708, 5429, 1, 1, 1433, 7]),
        ("npz/minesweeper.npz", [10_000, 39_402, 1, 1, 7, 2]),
        ("tu/MUTAG", [3371, 7442, 188, 4, 7, 2]),
        ("triples/umls", [135, 6529, 1, 46, 0, 0]),
        ("triples/wn18rr", [40_943, 93_003, 1, 11, 0, 0]),
    ] {
        let sizes = json!({
            "nodes": nodes, "edges": edges, "graphs": graphs, "relations": relations, "features": features, "classes": classes,
        });
        assert_eq!(info(&published(name)), sizes, "{name}");
    }
    assert_eq!(info(&published("acm/p_feat.npz"))["nnz"], 340_377);
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn each_task_comes_near_a_plain_model_in_python() {
    for (name, flags, key, least) in [
        ("tu/MUTAG", &["--model", "gin", "--runs", "10"][..], "test_accuracy_mean", 0.80),
        ("npz/cora.npz", &["--model", "dirsage", "--runs", "2"], "test_accuracy_mean", 0.86),
        ("npz/cora.npz", &["--time", "3s"], "test_accuracy_mean", 0.86),
        ("planetoid/cora", &["--task", "link"], "test_roc_auc_mean", 0.92),
        ("triples/umls", &[], "test_mrr_mean", 0.93),
    ] {
        let mean = report(&[&["--data", published(name).to_str().unwrap()], flags].concat())[key].as_f64().unwrap();
        assert!(mean >= least, "{key} on {name}: {mean}");
    }
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn every_model_trains_on_graphs_and_on_triples() {
    for (name, task, other) in [("tu/MUTAG", "graph", "link"), ("triples/umls", "link", "node")] {
        let path = published(name);
        let data = ["--data", path.to_str().unwrap()];
        for model in MODELS {
            let flags = ["--task", task, "--model", model, "--epochs", "10", "--hidden", "8"];
            let losses = &report(&[&data[..], &flags].concat())["runs"][0]["train_loss"];
            assert!(losses[9].as_f64().unwrap() < losses[0].as_f64().unwrap(), "{model} on {name}: {losses}");
        }
        assert_fails_in_one_line(&[&data[..], &["--task", other]].concat(), &[&format!("--task is {task}")]);
    }
}
