//! From a table of SMILES to predicted properties.

use crate::{own_files::Project, published, report};

const SMALL: &str = "--epochs 2 --hidden 8";

fn with_assays() -> Project {
    let chains = ["C", "OC", "NC", "OCC(N)", "CC(=O)", "ClC"];
    let row = |at: usize| {
        let (chain, ring) = (chains[at % 6], "C".repeat(at / 6));
        let amine = if at.is_multiple_of(7) { "".into() } else { u8::from(chain.contains('N')).to_string() };
        format!("m{at},{chain}C1C{ring}C1,{},{amine},{}\n", u8::from(chain.contains('O')), ["low", "high"][at % 2])
    };
    let project = Project::new();
    project.write(
        "assays.csv",
        &format!("name,SMILES,oxo,amine,grade\nbad,C1CC,1,0,low\n{}", String::from_iter((0..72).map(row))),
    );
    project
}

#[test]
fn assays_become_named_predictions() {
    let project = with_assays();
    let files = "--save model --report page.html --save-split split.csv --save-predictions held.csv";
    let report = project.json(&format!("train --smiles assays.csv {SMALL} {files}"));
    assert!(report["settings"]["model"] == "gine" && report["metric"] == "roc_auc", "{report}");
    let each = ["oxo", "amine"].map(|name| report["targets"][name]["test_roc_auc_mean"].as_f64().unwrap());
    assert!((each[0].midpoint(each[1]) - report["test_roc_auc_mean"].as_f64().unwrap()).abs() < 1e-6);
    assert!(report["left_out"][0].as_str().unwrap().contains("line 2") && report["left_out"][1].is_null());
    assert_eq!(project.rows("split.csv").iter().filter(|row| !row[1].is_empty()).count(), 73);
    assert_eq!(project.rows("held.csv")[0], ["id", "run", "split", "truth_oxo", "truth_amine", "oxo", "amine"]);

    let library = "id,smiles\na,Oc1ccccc1[C@H](N)F\n=b,C1CC\nc,\nd,F[C@@H](N)C1=C(O)C=CC=C1\ne,C\n";
    project.write("library.csv", library);
    let counts = project.json("predict --model-file model --smiles library.csv --out out.csv");
    assert!(counts["rows"] == 5 && counts["failed"] == 2);
    let rows = project.rows("out.csv");
    assert_eq!(rows[0], ["id", "smiles", "oxo", "amine", "error"]);
    assert!(
        rows[2][..4] == ["'=b", "C1CC", "", ""] && rows[2][4].starts_with("line 3: ") && rows[3][4].contains("empty")
    );
    assert!(rows[1][2..] == rows[4][2..] && rows[1][2] != rows[5][2] && rows[1][4].is_empty());
    assert_eq!(
        project.text("predict --model-file model --smiles library.csv --out - --threads 1"),
        project.read("out.csv")
    );
    project.write("methane.smi", "C\n");
    assert!(project.text("predict --model-file model --smiles methane.smi --out -").contains(&rows[5][1..].join(",")));

    project.write("list.csv", "smiles\nCCO\nnot a molecule\nC[C@H](N)O |a:1|\n");
    let counts = project.json("predict --model-file model --smiles list.csv --out list.tsv");
    assert!(counts["rows"] == 3 && counts["failed"] == 1);

    project.text("predict --model-file model --smiles assays.csv --out all.csv");
    let (held, all) = (project.rows("held.csv"), project.rows("all.csv"));
    assert_eq!(all.iter().find(|row| row[0] == held[1][0]).unwrap()[2..4], held[1][5..]);
    assert_eq!(project.json("embed --model-file model --smiles library.csv --out e.csv")["rows"], 3);
    let reasons = project.json("explain --model-file model --smiles assays.csv --graph m1 --class amine");
    assert!(reasons["edges"].to_string().contains("O1") && reasons["columns"].to_string().contains("element"));
    project.assert_fails("predict --model-file model --smiles library.csv --out out.csv --label oxo", &["--label"]);
    project.assert_fails("predict --model-file model --smiles library.csv --out library.csv", &["library.csv"]);
}

#[test]
fn an_ensemble_resumes_and_writes_its_spread() {
    let project = with_assays();
    let train = "train --smiles assays.csv --label grade --hidden 8 --ensemble 3";
    project.text(&format!("{train} --epochs 1 --checkpoint run"));
    let resumed = project.json(&format!("{train} --epochs 2 --checkpoint run --resume --save model"));
    assert_eq!(resumed["weights_sha256"], project.json(&format!("{train} --epochs 2 --threads 1"))["weights_sha256"]);
    project.text("predict --model-file model --smiles assays.csv --out out.csv");
    let rows = project.rows("out.csv");
    let numbers = "probability,probability_high,probability_low,probability_high_std,probability_low_std";
    assert_eq!(rows[0].join(","), format!("id,smiles,grade,{numbers},error"));
    assert!(rows[2][6].parse::<f32>().unwrap() > 0.0);
    project.assert_fails(&format!("{train} --model auto"), &["ensemble"]);
    project.assert_fails("train --ensemble 33", &["ensemble", "32"]);
    project.assert_fails("train --ensemble 2 --task link", &["ensemble", "links"]);
    project.assert_fails("train --model gine", &["gine", "features"]);
}

#[test]
fn a_stored_table_and_each_setting_are_obeyed() {
    let project = with_assays();
    let weights = |flags: &str| project.json(&format!("train {flags} {SMALL}"))["weights_sha256"].clone();
    let usual = weights("--smiles assays.csv");
    project.text("convert --smiles assays.csv --out assays.graph");
    assert_eq!(weights("--data assays.graph"), usual);
    for flags in
        ["--split-by random", "--label amine,oxo", "--ignore oxo", "--regression", "--lr-decay 0.5", "--model gcn"]
    {
        assert_ne!(weights(&format!("--smiles assays.csv {flags}")), usual, "{flags}");
    }
    let values = project.json(&format!("train --smiles assays.csv --regression --folds 2 {SMALL}"));
    assert!(values["metric"] == "rmse" && values["test_r2_mean"].is_f64() && values["test_mae_mean"].is_f64());
    project.write("chains.csv", "smiles,y\nCO,0.5\nCCO,1.5\nCCCO,2\nCCN,1\n");
    project.assert_fails("train --smiles chains.csv", &["scaffolds", "--split-by random"]);
    project.assert_fails("train --smiles assays.csv --ignore oxo,amine", &["--label"]);
    project.assert_fails("train --smiles assays.csv --label oxo,grade", &["line 3", "grade"]);
    assert_eq!(project.command("train --smiles assays.csv --weight oxo").output().unwrap().status.code(), Some(2));
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn real_molecules_are_read_and_solubility_is_learned() {
    let path = |name: &str| published(&format!("molecules/{name}.csv"));
    assert_eq!(Project::new().json(&format!("info --smiles {}", path("bbbp").display()))["graphs"], 2039);
    let report = report(&["--smiles", path("delaney").to_str().unwrap(), "--epochs", "10", "--hidden", "32"]);
    assert!(report["test_r2_mean"].as_f64().unwrap() > 0.6, "{report}");
}
