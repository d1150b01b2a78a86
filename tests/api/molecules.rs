//! Molecules from SMILES, and their tables.

use std::collections::HashSet;

use embergraph::{
    data::{Dataset, GraphDataset, Molecule, Molecules, Split, SplitBy},
    prelude::*,
    train::{Architecture, Metric, Recipe},
};

use crate::support::{assert_refused, cpu, devices, field};

fn molecule(smiles: &str) -> Molecule {
    smiles.parse().unwrap()
}

fn seen(smiles: &str) -> [Vec<f64>; 2] {
    let graph = molecule(smiles).to_graph(&cpu()).unwrap();
    [graph.ndata(), graph.edata()].map(|frame| field(frame, GraphDataset::FEATURES))
}

fn read(text: &str, adjust: impl FnOnce(Molecules) -> Molecules, device: &Device) -> embergraph::Result<Dataset> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("assays.csv"), text).unwrap();
    adjust(Molecules::new(folder.path().join("assays.csv"))).read(device)
}

fn groups(smiles: &[&str], split_by: SplitBy) -> Vec<u32> {
    let text = format!("smiles\n{}\n", smiles.join("\n"));
    let Ok(Dataset::Graphs(data)) = read(&text, |table| table.with_split_by(split_by), &cpu()) else { panic!() };
    data.groups
}

/// Ten chains on each of twelve rings, with their numbers of oxygens.
fn series() -> String {
    let chains = ["C", "OC", "NC", "OCC(O)", "CC(=O)", "OC(=O)", "NCC", "OCCOC(O)", "ClC", "CCC"];
    let ring = |at: usize| format!("C1{}{}C1", "C".repeat(at / 2), ["C", "N"][at % 2]);
    let row = |at: usize| format!("{}{},{}\n", chains[at % 10], ring(at / 10), chains[at % 10].matches('O').count());
    format!("smiles,oxygens\n{}", String::from_iter((0..120).map(row)))
}

#[test]
fn atoms_and_bonds_have_the_benchmark_s_codes() {
    let salt = molecule("[Na+].[O-]C(=O)[13CH2]c%10ccccc%10");
    let at = |position: usize| *salt.atoms().iter().find(|atom| atom.position == position).unwrap();
    assert_eq!(at(0).ogb, [10, 0, 0, 6, 0, 0, 5, 0, 0]);
    assert_eq!(at(1).ogb, [7, 0, 1, 4, 0, 0, 1, 0, 0]);
    assert_eq!((at(4).ogb, at(4).mass), ([5, 0, 4, 5, 2, 0, 2, 0, 0], 13.0));
    assert_eq!(at(6).ogb, [5, 0, 3, 5, 1, 0, 1, 1, 1]);
    let in_ring =
        Vec::from_iter(salt.bonds().iter().filter(|bond| bond.ring_size > 0).map(|it| (it.ogb, it.ring_size)));
    assert_eq!((salt.bonds().len(), in_ring), (20, vec![([3, 0, 1], 6); 12]));
    // The bond between two rings is in none.
    assert_eq!(molecule("C1CC1C1CCC1").bonds().iter().map(|bond| bond.ring_size).sum::<usize>(), 2 * (9 + 16));
}

#[test]
fn spellings_are_alike_and_isomers_are_not() {
    let kinds = [
        &["Oc1ccccc1", "C1=CC=C(O)C=C1", "[H]Oc1c([H])cccc1"][..],
        &["N[C@@H](C)C(=O)O", "OC(=O)[C@H](C)N", "[H][C@](N)(C)C(O)=O"],
        &["N[C@H](C)C(=O)O", "C[C@@H](N)C(=O)O |a:1|"],
        &["NC(C)C(=O)O"],
        &["F/C=C/Cl", "Cl\\C=C\\F"],
        &["F/C=C\\Cl"],
        &["C1CCC2CCCCC2C1"],
        &["C1CCC(C1)C1CCCC1"],
        &["[2H]C"],
        &["[3H]C"],
        &["CN.Cl", "Cl.NC"],
    ];
    for (at, spellings) in kinds.iter().enumerate() {
        spellings.iter().for_each(|smiles| assert_eq!(seen(smiles), seen(spellings[0]), "{smiles}"));
        kinds[..at].iter().for_each(|other| assert_ne!(seen(other[0]), seen(spellings[0]), "{}", other[0]));
    }
}

#[test]
fn what_is_no_molecule_is_refused() {
    let (long, nested) = ("C".repeat(Molecule::LENGTH_LIMIT + 1), "C(".repeat(2000));
    for text in
        ["", "C1CC", "C(C", "c1cccc1", "C(C)(C)(C)(C)C", "CC=(O)C", "ethanol", "C\u{e9}", "[Xx]", &long, &nested]
    {
        assert_refused(text.parse::<Molecule>(), &["SMILES"]);
        let in_a_table = read(&format!("smiles,y\n{text},1\n"), |table| table, &cpu());
        assert!(in_a_table.unwrap_err().to_string().len() < 1000);
    }
    assert_eq!(molecule(&format!("{}C{}", "C(".repeat(499), ")".repeat(499))).atoms().len(), 500);
}

