//! The `embergraph` command as a user runs it.

mod answers;
mod choices;
mod databases;
mod downloads;
#[cfg(unix)]
mod endings;
mod graph_tables;
mod links;
mod manual;
mod molecules;
mod npy_folders;
mod outputs;
mod own_files;
#[cfg(feature = "mpi")]
mod ranks;
mod real_data;
mod real_tasks;
mod sampled;

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;

const MODELS: [&str; 17] = [
    "gcn",
    "gat",
    "sage",
    "gin",
    "gatv2",
    "transformer",
    "appnp",
    "rgcn",
    "dirsage",
    "mlp",
    "gcn2",
    "fagcn",
    "gen",
    "pna",
    "film",
    "rgat",
    "gps",
];

fn published(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("EMBERGRAPH_DATA").expect("EMBERGRAPH_DATA is set")).join(name)
}

fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_embergraph"))
}

/// The sizes that `info` prints.
fn info(path: &Path) -> Value {
    let output = command().args(["info", "--json"]).arg(path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut all: serde_json::Map<String, Value> = serde_json::from_slice(&output.stdout).unwrap();
    all.retain(|key, _| ["nodes", "edges", "graphs", "relations", "features", "classes", "nnz"].contains(&&**key));
    all.into()
}

fn train(arguments: &[impl AsRef<OsStr>]) -> Output {
    command().arg("train").args(arguments).output().unwrap()
}

#[track_caller]
fn report(arguments: &[&str]) -> Value {
    let output = train(&[arguments, &["--json"]].concat());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_fails_in_one_line(arguments: &[&str], words: &[&str]) {
    assert_one_error(train(arguments), words);
}

#[track_caller]
fn assert_one_error(output: Output, words: &[&str]) {
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

#[test]
fn without_arguments_it_learns_the_karate_club() {
    let text = String::from_utf8(train(&[""; 0]).stdout).unwrap();
    assert!(text.starts_with("34 nodes, 156 edges, 34 features, 2 classes\n"), "{text}");
    for model in ["gcn", "gat"] {
        let report = report(&["--model", model, "--runs", "3"]);
        assert!(report["test_accuracy_mean"].as_f64().unwrap() > 0.85, "{report}");
        assert!(report["test_accuracy_std"].as_f64().unwrap() < 0.1 && report["epoch_ms"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn narrower_instruction_sets_differ_only_by_rounding() {
    let arguments = ["train", "--model", "gat", "--epochs", "5", "--json"];
    for set in ["avx2", "scalar"] {
        let output = command().env("EMBERGRAPH_SIMD", set).args(arguments).output().unwrap();
        let narrow: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(narrow["test_accuracy_mean"].as_f64().unwrap(), report(&arguments[1..5])["test_accuracy_mean"]);
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "PowerShell", "elvish"] {
        let script = String::from_utf8(command().args(["completions", shell]).output().unwrap().stdout).unwrap();
        assert!(script.contains("partition") && script.contains("model-file"), "{shell}");
    }
}

#[test]
fn each_setting_changes_the_weights() {
    let weights =
        |extra: &[&str]| report(&[&["--model", "gat", "--epochs", "3"], extra].concat())["weights_sha256"].clone();
    let default = weights(&[]);
    assert_eq!(default, weights(&["--seed", "0"]));
    for setting in
        [["--seed", "1"], ["--hidden", "10"], ["--layers", "1"], ["--layers", "3"], ["--lr", "0.1"], ["--dropout", "0"]]
    {
        assert_ne!(default, weights(&setting), "{setting:?}");
    }
}

#[test]
fn bad_settings_are_named() {
    for (flag, value, word) in [
        ("--epochs", "0", "epochs"),
        ("--hidden", "0", "hidden"),
        ("--hidden", "99999999999", "8192"),
        ("--layers", "0", "layers"),
        ("--lr", "-1", "learning rate"),
        ("--lr", "1e30", "learning rate"),
        ("--dropout", "1", "dropout"),
        ("--dropout", "NaN", "dropout"),
        ("--patience", "0", "patience"),
        ("--batch-size", "0", "batch size"),
        ("--task", "graph", "node or link"),
        ("--data", "no/such/folder", "no/such/folder"),
    ] {
        assert_fails_in_one_line(&[flag, value], &[word]);
    }
    for (device, built) in [("wgpu", cfg!(feature = "wgpu")), ("cuda", cfg!(feature = "cuda"))] {
        if !built {
            assert_fails_in_one_line(&["--device", device], &[&format!("--features {device}")]);
        }
    }
}

#[test]
#[cfg(all(feature = "wgpu", target_os = "linux"))]
fn a_missing_adapter_is_one_line() {
    let mut command = command();
    let no_drivers = ["VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"].map(|variable| (variable, "none.json"));
    let output = command.args(["train", "--device", "wgpu"]).envs(no_drivers).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{message}");
    assert!(message.contains("adapter"), "{message}");
}

#[test]
fn info_prints_the_size_of_a_matrix_or_one_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let info = |rest: &str, flags: &[&str]| {
        std::fs::write(&file, format!("%%MatrixMarket matrix coordinate {rest}")).unwrap();
        let output = command().arg("info").arg(file.path()).args(flags).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    assert_eq!(
        info("real general\n4000000000 3 1\n2 1 1e300", &[]),
        (Some(0), "rows 4000000000\ncols 3\nnnz  1\n".into())
    );
    let report: Value = serde_json::from_str(&info("pattern symmetric\n3 3 1\n2 1", &["--json"]).1).unwrap();
    assert_eq!(report, serde_json::json!({"rows": 3, "cols": 3, "nnz": 2}));
    let (code, message) = info("complex general\n1 1 0", &["--json"]);
    assert!(code == Some(1) && message.lines().count() == 1 && message.contains("complex"), "{message}");
}
