//! Graphs from points.

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_graph_core::Graph;
use embergraph_kernels::{checked_count, ops};
use embergraph_tensor::DynTensor;
use kdtree::{KdTree, distance::squared_euclidean};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};
use rayon::prelude::*;

/// Which points send an edge to a point: its nearest ones, or those within a radius.
///
/// Distances are Euclidean, and the search is exact and on the host. Edges are sorted by
/// destination, then by distance, then by source, which also decides a tie for the last place.
///
/// # Errors
/// [`Setting`](embergraph_error::Error::Setting) for a bad radius, [`NotFinite`](embergraph_error::Error::NotFinite) for such a
/// point, and
/// [`Shape`](embergraph_error::Error::Shape) or [`Rows`](embergraph_error::Error::Rows) for sizes that do not
/// add up to the points.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct Neighborhood {
    most: usize,
    radius: f64,
    self_loops: bool,
}

impl Neighborhood {
    /// The `k` nearest points, or all where there are fewer.
    pub fn nearest(k: usize) -> Self {
        Self { most: k, radius: f64::INFINITY, self_loops: false }
    }

    /// The points at a distance of at most `radius`.
    pub fn within(radius: f64) -> Self {
        Self { radius, ..Self::nearest(usize::MAX) }
    }

    /// Keeps no more than the `most` nearest.
    pub fn with_at_most(self, most: usize) -> Self {
        Self { most, ..self }
    }

    /// Whether a point is the first of its own neighbours. By default it is not among them.
    pub fn with_self_loops(self, self_loops: bool) -> Self {
        Self { self_loops, ..self }
    }

    /// The graph of `points`, `[points, dimensions]`, which are finite as f32.
    pub fn graph(&self, points: Tensor<2>) -> Result<Graph> {
        let (width, coordinates) = (points.dims()[1], self.coordinates(points)?);
        self.connect(&coordinates, width)
    }

    /// A batch with a graph for each cloud. `sizes` has the numbers of their points, which follow each other.
    pub fn batch(&self, points: Tensor<2>, sizes: &[usize]) -> Result<Graph> {
        let (width, total) = (points.dims()[1], sizes.iter().fold(0usize, |total, &size| total.saturating_add(size)));
        ops::check_shape("Neighborhood", "the tensor of points", &points.clone().into(), &[total, width])?;
        let coordinates = self.coordinates(points)?;
        let mut rest = &coordinates[..];
        let clouds = sizes.iter().map(|size| rest.split_off(..size * width).expect("the sizes were checked"));
        Graph::batch(&clouds.map(|cloud| self.connect(cloud, width)).collect::<Result<Vec<_>>>()?)
    }

    fn coordinates(&self, points: Tensor<2>) -> Result<Vec<f64>> {
        let [count, width] = points.dims();
        checked_count("points", count)?;
        if self.radius.is_nan() || self.radius < 0.0 {
            return Err(Error::setting("the radius", self.radius, "at least 0"));
        }
        if width == 0 {
            return Err(Error::Empty { op: "a point", what: "dimension" });
        }
        let coordinates: Vec<f64> = DynTensor::from(points).into_data().iter().collect();
        match coordinates.iter().position(|&value| !(value as f32).is_finite()) {
            Some(at) => Err(Error::not_finite(
                "a coordinate as an f32",
                coordinates[at] as f32,
                format!("in point {}", at / width),
            )),
            None => Ok(coordinates),
        }
    }

    fn connect(&self, coordinates: &[f64], width: usize) -> Result<Graph> {
        const CHECKED: &str = "the points are finite and equally long";
        let points: Vec<&[f64]> = coordinates.chunks_exact(width).collect();
        // Points in sorted order would make the tree as deep as it is large.
        let mut order: Vec<u32> = (0..points.len() as u32).collect();
        order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(0));
        let mut tree = KdTree::new(width);
        order.into_iter().for_each(|id| tree.add(points[id as usize], id).expect(CHECKED));

        let sources_of = |(own, point): (usize, &&[f64])| {
            let nearest = tree.iter_nearest_within_radius(point, Some(self.radius * self.radius), &squared_euclidean);
            let mut found: Vec<(f64, u32)> = Vec::from_iter(self.self_loops.then_some((-1.0, own as u32)));
            for (distance, &id) in nearest.expect(CHECKED).filter(|&(_, &id)| id as usize != own) {
                if found.len() >= self.most && found.last().is_none_or(|last| last.0 < distance) {
                    break;
                }
                found.push((distance, id));
            }
            found.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            Vec::from_iter(found.iter().take(self.most).map(|&(_, id)| id))
        };
        let sources: Vec<Vec<u32>> = points.par_iter().enumerate().map(sources_of).collect();
        let destinations = sources.iter().enumerate().flat_map(|(own, ids)| std::iter::repeat_n(own, ids.len()));
        Graph::new(points.len(), sources.iter().flatten(), destinations)
    }
}