#[test]
fn scaffolds_and_repeats_are_groups() {
    let smiles = [
        "CCO",
        "CCCl",
        "Cc1ccccc1",
        "OC1=CC=CC=C1.[Na+]",
        "c1ccncc1",
        "CC1CCCCC1",
        "O=C1CCCCC1C",
        "C1CCC(=O)CC1",
        "c1ccccc1[C@H](O)C1CC1",
        "C1CC1Cc1ccccc1",
        "C1CC1CCc1ccccc1",
        "OCC",
    ];
    assert_eq!(groups(&smiles, SplitBy::Scaffold), [0, 0, 1, 1, 2, 3, 4, 4, 5, 5, 6, 0]);
    assert_eq!(groups(&smiles, SplitBy::Random), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 0]);
}

#[test]
fn no_split_or_fold_parts_a_scaffold() {
    let data = read(&series(), |table| table, &cpu()).unwrap();
    let folds = data.clone().with_folds(4, 0).unwrap();
    for Split { train, val, test, .. } in (0..4).flat_map(|seed| [data.split(seed), folds.split(seed)]) {
        let rings =
            [&train, &val, &test].map(|part| HashSet::<usize>::from_iter(part.iter().map(|row| row / 10)).len());
        assert!(
            !rings.contains(&0) && rings.iter().sum::<usize>() == 12 && train.len() + val.len() + test.len() == 120
        );
    }
    assert_eq!(HashSet::<usize>::from_iter((0..4).flat_map(|seed| folds.split(seed).test)).len(), 120);
    assert_refused(data.with_folds(13, 0), &["scaffolds"]);
}

#[test]
fn columns_are_found_however_the_file_was_saved() {
    let clean = read("smiles,a,b\nCCO,1.5,2\nC#N,,3\nc1ccccc1,0.5,\n", |table| table, &cpu()).unwrap();
    for text in [
        "Assays of May\n\nSMILES;a;b\r\nCCO;1,5;2\r\n;;\r\nC#N;NA;3\r\nc1ccccc1;0,5;\r\n",
        "a\tstructure\tnote\tb\n1.5\tCCO\tNo\t2\n\tC#N\tNo\t3\n0.5\tc1ccccc1\tyes\t\n",
        "CCO,1.5,2\nC#N,,3\nc1ccccc1,0.5,\n",
    ] {
        let data = read(text, |table| table, &cpu()).unwrap();
        assert_eq!(format!("{:?}", data.targets()), format!("{:?}", clean.targets()), "{text}");
    }
    let text = "smiles,\"pain, head\",rash\nCCO,1,0\nCCN,0,1\n";
    let listed = read(text, |table| table.with_label("RASH,pain, head"), &cpu()).unwrap();
    assert_eq!(listed.class_names(), ["rash", "pain, head"]);
    assert_refused(read("one,two\nCCO,CCN\nCCCl,CCC\n", |table| table, &cpu()), &["one", "two", "--smiles-column"]);
    assert_refused(read("smiles,y\nCCO,1.5\nCCN,2\nCC,<3\n", |table| table, &cpu()), &["line 4", "<3"]);
    assert_refused(read("smiles,y\nC1C,1\n", |table| table, &cpu()), &["line 2", "no SMILES"]);
}

#[test]
fn a_network_learns_on_new_scaffolds_and_its_ensemble_is_the_mean() {
    for device in devices() {
        let data = read(&series(), |table| table.with_regression(true), &device).unwrap();
        let mut recipe = Recipe::new(Architecture::default_for(&data), &data).with_hidden(16).with_layers(1);
        recipe.training = recipe.training.with_epochs(20).with_learning_rate(0.02);
        let [one, two] = [1, 2].map(|count| recipe.clone().with_ensemble(count).train(&data, |_| {}).unwrap());
        assert!(two.test.get(Metric::R2) > Some(0.6), "{:?}", two.test);
        // The first member is the single network, so the other is as far on the other side of the mean.
        let [one, two] = [one, two].map(|trained| trained.model.predict(&data).unwrap());
        for row in 0..120 {
            let gap = (one.row(row).unwrap()[0] - two.row(row).unwrap()[0]).abs();
            assert!((two.spread(row).unwrap()[0] - gap * 2f32.sqrt()).abs() < 1e-4 && one.spread(row).is_none());
        }
        assert!((0..120).any(|row| two.spread(row).unwrap()[0] > 0.01));
    }
}
