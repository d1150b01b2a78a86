//! The race, what a run writes for other tools, and `explain`.

use serde_json::{Value, json};

use crate::own_files::{Project, TABLES};

fn quick(flags: &str) -> String {
    format!("train {TABLES} --label plan --hidden 8 --epochs 3 {flags}")
}

#[test]
fn a_race_says_how_to_repeat_it_and_how_to_train_its_winner() {
    let (project, data) = (Project::new(), format!("train {TABLES} --label plan"));
    let raced = project.json(&format!("{data} --time 0.1 --seed 2"));
    assert_eq!(raced["repeat"], "--model auto --time 100ms --seed 2");
    let again = project.json(&format!("{data} --threads 1 {}", raced["repeat"].as_str().unwrap()));
    assert_eq!(raced["weights_sha256"], again["weights_sha256"]);
    assert!(raced["runs"][0]["work_seconds"].as_f64() <= Some(0.1) && raced["features_alone_accuracy"].is_f64());

    let raced = project.json(&quick(""));
    let alone = project.json(&format!("{data} {}", raced["winner_flags"].as_str().unwrap()));
    assert_eq!(raced["runs"][0]["train_loss"], alone["runs"][0]["train_loss"]);
    assert_eq!(
        [&raced["settings"]["model"], &raced["settings"]["winner"]],
        [&json!("auto"), &alone["settings"]["model"]]
    );
    let text = project.text(&quick(""));
    assert!(
        ["it chose", "the features alone (", "always giving the commonest class", "(95%: "]
            .iter()
            .all(|words| text.contains(words)),
        "{text}"
    );
    assert!(!text.contains('±') && project.text(&quick("--model gcn --runs 2")).contains('±'));
}

#[test]
fn a_setting_holds_for_every_candidate_or_is_refused() {
    let project = Project::new();
    let raced = project.json(&quick("--layers 1 --residual --norm BATCH --inputs none --lr 0.02 --weight-decay 0.1"));
    let wanted = json!({"layers": 1, "hidden": 8, "residual": true, "norm": "batch", "inputs": [], "lr": 0.02, "weight_decay": 0.1, "epochs": 3});
    for settings in raced["runs"][0]["race"].as_array().unwrap().iter().chain([&raced["settings"]]) {
        wanted.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&settings[key], value, "{key}"));
    }
    assert!(project.json(&quick("--fanout 3,3"))["runs"][0]["race"].is_null());
    assert!(project.json(&quick("--fanout 3,3 --model auto"))["runs"][0]["race"].is_array());
    for (flags, words) in [
        ("--model gcn --time 1m", ["--time", "auto"]),
        ("--model auto --task link", ["auto", "links"]),
        ("--model gps --fanout 3,3", ["gps", "fan-outs"]),
        ("--inputs none,labels", ["--inputs", "none"]),
        ("--folds 1", ["folds", "2"]),
        ("--folds 3 --split city", ["--folds", "--split"]),
        ("--task link --save-predictions held.csv", ["--save-predictions", "links"]),
        ("--save-predictions customers.csv", ["customers.csv", "reads"]),
    ] {
        project.assert_fails(&quick(flags), &words);
    }
}

#[test]
fn a_race_goes_on_from_its_checkpoint() {
    let (project, line) = (Project::new(), format!("train {TABLES} --label plan --hidden 8"));
    project.text(&format!("{line} --epochs 2 --checkpoint run"));
    let [resumed, whole] =
        ["--checkpoint run --resume", ""].map(|flags| project.json(&format!("{line} --epochs 4 {flags}")));
    assert_eq!(resumed["weights_sha256"], whole["weights_sha256"]);
}

#[test]
fn folds_write_the_rows_and_the_predictions_that_their_scores_come_from() {
    let project = Project::new();
    let report = project.json(&quick("--model sage --folds 3 --save-split split.csv --save-predictions held.csv"));
    let (splits, held) = (project.rows("split.csv"), project.rows("held.csv"));
    assert_eq!(splits[0], ["id", "split_1", "split_2", "split_3"]);
    assert_eq!(held[0][..6], ["id", "run", "split", "truth", "class", "probability"]);
    let tests = |row: &Vec<String>| row.iter().filter(|part| *part == "test").count();
    assert_eq!([0, 1].map(|count| splits[1..].iter().filter(|row| tests(row) == count).count()), [15, 135]);
    for (run, fold) in report["runs"].as_array().unwrap().iter().zip(1..) {
        let rows = Vec::from_iter(held.iter().filter(|row| row[1] == fold.to_string() && row[2] == "test"));
        assert!(rows.iter().map(|row| &row[0]).eq(splits.iter().filter(|row| row[fold] == "test").map(|row| &row[0])));
        assert_eq!(run["test_accuracy"], rows.iter().filter(|row| row[3] == row[4]).count() as f64 / rows.len() as f64);
    }
}

