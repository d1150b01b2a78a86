//! R-GCN on papers, authors and subjects: `cargo run --release --example rgcn_acm FOLDER`
//!
//! The folder is ACM as Wang et al. (2021) publish it in the GitHub repository `liun-online/HeCo`.

use std::{error::Error, fs, path::Path};

use embergraph::{
    data::{Split, Targets, read_matrix},
    nn::{Mlp, MlpConfig, RgcnConv, RgcnConvConfig},
    prelude::*,
    train::{Metric, Model, ModelInput, TrainConfig, train_nodes},
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const HIDDEN: usize = 64;

#[derive(Module, Debug)]
struct Rgcn {
    papers: Mlp,
    between: FusedDropout,
    first: RgcnConv,
    second: RgcnConv,
}

impl Rgcn {
    fn new(data: &NodeDataset, device: &Device) -> Self {
        let ([_, words], relations) = (data.features.dims(), data.graph.relations().len());
        Self {
            papers: MlpConfig::new(vec![words, HIDDEN]).init(device),
            between: FusedDropoutConfig::new(0.5).with_activation(Activation::Relu).init(device),
            first: RgcnConvConfig::new(HIDDEN, HIDDEN, relations).init(device),
            second: RgcnConvConfig::new(HIDDEN, data.targets.width(), relations).init(device),
        }
    }
}

impl Model for Rgcn {
    fn forward(&self, input: &ModelInput) -> embergraph::Result<Tensor<2>> {
        // Typed edges number the nodes type after type. The papers come first, and the rest have no features.
        let (edges, [papers, _]) = (input.typed_edges()?, input.features.dims());
        let others = Tensor::zeros([input.graph.num_nodes() - papers, HIDDEN], &input.features.device());
        let x = Tensor::cat(vec![self.papers.forward(input.features.clone())?, others], 0);
        let x = self.first.forward(edges, self.between.forward(x)?)?;
        Ok(self.second.forward(edges, self.between.forward(x)?)?.narrow(0, 0, papers))
    }
}

/// The two columns of a file of pairs, and the number of nodes that the second has.
fn pairs(path: &Path) -> Result<(Vec<usize>, Vec<usize>, usize)> {
    let ids: Vec<usize> =
        fs::read_to_string(path)?.split_whitespace().map(str::parse).collect::<std::result::Result<_, _>>()?;
    let (first, second): (Vec<usize>, Vec<usize>) = ids.chunks_exact(2).map(|pair| (pair[0], pair[1])).unzip();
    let count = second.iter().max().map_or(0, |largest| largest + 1);
    Ok((first, second, count))
}

fn npy<T: npyz::Deserialize>(path: &Path) -> Result<Vec<T>> {
    Ok(npyz::NpyFile::new(&fs::read(path)?[..])?.into_vec()?)
}

fn read(folder: &Path, device: &Device) -> Result<NodeDataset> {
    let features = read_matrix(folder.join("p_feat.npz"), device)?.to_dense()?;
    let (written, authors, num_authors) = pairs(&folder.join("pa.txt"))?;
    let (filed, subjects, num_subjects) = pairs(&folder.join("ps.txt"))?;
    let graph = Graph::builder()
        .nodes("paper", features.dims()[0])
        .nodes("author", num_authors)
        .nodes("subject", num_subjects)
        .edges(("paper", "is_by", "author"), &written, &authors)
        .edges(("author", "wrote", "paper"), &authors, &written)
        .edges(("paper", "is_about", "subject"), &filed, &subjects)
        .edges(("subject", "has", "paper"), &subjects, &filed)
        .build()?;
    let targets = Targets::classes(npy::<f64>(&folder.join("labels.npy"))?.into_iter().map(|class| class as usize));
    let part = |name: &str| -> Result<Vec<usize>> {
        Ok(npy::<i64>(&folder.join(format!("{name}_60.npy")))?.into_iter().map(|paper| paper as usize).collect())
    };
    Ok(NodeDataset::new(graph, features, targets).with_splits([Split::new(
        part("train")?,
        part("val")?,
        part("test")?,
    )]))
}

fn mean_test_accuracy(folder: &Path, runs: u32) -> Result<f64> {
    let (device, mut total) = (Device::flex().autodiff(), 0.0);
    let (data, config) = (read(folder, &device)?, TrainConfig::new().with_weight_decay(5e-4).with_patience(Some(30)));
    for seed in 0..runs {
        device.seed(seed.into());
        let trained = train_nodes(Rgcn::new(&data, &device), &data, &config, |_| {})?;
        let accuracy = trained.test.get(Metric::Accuracy).ok_or("the targets are classes")?;
        println!("seed {seed}: best epoch {}, test accuracy {accuracy:.3}", trained.best.number);
        total += accuracy;
    }
    Ok(total / f64::from(runs))
}

fn main() -> Result<()> {
    let folder = std::env::args().nth(1).ok_or("give the folder with pa.txt, ps.txt and p_feat.npz")?;
    println!("mean test accuracy {:.3}", mean_test_accuracy(Path::new(&folder), 10)?);
    Ok(())
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn it_reaches_the_accuracy_of_a_plain_rgcn() {
    let folder = Path::new(&std::env::var_os("EMBERGRAPH_DATA").unwrap()).join("acm");
    assert!(mean_test_accuracy(&folder, 2).unwrap() >= 0.86);
}
