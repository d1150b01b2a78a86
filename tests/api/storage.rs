//! Stored graphs, datasets, models and checkpoints.

use std::path::{Path, PathBuf};

use embergraph::{
    burn::tensor::{DType, TensorData},
    data::{Dataset, GraphDataset, Tables, Targets},
    prelude::*,
    train::{Architecture, Metric, Network, Recipe},
};

use crate::{
    support::{Random, assert_close, assert_refused, cpu, devices, field, is_gpu, values},
    tables::{Files, nodes_of},
};

const ARCHITECTURES: [Architecture; 9] = {
    use Architecture::*;
    [Gcn, Gat, Sage, Gin, Gatv2, Transformer, Appnp, Rgcn, Dirsage]
};

/// A file that an earlier release wrote.
fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/1").join(name)
}

fn all_of(graph: &Graph) -> String {
    let frame = |frame: &Frame| {
        format!(
            "{:?}",
            Vec::from_iter(frame.iter().map(|(name, field)| (
                name.to_owned(),
                field.shape(),
                field.dtype().is_bool(),
                values(field)
            )))
        )
    };
    let nodes = graph.node_types().map(|name| frame(graph.ndata_of(name).unwrap()));
    let fields = Vec::from_iter(nodes.chain(graph.relations().map(|relation| frame(relation.edata()))));
    format!("{} {} {fields:?}", serde_json::to_string(&graph.structure()).unwrap(), graph.batch_size())
}

fn shop(device: &Device) -> Graph {
    let nodes = Graph::builder().nodes("user", 3).nodes("it.em", 2).nodes("none", 0);
    let edges =
        nodes.edges(("user", "buys", "it.em"), [0, 2, 2], [1, 0, 1]).edges(("none", "is", "user"), [0; 0], [0; 0]);
    let (mut graph, tensor) = (edges.build().unwrap(), |data: TensorData| DynTensor::from_data(data, device).unwrap());
    let users = Frame::of("h", tensor([[[0.5f32], [1.0]], [[2.0], [-3.0]], [[4.0], [5.0]]].into()));
    graph.ndata_of_mut("user").unwrap().update(users.with("is new", tensor([true, false, true].into()))).unwrap();
    graph.ndata_of_mut("none").unwrap().set("h", tensor(TensorData::new(Vec::<f32>::new(), [0, 2]))).unwrap();
    graph.edata_of_mut("buys").unwrap().set("src", tensor([7i32, -8, 9].into())).unwrap();
    graph
}

/// Twelve nodes of two types, with numbers, categories, weights and two relations, from the row `first` on.
fn tables(files: &Files, first: usize) -> Tables {
    let row = |id: usize| {
        format!("n{id},t{},{}.5,{},{}\n", id % 2, id * 7 % 5, ["x", "y", ""][id % 3], ["no", "=yes"][id / 6])
    };
    let edge = |id: usize| format!("n{id},n{},{},{}\n", (id * 5 + id / 4 + 1) % 12, ["a", "b"][id / 7], 1 + id % 3);
    let [nodes, edges] = [row, edge].map(|line| String::from_iter((first..12).chain(0..first).map(line)));
    files.tables(format!("src,dst,how,w\n{edges}"), format!("id,type,size,colour,kind\n{nodes}"))
}

fn people(device: &Device) -> Dataset {
    let files = Files::new();
    let tables = tables(&files, 0).with_label("kind").with_node_type("type").with_relation("how").with_weight("w");
    tables.read(device).unwrap()
}

fn rings(device: &Device) -> Dataset {
    let ring = |size: usize| {
        let mut graph = Graph::from_edges(size, (0..size).map(|node| (node, (node + 1) % size))).unwrap();
        graph.ndata_mut().set("x", Random::new(size as u64).tensor([size, 2]).to_device(device)).unwrap();
        graph
    };
    Dataset::Graphs(GraphDataset::new((2..12).map(ring).collect(), Targets::classes((2..12).map(|size| size % 2))))
}

/// Links with two relations and no features, so with learned embeddings.
fn links(device: &Device) -> Dataset {
    let files = Files::new();
    let tables = tables(&files, 0).with_ignored(["type", "size", "colour", "kind"]).with_relation("how");
    tables.read(device).unwrap().into_links().unwrap()
}

fn recipe(architecture: Architecture, data: &Dataset, epochs: usize) -> Recipe {
    let mut recipe = Recipe::new(architecture, data).with_hidden(4).with_heads(2).with_dropout(0.3);
    recipe.training.epochs = epochs;
    recipe.training.batch_size = (!matches!(data, Dataset::Nodes(_))).then_some(4);
    recipe
}

