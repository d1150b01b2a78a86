//! Many graphs in tables.

use crate::own_files::Project;

const TABLES: &str = "--edges pipes.csv --nodes parts.csv";

/// Paths whose ids repeat, and whose rows are mixed. One with a copper pipe leaks.
fn with_plants() -> Project {
    let (project, graphs) = (Project::new(), || 0..60);
    let nodes =
        (0..4).flat_map(|node| graphs().map(move |graph| format!("g{graph},{node},{}\n", (graph * 7 + node) % 5)));
    let edge = |graph: usize, at: usize| {
        format!("{at},{},g{graph},{}\n", at + 1, if at == graph % 3 && graph % 2 == 1 { "copper" } else { "steel" })
    };
    let edges = (0..3).flat_map(|at| graphs().map(move |graph| edge(graph, at)));
    let labels = graphs().rev().map(|graph| format!("g{graph},{}\n", graph % 2));
    project.write("parts.csv", &format!("plant,id,size\n{}", String::from_iter(nodes)));
    project.write("pipes.csv", &format!("from,to,plant,metal\n{}", String::from_iter(edges)));
    project.write("plants.csv", &format!("plant,leaks\n{}", String::from_iter(labels)));
    project
}

#[test]
fn graphs_in_tables_are_learned_and_predicted() {
    let project = with_plants();
    let (all, model) =
        (format!("{TABLES} --graphs plants.csv --graph-id plant"), "--model gine --hidden 16 --epochs 30 --lr 0.01");
    let report = project.json(&format!("train {all} {model} --save model --report page.html"));
    assert!(report["test_roc_auc_mean"].as_f64().unwrap() > 0.95, "{report}");
    project.text(&format!("convert {all} --out plants.graph"));
    assert_eq!(project.json(&format!("train --data plants.graph {model}"))["weights_sha256"], report["weights_sha256"]);
    let raced = project.json(&format!("train {all} --epochs 2"));
    assert_eq!(raced["runs"][0]["race"][0]["model"], "gine");

    project.text(&format!("predict --model-file model {TABLES} --out out.csv"));
    let rows = project.rows("out.csv");
    assert!(rows[0] == ["id", "leaks"] && rows[1][0] == "g0" && rows.len() == 61);
    assert!(rows[1][1].parse::<f32>().unwrap() < rows[2][1].parse().unwrap());
    let scored = project.json(&format!("predict --model-file model {TABLES} --graphs plants.csv --out out.csv"));
    assert_eq!(scored["test_roc_auc"], report["test_roc_auc_mean"]);
    assert!(project.text(&format!("explain --model-file model {TABLES} --graph g1")).contains("size"));
    assert_eq!(project.json("info --edges pipes.csv --graph-id plant")["nodes"], 240);
}

#[test]
fn rows_that_fit_no_graph_are_named() {
    let train = format!("train {TABLES} --graphs plants.csv --graph-id plant");
    for (file, row, words) in [
        ("pipes.csv", "0,9,g1,steel", ["line 182", "no node of its graph"]),
        ("pipes.csv", "0,1,g77,steel", ["line 182", "no graph of"]),
        ("parts.csv", "g3,2,1", ["line 242", "row above"]),
        ("plants.csv", "g3,1", ["line 62", "row above"]),
        ("plants.csv", "g77,1", ["line 62", "without nodes"]),
    ] {
        let project = with_plants();
        project.write(file, &format!("{}{row}\n", project.read(file)));
        project.assert_fails(&train, &[file, words[0], words[1]]);
    }
    with_plants().assert_fails(&format!("{train} --weight metal"), &["--graph-id", "--weight"]);
    with_plants().assert_fails(&format!("train {TABLES} --graphs plants.csv"), &["--graph-id"]);
}
