//! Training on samples, from a stored file, and cutting a graph into parts.

use std::fs;

use crate::own_files::Project;

pub const TABLES: &str = "--edges contacts.csv --nodes customers.csv --label plan";

#[test]
fn a_stored_file_trains_on_samples_and_predicts_what_it_tested() {
    let project = Project::new();
    let train = "--fanout 5,ALL,-1 --batch-size 64 --model sage --epochs 4";
    project.text(&format!("convert {TABLES} --undirected --f16 --out all.graph"));
    let stored = project.json(&format!("train --data all.graph {train} --save model"));
    assert_eq!(stored["weights_sha256"], project.json(&format!("train {TABLES} {train}"))["weights_sha256"]);
    assert!(stored["batches_per_second"].as_f64().unwrap() > 0.0);
    let predicted = project.json("predict --data all.graph --model-file model --out out.csv");
    assert_eq!(predicted["test_accuracy"], stored["test_accuracy_mean"]);
    let text = project.text(&format!("train --data all.graph {train} --report page.html"));
    assert!(text.contains("\nepoch 4: loss ") && text.contains("batches per second"), "{text}");
    assert!(project.json("train --task link --fanout 5,5 --batch-size 16 --epochs 2")["test_roc_auc_mean"].is_f64());
}

#[test]
fn bad_fan_outs_are_named() {
    let project = Project::new();
    for (flags, word) in
        [("--fanout 5,5 --layers 3", "2 for 3 layers"), ("--fanout 5,0", "fan-out"), ("--batch-size 8", "--fanout")]
    {
        project.assert_fails(&format!("train {flags}"), &[word]);
    }
    let output = project.command("train --fanout 5,-2").output().unwrap();
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("number of neighbours")
    );
}

#[test]
fn a_file_larger_than_memory_is_refused_for_a_full_batch_before_it_is_read() {
    let project = Project::new();
    fs::File::create(project.0.path().join("huge.graph")).unwrap().set_len(1 << 40).unwrap();
    project.assert_fails("train --data huge.graph", &["full batch", "--fanout", "--batch-size"]);
}

#[test]
fn partition_balances_training_nodes_and_reports_its_cut() {
    let project = Project::new();
    let report = project.json(&format!("partition {TABLES} --parts 3 --out parts"));
    let sizes = |name: &str| {
        Vec::from_iter(report["parts"].as_array().unwrap().iter().map(|part| part[name].as_u64().unwrap()))
    };
    assert_eq!(report["edges"], sizes("edges").iter().sum::<u64>());
    let training = sizes("train_nodes");
    assert!(training.iter().all(|&count| (3 * count).abs_diff(training.iter().sum()) <= 9), "{report}");
    // A random cut would take two thirds.
    assert!((0.01..0.5).contains(&report["cut_share"].as_f64().unwrap()), "{report}");

    let refused = |line: &str, words: &[&str]| project.assert_fails(line, words);
    refused("partition --parts 2 --out parts", &["parts", "no empty folder"]);
    refused("partition --parts 35 --out other", &["35", "number of nodes"]);
    refused("partition --edges contacts.csv --parts 2 --out other", &["labels"]);
    refused("partition --parts 2 --out no/where", &["no/where"]);
    assert_eq!(fs::read_dir(&project.0).unwrap().count(), 3);
    if !cfg!(feature = "mpi") {
        refused("train --data parts --fanout 2,2", &["feature mpi"]);
    }
}
