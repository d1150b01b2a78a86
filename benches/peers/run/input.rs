//! The five arrays of `inputs.py`.

use std::{fs::File, io::BufReader, path::Path};

use embergraph::{
    ORIGINAL_ID, Result,
    burn::tensor::{Distribution, TensorData},
    prelude::*,
};

use super::timing::Outcome;

pub struct Input {
    /// The ids as the peers hold them, so that they count towards our memory too.
    pub src: Vec<i64>,
    pub dst: Vec<i64>,
    pub features: Tensor<2>,
    pub labels: Vec<i64>,
    pub train: Vec<i64>,
    pub is_cora: bool,
}

pub fn array<T: npyz::Deserialize>(folder: &Path, name: &str) -> Outcome<Vec<T>> {
    let path = folder.join(name).with_extension("npy");
    let file = File::open(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let file = npyz::NpyFile::new(BufReader::new(file))?;
    // Growing the vector instead would set the peak of the smaller workloads.
    let mut values = Vec::with_capacity(file.len() as usize);
    file.data()?.try_for_each(|value| value.map(|value| values.push(value)))?;
    Ok(values)
}

fn ends(graph: &Graph) -> Result<(Vec<i64>, Vec<i64>)> {
    Ok(graph.topology()?.edges().map(|(src, dst)| (src as i64, dst as i64)).unzip())
}

impl Input {
    pub fn generated(folder: &Path, device: &Device) -> Outcome<Self> {
        let (features, labels): (Vec<f32>, Vec<i64>) = (array(folder, "features")?, array(folder, "labels")?);
        let shape = [labels.len(), features.len() / labels.len()];
        let features = Tensor::from_data(TensorData::new(features, shape), device);
        let [src, dst, train] = ["src", "dst", "train"].map(|name| array(folder, name));
        Ok(Self { src: src?, dst: dst?, features, labels, train: train?, is_cora: false })
    }

    pub fn cora(folder: &Path, device: &Device) -> Outcome<Self> {
        let data = NodeDataset::open(folder, device)?;
        let (src, dst) = ends(&data.graph)?;
        let labels = (0..data.graph.num_nodes()).map(|node| data.targets.class(node).unwrap_or(0) as i64).collect();
        let train = data.split(0).train.iter().map(|&node| node as i64).collect();
        let sums = data.features.clone().sum_dim(1);
        Ok(Self { src, dst, features: data.features / sums, labels, train, is_cora: true })
    }

    /// The same data under the ids of `Graph::reorder_nodes`.
    pub fn reordered(self) -> Result<Self> {
        let mut graph = self.graph()?;
        graph.ndata_mut().set("x", self.features)?;
        let graph = graph.reorder_nodes()?;
        let old_ids: Vec<i64> = graph.ndata().get_int::<1>(ORIGINAL_ID)?.into_data().iter().collect();
        let mut new_ids = vec![0; old_ids.len()];
        (0..).zip(&old_ids).for_each(|(new, &old)| new_ids[old as usize] = new);
        let labels = old_ids.iter().map(|&old| self.labels[old as usize]).collect();
        let (train, (src, dst)) = (self.train.iter().map(|&old| new_ids[old as usize]).collect(), ends(&graph)?);
        Ok(Self { src, dst, features: graph.ndata().get("x")?, labels, train, ..self })
    }

    pub fn nodes(&self) -> usize {
        self.labels.len()
    }

    pub fn graph(&self) -> Result<Graph> {
        Graph::new(self.nodes(), &self.src, &self.dst)
    }

    /// The width of the input, and then that of each layer: two layers on Cora, three elsewhere.
    pub fn widths(&self, hidden: usize) -> Vec<usize> {
        let classes = self.labels.iter().max().map_or(0, |&class| class as usize + 1);
        [vec![self.features.dims()[1]], vec![hidden; if self.is_cora { 1 } else { 2 }], vec![classes]].concat()
    }

    pub fn random<const D: usize>(&self, shape: [usize; D]) -> Tensor<D> {
        Tensor::random(shape, Distribution::Normal(0.0, 1.0), &self.features.device())
    }

    pub fn leaf<const D: usize>(&self, shape: [usize; D]) -> Tensor<D> {
        self.random(shape).autodiff().require_grad()
    }
}
