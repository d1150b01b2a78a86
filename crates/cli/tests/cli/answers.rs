//! The answers that the command gives without flags, and what it says of them.

use serde_json::Value;

use crate::{
    command,
    own_files::{Project, TABLES},
    published,
};

fn trained_in(folder: &str, flags: &str) -> Value {
    let mut command = command();
    command.current_dir(published("../inputs").join(folder)).args(["train", "--json"]).args(flags.split(' '));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{flags}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn random_links_score_chance() {
    for flags in ["once.csv", "purchases.csv --nodes kinds.csv --node-type kind --task link", "ratings.csv"] {
        let auc = trained_in("links", &format!("--edges {flags}"))["test_roc_auc_mean"].as_f64().unwrap();
        assert!((auc - 0.5).abs() < 0.03, "{flags}: {auc}");
    }
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn what_is_plainly_there_is_learned() {
    for (nodes, edges, metric, least) in [
        ("skewed_amount", "unrelated.csv", "accuracy", 0.97),
        ("date_column", "unrelated.csv", "accuracy", 0.97),
        ("degree", "unrelated.csv", "accuracy", 0.95),
        ("direction", "flows.csv", "accuracy", 0.87),
        ("negative_weights", "signed.csv --weight weight", "accuracy", 0.93),
        ("rare_class", "unrelated.csv", "macro_f1", 0.72),
    ] {
        // A whole race takes a minute in this build, and only the rare class has a close one.
        let time = if nodes == "rare_class" { "" } else { " --time 2s" };
        let report = trained_in("nodes", &format!("--nodes {nodes}.csv --edges {edges}{time}"));
        let score = report[format!("test_{metric}_mean")].as_f64().unwrap();
        assert!(score >= least && report["metric"] == metric, "{nodes}: {score}");
    }
}

#[test]
fn a_model_that_is_no_better_than_the_commonest_class_is_no_success() {
    let project = Project::new();
    let rows = (0..200).map(|row| format!("{row},{},{}\n", row % 2, if row % 20 < 14 { "a" } else { "b" }));
    project.write("nodes.csv", &format!("id,x,label\n{}", String::from_iter(rows)));
    project.write("edges.csv", "from,to\n0,0\n");
    let line = "train --edges edges.csv --nodes nodes.csv --save model";
    let output = project.command(line).output().unwrap();
    let [text, message] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.code() == Some(3) && message.contains("no better than the commonest class"), "{message}");
    assert!(
        text.contains("baseline, the commonest class: accuracy") && text.contains("warning: isolated nodes"),
        "{text}"
    );
    assert!(project.0.path().join("model").exists());
    let trial = project.json(&format!("{line} --epochs 30"));
    assert!(
        trial["warnings"].to_string().contains("no better") && trial["baseline_accuracy"].as_f64() > Some(0.5),
        "{trial}"
    );
}

#[test]
fn the_metric_picks_the_epoch() {
    let (project, line) = (Project::new(), format!("train {TABLES} --label plan --epochs 3 --metric"));
    assert!(project.text(&format!("{line} Macro_F1")).contains("validation macro F1"));
    project.assert_fails(&format!("{line} mae"), &["mae", "validation data"]);
}

#[test]
fn a_resumed_run_keeps_its_model() {
    let (project, line) = (Project::new(), format!("train {TABLES} --label plan"));
    project.text(&format!("{line} --model gcn --epochs 2 --checkpoint run"));
    let [resumed, whole] =
        ["--checkpoint run --resume", "--model gcn"].map(|flags| project.json(&format!("{line} --epochs 4 {flags}")));
    assert_eq!(resumed["weights_sha256"], whole["weights_sha256"]);
}

#[test]
fn the_precision_is_obeyed_or_refused() {
    let (project, line) = (Project::new(), format!("train {TABLES} --label plan --model gcn --epochs 2"));
    let [plain, full, half] = ["", " --precision f32", " --precision bf16"]
        .map(|flag| project.json(&format!("{line}{flag}"))["weights_sha256"].clone());
    assert!(plain == full && full != half);
    project.assert_fails(&format!("{line} --precision tf32"), &["tf32", "cuda"]);
}
