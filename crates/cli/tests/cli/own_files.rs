//! From tables to predictions.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{command, published};

pub const TABLES: &str = "--edges contacts.csv --nodes customers.csv";

/// A folder with the tutorial's tables.
pub struct Project(pub TempDir);

impl Project {
    pub fn new() -> Self {
        let (folder, docs) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs"));
        for name in ["contacts.csv", "customers.csv"] {
            fs::copy(docs.join("tutorial").join(name), folder.path().join(name)).unwrap();
        }
        Self(folder)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = command();
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    #[track_caller]
    pub fn text(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    pub fn assert_fails(&self, line: &str, words: &[&str]) {
        crate::assert_one_error(self.command(line).output().unwrap(), words);
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn rows(&self, name: &str) -> Vec<Vec<String>> {
        let rows = csv::ReaderBuilder::new().has_headers(false).from_path(self.0.path().join(name)).unwrap();
        rows.into_deserialize().collect::<Result<_, _>>().unwrap()
    }
}

#[test]
fn the_tutorial_s_commands_print_what_it_shows() {
    let (project, mut printed, mut commands) = (Project::new(), String::new(), 0);
    // Times and figures differ between processors.
    let shape = |text: &str| text.replace(|letter: char| letter.is_ascii_digit(), "");
    for block in include_str!("../../../../docs/tutorial.md").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", lines) => {
                let lines = Vec::from_iter(lines.lines().map(|line| line.strip_prefix("embergraph ").unwrap()));
                commands += lines.len();
                printed = lines.into_iter().map(|line| project.text(line)).collect();
            }
            ("text", lines) => {
                lines.lines().for_each(|line| assert!(shape(&printed).contains(&shape(line)), "{line}\n{printed}"))
            }
            _ => {}
        }
    }
    assert!(commands >= 6);
    let (predictions, customers) = (project.rows("predictions.csv"), project.rows("customers.csv"));
    assert_eq!(
        predictions[0],
        ["id", "class", "probability", "probability_free", "probability_plus", "probability_team"]
    );
    assert!(predictions.iter().map(|row| &row[0]).eq(customers.iter().map(|row| &row[0])));
    let right = predictions.iter().zip(&customers).filter(|(predicted, row)| predicted[1] == row[5]).count();
    assert!(right >= 110, "{right} of 135");
}

#[test]
fn a_stored_graph_trains_and_predicts_as_its_tables_do() {
    let project = Project::new();
    let trained = project.json(&format!("train {TABLES} --label plan --epochs 20 --seed 3 --save model"));
    project.text(&format!("convert {TABLES} --label plan --out graph"));
    assert_eq!(project.json("train --data graph --epochs 20 --seed 3")["weights_sha256"], trained["weights_sha256"]);
    assert_eq!(project.json("info graph"), project.json(&format!("info {TABLES} --label plan")));
    let predicted = project.json(&format!("predict --model-file model {TABLES} --out a.csv"));
    assert_eq!((&predicted["test_accuracy"], &predicted["rows"]), (&trained["test_accuracy_mean"], &json!(150)));
    project.text("predict --model-file model --data graph --out b.csv --threads 1");
    assert_eq!(project.read("a.csv"), project.read("b.csv"));
    let unlabelled = project.rows("customers.csv").into_iter().map(|row| row[..5].join(",") + "\n");
    project.write("customers.csv", &String::from_iter(unlabelled));
    assert_eq!(
        project.json(&format!("predict --model-file model {TABLES} --label plan --out b.csv")),
        json!({"rows": 150})
    );
    assert_eq!(project.read("a.csv"), project.read("b.csv"));

    project.text("embed --model-file model --data graph --out vectors.csv");
    project.text("embed --model-file model --data graph --out vectors.npy");
    let array = npyz::NpyFile::new(fs::File::open(project.0.path().join("vectors.npy")).unwrap()).unwrap();
    let rows = project.rows("vectors.csv");
    assert_eq!(array.shape(), [150, 64]);
    assert!(
        rows[1..]
            .iter()
            .flat_map(|row| &row[1..])
            .map(|cell| cell.parse::<f32>().unwrap())
            .eq(array.into_vec::<f32>().unwrap())
    );
    assert!(project.rows("vectors.ids.csv").concat().iter().eq(rows.iter().map(|row| &row[0])));
}

#[test]
fn other_tasks_have_their_own_outputs() {
    let project = Project::new();
    project.text(&format!("train {TABLES} --label hours --epochs 5 --save model"));
    assert!(project.json(&format!("predict --model-file model {TABLES} --out a.csv"))["test_mae"].is_f64());
    assert_eq!(project.rows("a.csv")[0], ["id", "value"]);
    assert!(
        project.text("train --edges contacts.csv --epochs 2 --save model --report page").contains("link prediction")
    );
    assert_eq!(
        project.json("embed --model-file model --edges contacts.csv --out a.csv"),
        json!({"rows": 150, "width": 64})
    );
    let bare = project.json(&format!("train {TABLES} --label plan --ignore age,city,hours --epochs 40"));
    assert!(bare["test_accuracy_mean"].as_f64().unwrap() > 0.6, "{bare}");
}

