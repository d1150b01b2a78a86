//! Recipes with fan-outs.

use embergraph::{
    data::{Dataset, GraphDataset, Targets},
    prelude::*,
    train::{Architecture::*, *},
};

use crate::{in_pool, support::*};

const ALL: usize = usize::MAX;
const NODES: usize = 90;

/// Most edges join nodes of one class, and a node's own features say little of its class.
fn classes(is_weighted: bool) -> NodeDataset {
    let mut random = Random::new(0);
    let (src, offsets) = (random.ids(500, NODES), random.ids(500, NODES / 3));
    let dst = Vec::from_iter((0..500).map(|edge| offsets[edge] * 3 + (src[edge] + usize::from(edge % 10 == 0)) % 3));
    let mut graph = Graph::new(NODES, src, dst).unwrap();
    if is_weighted {
        graph.edata_mut().set(NodeDataset::WEIGHT, random.tensor([500]).abs()).unwrap();
    }
    let signal = Vec::from_iter((0..NODES * 4).map(|at| f32::from(at / 4 % 3 == at % 4) * 1.5));
    let features = random.tensor([NODES, 4]) + Tensor::<1>::from_data(&signal[..], &Device::flex()).reshape([NODES, 4]);
    NodeDataset::new(graph, features, Targets::classes((0..NODES).map(|node| node % 3)))
}

fn two_relations() -> NodeDataset {
    let (mut data, mut random) = (classes(false), Random::new(5));
    let nodes =
        Graph::builder().nodes("a", 40).nodes("b", 50).edges(("a", "to", "b"), random.ids(99, 40), random.ids(99, 50));
    data.graph = nodes.edges(("b", "from", "a"), random.ids(99, 50), random.ids(99, 40)).build().unwrap();
    data
}

fn recipe(
    architecture: Architecture,
    data: &Dataset,
    fanouts: Option<[usize; 2]>,
    batch_size: Option<usize>,
) -> Recipe {
    let mut recipe = fanouts.into_iter().fold(Recipe::new(architecture, data), Recipe::with_fanouts);
    (recipe.training.epochs, recipe.training.batch_size) = (3, batch_size);
    recipe.with_layers(2).with_hidden(8).with_heads(2).with_dropout(0.0)
}

/// The losses, the test's metrics, and what the network gives afterwards.
fn outcome(recipe: &Recipe, data: &Dataset) -> Vec<Vec<f64>> {
    let mut losses = Vec::new();
    let Trained { model, test, .. } =
        recipe.train(data, |epoch| losses.extend([epoch.train_loss, epoch.val_loss])).unwrap();
    let predicted =
        model.predict(data).map(|all| Vec::from_iter((0..all.num_rows()).flat_map(|row| all.row(row).unwrap())));
    let floats = |values: Vec<f32>| values.into_iter().map(f64::from).collect();
    vec![
        losses,
        test.iter().map(|(_, value)| value).collect(),
        floats(predicted.unwrap_or_default()),
        floats(model.embed(data).unwrap().values),
    ]
}

#[test]
fn with_all_neighbours_in_one_batch_it_is_full_batch_training() {
    let [mut counts, mut bare, mut numbers] = [(); 3].map(|()| classes(false));
    (counts.features, counts.bag_of_words) = (counts.features.abs(), true);
    bare.features = Tensor::empty([NODES, 0], &Device::flex());
    numbers.targets = Targets::values(2, (0..2 * NODES).map(|at| 50.0 + (at % 6) as f32)).unwrap();
    let plain = [Gcn, Gat, Sage, Gatv2, Transformer].map(|architecture| (architecture, classes(false)));
    let weighted = [Gcn, Sage, Rgcn].map(|architecture| (architecture, classes(true)));
    let others = [(Rgcn, two_relations()), (Gcn, two_relations()), (Gcn, counts), (Sage, bare.clone()), (Gin, numbers)];
    let nodes = plain
        .into_iter()
        .chain(weighted)
        .chain(others)
        .map(|(architecture, data)| (architecture, Dataset::Nodes(data)));
    let links = [(Gcn, classes(false)), (Sage, bare), (Rgcn, two_relations())];
    let links = links
        .map(|(architecture, data)| (architecture, Dataset::Nodes(data).undirected().unwrap().into_links().unwrap()));
    for (case, (architecture, data)) in nodes.chain(links).enumerate() {
        let mut both =
            [recipe(architecture, &data, None, None), recipe(architecture, &data, Some([ALL; 2]), Some(10_000))];
        // Links draw their negatives from the stream that also seeds their samples, so only first steps are alike.
        both.iter_mut().filter(|_| matches!(data, Dataset::Links(_))).for_each(|recipe| recipe.training.epochs = 1);
        let [whole, sampled] = both.map(|recipe| outcome(&recipe, &data));
        assert_close(&sampled, &whole, (case, architecture));
    }
}

