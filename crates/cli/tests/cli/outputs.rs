//! What the commands write, and what they refuse to write over.

use std::fs;

use crate::own_files::{Project, TABLES};

/// A training that would not end, so that only a refusal before it passes.
const ENDLESS: &str = "train --epochs 1000000000";

fn with_model() -> (Project, String) {
    let project = Project::new();
    project.text(&format!("train {TABLES} --label plan --epochs 3 --save model"));
    (project, format!("--model-file model {TABLES}"))
}

#[test]
fn a_file_has_the_format_that_its_name_says_or_is_refused() {
    let (project, model) = with_model();
    for command in ["predict", "embed"] {
        ["a.csv", "a.TSV"].iter().for_each(|name| _ = project.text(&format!("{command} {model} --out {name}")));
        assert_eq!(project.read("a.TSV"), project.read("a.csv").replace(',', "\t"));
    }
    for (line, name) in [
        (format!("predict {model} --out"), "p.parquet"),
        (format!("predict {model} --out"), "p.npy"),
        (format!("embed {model} --out"), "p.csv.gz"),
        (format!("convert {TABLES} --out"), "p.NPZ"),
        (format!("{ENDLESS} --save"), "p.onnx"),
        (format!("{ENDLESS} --report"), "p.pdf"),
    ] {
        project.assert_fails(&format!("{line} {name}"), &[name, "its name says"]);
        assert!(!project.0.path().join(name).exists());
    }
}

#[test]
fn a_dash_is_standard_output_with_nothing_else_on_it() {
    let (project, model) = with_model();
    for command in ["predict", "embed", "predict --json"] {
        project.text(&format!("{command} {model} --out a.csv"));
        assert_eq!(project.text(&format!("{command} {model} --out -")), project.read("a.csv"));
    }
    let unread = std::io::pipe().unwrap().1;
    let closed = project.command(&format!("embed {model} --out -")).stdout(unread).output().unwrap();
    assert_eq!((closed.status.code(), &closed.stderr[..]), (Some(141), &b""[..]));
    for flag in ["--save", "--report", "--checkpoint"] {
        project.assert_fails(&format!("{ENDLESS} {flag} -"), &["standard output"]);
    }
    project.assert_fails(&format!("convert {TABLES} --out -"), &["standard output"]);
    project.assert_fails(&format!("partition {TABLES} --parts 2 --out -"), &["standard output"]);
    assert!(!project.0.path().join("-").exists());
}

#[test]
fn each_of_a_few_classes_has_its_probability() {
    let (project, model) = with_model();
    project.text(&format!("predict {model} --out a.csv"));
    let rows = project.rows("a.csv");
    for row in &rows[1..] {
        let own = rows[0].iter().position(|name| *name == format!("probability_{}", row[1])).unwrap();
        let total: f64 = row[3..].iter().map(|share| share.parse::<f64>().unwrap()).sum();
        assert!(row[own] == row[2] && (total - 1.0).abs() < 1e-5, "{row:?}");
    }
    project.write("contacts.csv", "src,dst\nn0,n1\n");
    for (classes, columns) in [(64, 67), (65, 3)] {
        let nodes = String::from_iter((0..260).map(|node| format!("n{node},{node}.5,c{}\n", node % classes)));
        project.write("customers.csv", &format!("id,x,label\n{nodes}"));
        project.text(&format!("train {TABLES} --epochs 1 --save model"));
        project.text(&format!("predict {model} --out a.csv"));
        assert_eq!(project.rows("a.csv")[0].len(), columns);
    }
}

#[test]
fn no_output_changes_an_input() {
    let (project, _) = with_model();
    let at = |name: &str| project.0.path().join(name);
    fs::copy(at("customers.csv"), at("v.ids.csv")).unwrap();
    let embed = "embed --model-file model --edges contacts.csv --nodes v.ids.csv --out v.npy";
    project.assert_fails(embed, &["v.ids.csv", "also reads"]);
    project.assert_fails(&format!("{ENDLESS} --checkpoint run --save run/../run/seed-0.checkpoint"), &["also reads"]);

    let triples = String::from_iter((0..30).map(|node| format!("n{node}\tr\tn{}\n", (node + 1) % 30)));
    fs::create_dir_all(at("data/raw")).unwrap();
    project.write("data/train.txt", &triples);
    for name in ["train.txt", "Valid.TXT", "ind.cora.x", "MUTAG_A.txt", "raw/edge", "0.part", "index.partition"] {
        project.assert_fails(&format!("{ENDLESS} --data data --save data/{name}"), &[name, "also reads"]);
    }
    project.assert_fails(&format!("{ENDLESS} --data data --checkpoint data/split/run"), &["also reads"]);
    project.text("train --data data --epochs 1 --save data/links.model --checkpoint data");
    project.assert_fails("embed --data data --model-file data/links.model --out data/v.npy", &["also reads"]);
    #[cfg(unix)]
    {
        fs::rename(at("data/train.txt"), at("elsewhere")).unwrap();
        std::os::unix::fs::symlink(at("elsewhere"), at("data/train.txt")).unwrap();
        project.assert_fails(&format!("{ENDLESS} --data data --save elsewhere"), &["also reads"]);
    }
    assert_eq!((project.read("data/train.txt"), project.read("v.ids.csv")), (triples, project.read("customers.csv")));
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_that_cannot_be_written_is_found_before_the_work() {
    let project = Project::new();
    // Not even root can make a file there.
    for flag in ["--save", "--report", "--checkpoint"] {
        project.assert_fails(&format!("{ENDLESS} {flag} /proc/out"), &["cannot write", "/proc/out"]);
    }
    let nodes = String::from_iter((0..2000).map(|node| format!("n{node},{node}.5,c{}\n", node % 2)));
    project.write("customers.csv", &format!("id,x,label\n{nodes}"));
    project.write("contacts.csv", "src,dst\nn0,n1\n");
    let mut sampled = project.command(&format!("{ENDLESS} {TABLES} --fanout 2,2 --hidden 8192"));
    crate::assert_one_error(sampled.env("TMPDIR", "/no/such/folder").output().unwrap(), &["/no/such/folder"]);
}

#[test]
fn predicting_needs_data_even_for_the_built_in_graph() {
    let project = Project::new();
    project.text("train --epochs 1 --save model");
    for command in ["predict", "embed"] {
        project.assert_fails(&format!("{command} --model-file model --out a.csv"), &["--data or --edges"]);
    }
}