/// Each architecture on nodes, and one on graphs and one on links.
fn cases(device: &Device) -> Vec<(String, Architecture, Dataset)> {
    let on_nodes =
        ARCHITECTURES.map(|architecture| (format!("{architecture:?}").to_lowercase(), architecture, people(device)));
    let others =
        [("graphs".into(), Architecture::Gin, rings(device)), ("links".into(), Architecture::Rgcn, links(device))];
    on_nodes.into_iter().chain(others).collect()
}

fn outputs(network: &Network, data: &Dataset) -> Vec<f64> {
    let predicted =
        network.predict(data).map(|all| Vec::from_iter((0..all.num_rows()).flat_map(|row| all.row(row).unwrap())));
    network.embed(data).unwrap().values.into_iter().chain(predicted.into_iter().flatten()).map(f64::from).collect()
}

#[test]
fn a_graph_comes_back_whole_on_each_device() {
    let files = Files::new();
    let path = files.with("graph", "");
    for device in devices() {
        let batch = Graph::batch([&shop(&device), &shop(&device)]).unwrap();
        for graph in [shop(&device), Graph::builder().build().unwrap(), batch] {
            graph.save(&path).unwrap();
            assert_eq!(all_of(&Graph::load(&path, &device).unwrap()), all_of(&graph));
        }
        assert_eq!(all_of(&Graph::load(&path, &device).unwrap().unbatch().unwrap()[1]), all_of(&shop(&device)));
    }
    let mut graph = Graph::from_edges(3, [(0, 1)]).unwrap();
    for dtype in [DType::F16, DType::BF16, DType::F64, DType::I64, DType::U8] {
        let data = TensorData::from([1.0f32, 0.0, 2.0]).convert_dtype(dtype);
        graph.ndata_mut().set("y", DynTensor::from_data(data, &cpu()).unwrap()).unwrap();
        graph.save(&path).unwrap();
        let loaded = Graph::load(&path, &cpu()).unwrap();
        assert_eq!(
            (loaded.ndata().field("y").unwrap().dtype(), field(loaded.ndata(), "y")),
            (dtype, vec![1.0, 0.0, 2.0])
        );
        assert_eq!(NodeDataset::open(&path, &cpu()).unwrap().targets, Targets::classes([1, 0, 2]));
    }
}

#[test]
fn the_file_is_safetensors_with_aligned_tensors() {
    let bytes = std::fs::read(kept("nodes.graph")).unwrap();
    let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    assert_eq!(file.tensor("targets").unwrap().shape(), [12]);
    for (name, tensor) in file.iter() {
        assert_eq!(
            (tensor.data().as_ptr().addr() - bytes.as_ptr().addr()) % (tensor.dtype().bitsize() / 8),
            0,
            "{name}"
        );
    }
}

#[test]
fn every_damaged_byte_and_every_cut_is_refused() {
    let (files, whole) = (Files::new(), std::fs::read(kept("shop.graph")).unwrap());
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        for bytes in [&flipped[..], &whole[..at]] {
            assert_refused(Graph::load(files.with("bad", bytes), &cpu()), &["bad"]);
        }
    }
    let newer = |name: &str| {
        let mut bytes = std::fs::read(kept(name)).unwrap();
        let at = bytes.windows(10).position(|window| window == br#"version\":"#).unwrap();
        bytes[at + 10] = b'9';
        files.with("newer", bytes)
    };
    assert_refused(Dataset::open(newer("nodes.graph"), &cpu()), &["version 9", "upgrade"]);
    assert_refused(Network::load(newer("gcn.model"), &cpu()), &["version 9", "upgrade"]);
    assert_refused(Network::load(kept("shop.graph"), &cpu()), &["graph file", "model file"]);
    let mut model = std::fs::read(kept("gcn.model")).unwrap();
    let at = model.len() - 40;
    model[at] ^= 1;
    assert_refused(Network::load(files.with("model", model), &cpu()), &["checksum"]);
}

#[test]
fn a_failed_write_leaves_the_old_file() {
    let files = Files::new();
    let path = files.with("graph", "old");
    let failing =
        |file: &mut dyn std::io::Write| file.write_all(&[0; 100_000]).and(Err(std::io::ErrorKind::StorageFull.into()));
    assert_refused(embergraph::data::write_whole(&path, failing), &["cannot write", "graph"]);
    assert_refused(shop(&cpu()).save(path.join("below")), &["cannot write"]);
    assert_eq!((std::fs::read(&path).unwrap(), files.0.path().read_dir().unwrap().count()), (b"old".into(), 1));
}