#[test]
fn ids_and_labels_stay_text() {
    let project = Project::new();
    let ids = ["=1+1", "@SUM(A1)", "-5", "+A1", "'=x", "007", "</title><script>", "a,\"b\""];
    let labels = ["=cmd|'x'", "<img src=x onerror=alert(1)>"];
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    let rows = ids.iter().enumerate().map(|(row, id)| format!("{},{},{row}\n", quoted(id), quoted(labels[row % 2])));
    project.write("customers.csv", &format!("id,label,<b>\n{}", String::from_iter(rows)));
    project.write("contacts.csv", "src,dst\n007,-5\n");
    project.text(&format!("train {TABLES} --epochs 2 --save model --report page.html"));
    project.text(&format!("predict --model-file model {TABLES} --out a.csv"));
    let rows = project.rows("a.csv");
    assert_eq!(
        Vec::from_iter(rows[1..].iter().map(|row| &*row[0])),
        ["'=1+1", "'@SUM(A1)", "-5", "'+A1", "''=x", "007", ids[6], ids[7]]
    );
    assert!(rows[1..].iter().all(|row| ["'=cmd|'x'", labels[1]].contains(&&*row[1])), "{rows:?}");
    let page = project.read("page.html");
    assert!(["<script", "<img", "<b>", "http:", "https:"].iter().all(|text| !page.contains(text)));
    for text in [
        "&lt;img src=x",
        "&lt;/title&gt;&lt;script&gt;",
        "Loss",
        "Confusion matrix",
        "Degree distribution",
        "Embeddings",
    ] {
        assert!(page.contains(text), "{text}");
    }
}

#[test]
fn info_measures_and_warns() {
    let project = Project::new();
    project.write("customers.csv", "id,label\na,x\nb,y\nc,x\nd,x\ne,x\nf,\n");
    project.write("contacts.csv", "src,dst\na,b\na,b\nb,c\na,c\nd,d\nf,a\n");
    let mut info = project.json(&format!("info {TABLES}"));
    let warnings = info["warnings"].take().to_string();
    info["columns"].take();
    let expected = json!({
        "nodes": 6, "edges": 6, "graphs": 1, "relations": 1, "features": 0, "classes": 2, "labelled": 5,
        "in_degree": {"min": 0, "median": 1, "mean": 1.0, "max": 2}, "out_degree": {"min": 0, "median": 1, "mean": 1.0, "max": 3},
        "isolated_nodes": 2, "self_loops": 1, "repeated_edges": 1, "class_counts": {"x": 4, "y": 1}, "homophily": 0.25,
        "node_types": {}, "relation_edges": {}, "warnings": null, "columns": null,
    });
    assert_eq!(info, expected);
    for word in ["isolated", "repeated", "no features", "5 labelled", "unbalanced", "homophily"] {
        assert!(warnings.contains(word), "{warnings} lacks {word}");
    }
}

#[test]
fn faults_are_one_line_and_leave_files_alone() {
    let project = Project::new();
    project.text(&format!("train {TABLES} --label plan --epochs 1 --save model"));
    project.write("out.csv", "old");
    project
        .assert_fails(&format!("train {TABLES} --label tier"), &["customers.csv", "\"tier\"", "\"hours\", \"plan\""]);
    project.assert_fails(&format!("train {TABLES} --save no/model"), &["cannot write", "no/model"]);
    project.assert_fails(&format!("train {TABLES} --task node"), &["no labels"]);
    project.assert_fails(&format!("convert {TABLES} --out ./customers.csv"), &["also reads"]);
    project.assert_fails("train --data contacts.csv", &["--edges"]);
    project.assert_fails("train --data kora", &["\"kora\"", "cora, citeseer"]);
    project.assert_fails(&format!("predict --model-file contacts.csv {TABLES} --out out.csv"), &["no model file"]);
    project.assert_fails("predict --model-file model --edges contacts.csv --out out.csv", &["--nodes", "\"age\""]);
    project.assert_fails("predict --model-file model --out out.csv", &["--data or --edges"]);
    assert_eq!(project.read("out.csv"), "old");
    for line in [
        "train --data model --edges contacts.csv",
        "train --nodes customers.csv",
        "train --resume",
        "info",
        "convert --out a",
    ] {
        assert_eq!(project.command(line).output().unwrap().status.code(), Some(2), "{line}");
    }
}

#[test]
fn a_killed_run_resumes_to_the_same_weights() {
    let project = Project::new();
    let line = format!("train {TABLES} --label plan --model gat --hidden 8 --epochs 150");
    let mut child =
        project.command(&format!("{line} --checkpoint run --save run/model")).stdout(Stdio::null()).spawn().unwrap();
    while !project.0.path().join("run/seed-0.checkpoint").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(project.json(&format!("{line} --checkpoint run --resume"))["runs"], project.json(&line)["runs"]);
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn facebook_s_pages_are_classified_and_predicted_alike() {
    let project = Project::new();
    for name in ["edges.csv", "target.csv", "features.json"] {
        fs::copy(published(&format!("tables/facebook/facebook_{name}")), project.0.path().join(name)).unwrap();
    }
    let files = "--edges edges.csv --nodes target.csv --features features.json";
    let trained =
        project.json(&format!("train {files} --id id --label page_type --ignore facebook_id --time 8s --save model"));
    assert!(trained["test_accuracy_mean"].as_f64().unwrap() >= 0.93, "{}", trained["test_accuracy_mean"]);
    let predicted = project.json(&format!("predict --model-file model {files} --out a.csv"));
    assert_eq!((&predicted["test_accuracy"], &predicted["rows"]), (&trained["test_accuracy_mean"], &json!(22_470)));

    fs::copy(published("tables/cora.cites"), project.0.path().join("cites")).unwrap();
    let info = project.json("info --edges cites");
    assert_eq!((&info["nodes"], &info["edges"]), (&json!(2708), &json!(5429)));
}
