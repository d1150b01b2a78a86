//! Training under `mpirun`.

use std::{
    fs,
    path::Path,
    process::{Child, Command, Output, Stdio},
    time::Duration,
};

use serde_json::Value;

use crate::{own_files::Project, sampled::TABLES};

const TRAIN: &str = "train --fanout 3,2 --hidden 8 --threads 1";

/// A job that hangs is ended, and so fails its test.
fn start(project: &Project, ranks: usize, line: &str) -> Child {
    let mut command = Command::new("mpirun");
    command
        .args(["--oversubscribe", "--timeout", "240", "-n", &ranks.to_string()])
        .arg(env!("CARGO_BIN_EXE_embergraph"));
    // Tests run as root in containers, beside each other, and each job needs a folder of its own.
    command.envs([
        ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
        ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ]);
    command.env("OMPI_MCA_hwloc_base_binding_policy", "none").env("TMPDIR", project.0.path());
    command.current_dir(&project.0).args(line.split_whitespace()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

fn run(project: &Project, ranks: usize, line: &str) -> Output {
    start(project, ranks, line).wait_with_output().unwrap()
}

#[track_caller]
fn json(project: &Project, ranks: usize, line: &str) -> Value {
    let output = run(project, ranks, &format!("{line} --json"));
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_follows(ranks: &Value, alone: &Value) {
    let numbers = |report: &Value| {
        let run = report["runs"][0].as_object().unwrap();
        Vec::from_iter(run["train_loss"].as_array().unwrap().iter().chain(run.values()).filter_map(Value::as_f64))
    };
    let (found, expected) = (numbers(ranks), numbers(alone));
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-4),
        "{ranks}\n{alone}"
    );
}

#[test]
fn two_and_three_ranks_follow_one_process() {
    let project = Project::new();
    for (ranks, model) in [(2, "sage"), (3, "gcn"), (2, "gat")] {
        project.text(&format!("partition {TABLES} --parts {ranks} --out {model}"));
        let flags = format!("{TRAIN} --model {model} --batch-size 50 --epochs 3 --dropout 0");
        let together = json(&project, ranks, &format!("{flags} --data {model} --save {model}.model"));
        assert_follows(&together, &project.json(&format!("{flags} {TABLES}")));
        assert!(together["bytes_sent_per_batch"].as_u64().unwrap() > 0);
        let predicted = project.json(&format!("predict {TABLES} --model-file {model}.model --out out.csv"));
        assert_eq!(predicted["test_accuracy"], together["test_accuracy_mean"]);
    }
}

#[test]
fn weights_relations_values_and_f16_rows_cross_ranks() {
    let project = Project::new();
    let edges =
        (0..150).map(|at| format!("{},{},{},{}\n", at % 30, (at * at + at / 7) % 30, ["a", "b"][at % 2], 1 + at % 5));
    let lists = (0..30).map(|node| format!("\"{node}\": [{}.25, {}.5, 0.1]", node % 4, node % 7));
    let write = |name: &str, text: String| fs::write(project.0.path().join(name), text).unwrap();
    write("e.csv", format!("src,dst,kind,w\n{}", String::from_iter(edges)));
    write("n.csv", format!("id,label\n{}", String::from_iter((0..30).map(|node| format!("{node},{}.5\n", node % 4)))));
    write("x.json", format!("{{{}}}", Vec::from_iter(lists).join(",")));
    project
        .text("convert --edges e.csv --nodes n.csv --features x.json --relation kind --weight w --f16 --out all.graph");
    project.text("partition --data all.graph --f16 --parts 3 --out parts");
    for model in ["rgcn", "gcn"] {
        let flags = format!("{TRAIN} --model {model} --batch-size 7 --epochs 2 --dropout 0");
        assert_follows(
            &json(&project, 3, &format!("{flags} --data parts")),
            &project.json(&format!("{flags} --data all.graph")),
        );
    }
}

#[test]
fn ranks_without_a_node_in_the_batch_keep_step() {
    // The karate club has two training nodes.
    let (project, flags) = (Project::new(), format!("{TRAIN} --batch-size 1 --epochs 3 --dropout 0"));
    project.text("partition --parts 3 --out parts");
    assert_follows(&json(&project, 3, &format!("{flags} --data parts")), &project.json(&flags));
}

#[test]
fn files_of_the_first_format_still_train() {
    let (project, flags) = (Project::new(), format!("{TRAIN} --epochs 2 --dropout 0"));
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored/1");
    std::os::unix::fs::symlink(kept, project.0.path().join("kept")).unwrap();
    // They have no directions or degrees, and so keep the default of their release.
    let alone = project.json(&format!("{flags} --data kept/indexed.graph --model rgcn"));
    assert_follows(&json(&project, 2, &format!("{flags} --data kept/parts")), &alone);
}

#[test]
fn stored_parts_keep_the_directions_and_degrees_of_the_whole_graph() {
    let (project, flags) = (Project::new(), "train --model dirsage --fanout 3,3 --hidden 4 --epochs 2 --dropout 0");
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored/2");
    std::os::unix::fs::symlink(kept, project.0.path().join("kept")).unwrap();
    let alone = project.json(&format!("{flags} --data kept/accounts.graph"));
    assert_follows(&json(&project, 2, &format!("{flags} --data kept/parts")), &alone);
}

#[test]
fn a_fault_is_one_error_on_every_rank() {
    let project = Project::new();
    ["parts", "other"]
        .iter()
        .zip(0..)
        .for_each(|(out, seed)| drop(project.text(&format!("partition {TABLES} --parts 2 --seed {seed} --out {out}"))));
    let refused = |ranks: usize, flags: &str, words: &[&str]| {
        let output = run(&project, ranks, &format!("train --epochs 1 {flags}"));
        let text = String::from_utf8_lossy(&output.stderr);
        let errors = Vec::from_iter(text.lines().filter(|line| line.starts_with("error: ")));
        assert_eq!((output.status.code(), errors.len()), (Some(1), ranks), "{text}");
        assert!(errors.iter().all(|line| *line == errors[0] && words.iter().all(|word| line.contains(word))), "{text}");
    };
    refused(3, "--data parts --fanout 2,2", &["for 2 ranks", "are 3"]);
    refused(2, "--data parts --fanout 2,2 --layers 3", &["2 for 3 layers"]);
    refused(2, "--data parts", &["--fanout"]);
    refused(2, "--data parts --fanout 2,2 --model gin", &["gin"]);
    refused(2, "--data parts --fanout 2,2 --save no/where", &["rank 0", "no/where"]);
    refused(2, "--data parts --fanout 2,2 --lr 1e30", &["learning rate"]);
    refused(2, "--fanout 2,2", &["embergraph partition"]);
    let path = |name: &str| project.0.path().join(name);
    fs::rename(path("other/1.part"), path("parts/1.part")).unwrap();
    refused(2, "--data parts --fanout 2,2", &["rank 1", "not part 1"]);
    refused(2, "--data other --fanout 2,2", &["rank 1", "cannot read", "1.part"]);
}

#[test]
fn a_killed_rank_ends_the_job_and_it_resumes_to_the_same_weights() {
    let (project, flags) = (Project::new(), format!("{TRAIN} --data parts --batch-size 50 --dropout 0.3"));
    project.text(&format!("partition {TABLES} --parts 3 --out parts"));
    let mut job = start(&project, 3, &format!("{flags} --checkpoint kept --epochs 1000000"));
    let has_written = |_| {
        std::thread::sleep(Duration::from_millis(20));
        assert!(job.try_wait().unwrap().is_none(), "the job ended by itself");
        project.0.path().join("kept/seed-0.checkpoint").exists()
    };
    assert!((0..10_000).any(has_written));
    assert!(
        Command::new("pkill")
            .args(["-KILL", "--newest", "--parent", &job.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    let output = job.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(128 + 9), "{}", String::from_utf8_lossy(&output.stderr));

    let epochs = String::from_utf8_lossy(&output.stdout).lines().count() + 3;
    let whole = json(&project, 3, &format!("{flags} --epochs {epochs}"));
    let resumed = json(&project, 3, &format!("{flags} --epochs {epochs} --checkpoint kept --resume"));
    assert_eq!(resumed["runs"], whole["runs"]);
}