#[test]
fn files_of_version_1_open_whole() {
    assert_eq!(all_of(&Graph::load(kept("shop.graph"), &cpu()).unwrap()), all_of(&shop(&cpu())));
    let files = Files::new();
    for (name, data) in [("nodes", people(&cpu())), ("graphs", rings(&cpu())), ("links", links(&cpu()))] {
        let opened = Dataset::open(kept(&format!("{name}.graph")), &cpu()).unwrap();
        let contents = |data: &Dataset| {
            let names = (data.class_names().to_vec(), data.relation_names());
            (data.fingerprint().unwrap(), names, Vec::from_iter(data.columns().notes().map(|note| format!("{note:?}"))))
        };
        assert_eq!(contents(&opened), contents(&data), "{name}");
    }
    let expected: serde_json::Value = serde_json::from_slice(&std::fs::read(kept("outputs.json")).unwrap()).unwrap();
    for (name, _, data) in cases(&cpu()).into_iter().filter(|case| case.1 != Architecture::Dirsage) {
        let network = Network::load(kept(&format!("{name}.model")), &cpu()).unwrap();
        assert_close(&[outputs(&network, &data)], &[serde_json::from_value(expected[&name].clone()).unwrap()], name);
    }
    files.with("run/seed-0.checkpoint", std::fs::read(kept("seed-0.checkpoint")).unwrap());
    // Attention had no use for weights then, and a run that goes on keeps to that.
    let (data, mut losses) = (people(&cpu()), [vec![], vec![]]);
    let plain = recipe(Architecture::Gat, &data, 5);
    let resumed = plain.clone().with_checkpoint(Some(files.0.path().join("run"))).with_resume(true);
    for ((recipe, data), losses) in [(plain, &without_weights(&data)), (resumed, &data)].iter().zip(&mut losses) {
        recipe.train(data, |epoch| losses.push(epoch.train_loss)).unwrap();
    }
    assert_close(&losses[..1], &losses[1..], "checkpoint");
}

#[test]
fn files_of_version_2_open_whole() {
    let (files, data) = (Files::new(), Dataset::open(kept("../2/accounts.graph"), &cpu()).unwrap());
    for name in ["accounts", "views", "molecules", "average", "payments", "ratings", "triples"] {
        let [model, graph, expected] = ["model", "graph", "csv"].map(|ending| kept(&format!("../2/{name}.{ending}")));
        let mut found = Vec::new();
        let (network, data) = (Network::load(model, &cpu()).unwrap(), Dataset::open(graph, &cpu()).unwrap());
        if network.scorer().is_some() {
            let answers = network.into_answers(&data).unwrap();
            answers.write_top(&mut found, &answers.data().all_questions().unwrap(), 1).unwrap();
        } else {
            network.predict(&data).unwrap().write_csv(&mut found).unwrap();
        }
        let numbers = |text: &str| Vec::from_iter(text.split([',', '\n']).filter_map(|cell| cell.parse().ok()));
        let expected = std::fs::read_to_string(expected).unwrap();
        assert_close(&[numbers(str::from_utf8(&found).unwrap())], &[numbers(&expected)], name);
    }
    files.with("run/seed-0.checkpoint", std::fs::read(kept("../2/seed-0.checkpoint")).unwrap());
    let (mut plain, mut losses) = (Recipe::new(Architecture::Dirsage, &data).with_hidden(4), [vec![], vec![]]);
    (plain.training.epochs, plain.training.patience) = (5, None);
    let resumed = plain.clone().with_checkpoint(Some(files.0.path().join("run"))).with_resume(true);
    for (recipe, losses) in [plain, resumed].iter().zip(&mut losses) {
        recipe.train(&data, |epoch| losses.push(epoch.train_loss)).unwrap();
    }
    assert_close(&losses[..1], &losses[1..], "checkpoint");
}

#[test]
fn a_saved_model_gives_the_same_outputs() {
    let files = Files::new();
    let path = files.with("model", "");
    for device in devices() {
        // The file is the same code for each, and a software GPU takes long to compile their kernels.
        for (name, architecture, data) in cases(&device).into_iter().step_by(if is_gpu(&device) { 8 } else { 1 }) {
            let trained = recipe(architecture, &data, 2).train(&data.clone().undirected().unwrap(), |_| {}).unwrap();
            trained.model.save(&path).unwrap();
            let loaded = Network::load(&path, &device).unwrap();
            assert_eq!(outputs(&loaded, &data), outputs(&trained.model, &data), "{name}");
            match loaded.predict(&data) {
                Ok(all) => assert_eq!(all.metrics(all.split().unwrap().test.clone()), trained.test, "{name}"),
                refused => assert_refused(refused, &["for links", "embed"]),
            }
        }
    }
}