#[test]
fn small_samples_learn_and_repeat_at_any_thread_count() {
    let data = Dataset::Nodes(classes(false)).undirected().unwrap();
    for architecture in [Gcn, Sage, Gin, Gat] {
        let mut recipe = recipe(architecture, &data, Some([3, 3]), Some(16)).with_dropout(0.1);
        (recipe.training.epochs, recipe.training.learning_rate) = (12, 0.03);
        let [one, three] = [1, 3].map(|threads| in_pool(threads, || recipe.train(&data, |_| {}).unwrap()));
        assert_eq!(one.weights_sha256(), three.weights_sha256());
        let accuracy = one.test.get(Metric::Accuracy).unwrap();
        assert!(accuracy > 0.8, "{architecture:?} has {accuracy}");
        let predictions = one.model.predict(&data).unwrap();
        assert_eq!(predictions.metrics(predictions.split().unwrap().test.clone()), one.test);
    }
}

#[test]
fn each_step_is_told_and_a_resumed_run_ends_in_the_same_weights() {
    let (data, folder) = (Dataset::Nodes(classes(false)), tempfile::tempdir().unwrap());
    let (recipe, mut steps) = (recipe(Sage, &data, Some([2, 3]), Some(20)).with_dropout(0.3), Vec::new());
    let whole = recipe.train_with_events(&data, |event| {
        if let Event::Step(step) = event {
            steps.push((step.number, step.count));
        }
    });
    assert_eq!(steps, [(1, 3), (2, 3), (3, 3)].repeat(3));
    let kept = recipe.with_checkpoint(Some(folder.path().into())).with_resume(true);
    kept.clone().with_training(kept.training.clone().with_epochs(1)).train(&data, |_| {}).unwrap();
    assert_eq!(kept.train(&data, |_| {}).unwrap().weights_sha256(), whole.unwrap().weights_sha256());
    assert_refused(
        kept.clone().with_fanouts([2, 4]).with_training(kept.training).train(&data, |_| {}),
        &["fan-out", "[2, 3]"],
    );
}

#[test]
fn what_cannot_be_sampled_or_cannot_fit_is_named() {
    let (data, refused) = (Dataset::Nodes(classes(false)), |recipe: Recipe, data: &Dataset| recipe.train(data, |_| {}));
    assert_refused(
        refused(recipe(Sage, &data, Some([2, 2]), None).with_layers(3), &data),
        &["fan-outs", "2 for 3 layers"],
    );
    assert_refused(refused(recipe(Sage, &data, Some([2, 0]), None), &data), &["fan-out is 0"]);
    assert_refused(refused(recipe(Appnp, &data, Some([2, 2]), None), &data), &["appnp"]);
    let mut graph = Graph::from_edges(2, [(0, 1)]).unwrap();
    graph.ndata_mut().set("x", Random::new(0).tensor([2, 2])).unwrap();
    let graphs = Dataset::Graphs(GraphDataset::new(vec![graph; 9], Targets::classes((0..9).map(|id| id % 2))));
    assert_refused(refused(recipe(Gin, &graphs, Some([2, 2]), None), &graphs), &["fan-out", "many graphs"]);

    let nodes = 1_000_000;
    let targets = Targets::classes((0..nodes).map(|node| (node < 9).then_some(node % 2)));
    let large = Dataset::Nodes(NodeDataset::new(
        Graph::from_edges(nodes, [(0, 1)]).unwrap(),
        Tensor::ones([nodes, 1], &cpu()),
        targets,
    ));
    let deep = Recipe::new(Gcn, &large).with_layers(256).with_hidden(2000);
    assert_refused(refused(deep, &large), &["full batch", "GB", "--fanout", "--batch-size"]);
}