#[test]
fn info_describes_a_model_and_the_report_all_of_its_run() {
    let project = Project::new();
    let trained = project.json(&quick("--save plan.model --report report.html"));
    let info = project.json("info plan.model");
    assert_eq!(info["networks"], trained["runs"][0]["networks"]);
    assert_eq!([&info["task"], &info["class_names"]], [&json!("node"), &json!(["free", "plus", "team"])]);
    assert!(project.text("info plan.model").contains("\"age\", \"city\", \"hours\""));
    let page = project.read("report.html");
    for title in [
        "The race",
        "Precision and recall",
        "ROC curves",
        "Precision-recall curves",
        "Worst errors",
        "Columns that matter",
        "Settings",
    ] {
        assert!(page.contains(&format!("<h2>{title}</h2>")), "{title}");
    }
}

#[test]
fn explain_answers_in_the_user_s_names_and_keeps_them_text() {
    let (project, name) = (Project::new(), "=<b>x");
    project.write("contacts.csv", &project.read("contacts.csv").replace("004", name));
    project.write(
        "customers.csv",
        &project.read("customers.csv").replace("\n004,", &format!("\n{name},")).replacen("hours", "@<i>", 1),
    );
    project.text(&quick("--model sage --save plan.model"));
    let line = format!("explain --model-file plan.model {TABLES} --nearest 6");
    let why = project.json(&format!("{line} --node {name} --class TEAM --out why.csv --report why.html"));
    let names = |list: &str, key: &str| Vec::from_iter(why[list].as_array().unwrap().iter().map(|it| it[key].clone()));
    assert!(why["class"] == "team" && names("edges", "destination").contains(&name.into()), "{why}");
    assert!(
        ["age", "city", "@<i>"].map(Value::from).iter().all(|name| names("columns", "column").contains(name)),
        "{why}"
    );
    let (table, page) = (project.read("why.csv"), project.read("why.html"));
    assert!(table.starts_with("kind,source,destination,column,importance,gradient,mask\nedge,"), "{table}");
    assert!(table.contains(",'=<b>x,") && table.contains("column,,,'@<i>,"), "{table}");
    assert!(page.contains("<line ") && page.contains("=&lt;b&gt;x") && !page.contains("<b>") && !page.contains("<i>"));
    assert_eq!(project.text(&format!("{line} --node {name} --class team --out -")), table);
    project.assert_fails(&format!("{line} --node nobody"), &["nobody"]);
    project.assert_fails(&format!("{line} --node 007 --class gold"), &["gold", "team"]);
    project.assert_fails(&format!("explain --model-file plan.model {TABLES} --graph 1"), &["--node"]);
}

#[test]
fn sparse_features_may_stand_for_more_values_than_memory_holds() {
    let (project, nodes) = (Project::new(), 0..20_000);
    let lists = nodes.clone().map(|node| format!("\"{node}\":[{},{}]", node % 2, 2 + node * 5));
    project.write("words.json", &format!("{{{}}}", Vec::from_iter(lists).join(",")));
    project.write(
        "nodes.csv",
        &format!("id,label\n{}", String::from_iter(nodes.map(|node| format!("{node},{}\n", node % 2)))),
    );
    project.write("edges.csv", "source,target\n0,2\n1,3\n");
    let (tables, flags) =
        ("--edges edges.csv --nodes nodes.csv --features words.json", "--model gcn --layers 1 --epochs 3 --lr 0.5");
    let trained = project.json(&format!("train {tables} {flags} --save model"));
    assert_eq!(trained["test_accuracy_mean"], 1.0);
    project.text(&format!("convert {tables} --out stored"));
    assert_eq!(project.json("info stored")["features"], 99_998);
    assert_eq!(project.json(&format!("train --data stored {flags}"))["weights_sha256"], trained["weights_sha256"]);
    assert_eq!(project.json("predict --model-file model --data stored --out out.csv")["accuracy"], 1.0);
    assert_eq!(project.json("explain --model-file model --data stored --node 7")["columns"][0]["column"], "feature 1");
}