#[test]
fn new_tables_are_read_and_encoded_as_in_training() {
    let (files, data) = (Files::new(), people(&cpu()));
    let network = Network::load(kept("rgcn.model"), &cpu()).unwrap();
    let predict =
        |tables: Tables| network.predict(&tables.with_encoding(network.encoding().clone()).read(&cpu()).unwrap());
    let (expected, turned) = (network.predict(&data).unwrap(), predict(tables(&files, 5)).unwrap());
    assert!(turned.split().is_none() && turned.ids() != expected.ids());
    for (row, id) in turned.ids().iter().enumerate() {
        let other = expected.ids().iter().position(|other| other == id).unwrap();
        let [found, expected] =
            [turned.row(row), expected.row(other)].map(|row| Vec::from_iter(row.unwrap().into_iter().map(f64::from)));
        assert_close(&[found], &[expected], id);
    }
    assert_eq!(turned.metrics(0..12).get(Metric::Accuracy), expected.metrics(0..12).get(Metric::Accuracy));

    // Two nodes have no labels, one relation, an unseen category and no spread to standardise by.
    let few =
        |how: &str| files.tables(format!("src,dst,how,w\np,q,{how},1\n"), "Colour,ID,Size,type\n1,p,2,t0\nx,q,2,t0\n");
    assert!(predict(few("a")).unwrap().class(1).is_some_and(|(_, chance)| (0.5..=1.0).contains(&chance)));
    assert_refused(predict(few("c")), &["relations", "t0:c:t0"]);
    let without =
        files.tables("src,dst,how,w\np,p,a,1", "id,type,colour\np,t0,x").with_encoding(network.encoding().clone());
    assert_refused(without.read(&cpu()), &["no column \"size\""]);
    assert_refused(network.predict(&rings(&cpu())), &["for nodes"]);
}

#[test]
fn learned_embeddings_follow_their_ids() {
    let (files, network) = (Files::new(), Network::load(kept("links.model"), &cpu()).unwrap());
    let embed = |tables: Tables| network.embed(&tables.with_encoding(network.encoding().clone()).read(&cpu()).unwrap());
    let [first, turned] =
        [0, 5].map(|row| Vec::from_iter(embed(tables(&files, row)).unwrap().values.into_iter().map(f64::from)));
    assert_close(&[turned], &[[&first[5 * 4..], &first[..5 * 4]].concat()], "turned");
    assert_eq!(embed(files.tables("src,dst,how\nn1,new,a", "id\nn1\nnew")).unwrap().ids.len(), 2);
    assert_refused(embed(files.tables("src,dst,how\nn1,new,a", "id\nn1\nnew\nnewer")), &["\"new\"", "training graph"]);
}

fn without_weights(weighted: &Dataset) -> Dataset {
    let mut data = nodes_of(weighted.clone());
    for name in weighted.relation_names() {
        let [from, name, to] = Vec::from_iter(name.split(':'))[..] else { panic!("no node types") };
        data.graph.edata_of_mut((from, name, to)).unwrap().pop(NodeDataset::WEIGHT).unwrap();
    }
    Dataset::Nodes(data)
}

#[test]
fn weights_count_in_every_architecture() {
    let weighted = people(&cpu());
    let plain = without_weights(&weighted);
    for architecture in ARCHITECTURES {
        let [with, without] =
            [&weighted, &plain].map(|data| recipe(architecture, data, 2).train(data, |_| {}).unwrap());
        assert_ne!(with.weights_sha256(), without.weights_sha256(), "{architecture:?}");
        assert_refused(with.model.predict(&plain), &["without edge weights"]);
    }
}

#[test]
fn a_resumed_run_ends_as_one_that_was_not_stopped() {
    for (name, architecture, data) in cases(&cpu()) {
        let files = Files::new();
        let run = |recipe: Recipe| {
            let mut losses = Vec::new();
            let trained = recipe.train(&data, |epoch| losses.push([epoch.train_loss, epoch.val_loss]))?;
            Ok::<_, embergraph::Error>((trained.weights_sha256(), trained.best.number, trained.test, losses))
        };
        let kept = |epochs| recipe(architecture, &data, epochs).with_checkpoint(Some(files.0.path().into()));
        run(kept(3).with_resume(true)).unwrap();
        let expected = run(recipe(architecture, &data, 7)).unwrap();
        assert_eq!(run(kept(7).with_resume(true)).unwrap(), expected, "{name}");
        assert_eq!(run(kept(7).with_resume(true)).unwrap(), expected, "{name}");
        assert_refused(run(kept(7)), &["earlier run", "--resume"]);
        assert_refused(run(kept(6).with_resume(true)), &["7 epochs"]);
        assert_refused(run(kept(7).with_resume(true).with_dropout(0.1)), &["dropout was 0.3, not 0.1"]);
        assert_refused(kept(7).with_resume(true).train(&data.clone().undirected().unwrap(), |_| {}), &["data"]);
    }
}
