//! NumPy arrays with a row for each node.

use std::io::Read;

use embergraph_error::Result;

use super::numeric::{check_finite, targets_of};
use crate::{Targets, bytes::npy::Array};

impl<R: Read> Array<R> {
    pub fn feature_shape(&self) -> Result<[usize; 2]> {
        match self.shape[..] {
            [rows @ 1..=0xffff_ffff, width @ (1..)] => Ok([rows, width]),
            _ => Err(self.error(format!("has shape {:?}, but [nodes, features] is needed", self.shape))),
        }
    }

    pub fn features(self) -> Result<(Vec<f32>, [usize; 2])> {
        let [rows, width] = self.feature_shape()?;
        let (path, values) = (self.path.clone(), self.row_major(|value| value as f32)?);
        check_finite(&path, &values, width)?;
        Ok((values, [rows, width]))
    }

    /// Unless they are known to be values, the numbers tell the kind.
    pub fn targets(self, nodes: usize, are_values: bool) -> Result<Targets> {
        let width = match self.shape[..] {
            [rows] | [1, rows] if rows == nodes => 1,
            [rows, width @ (1..)] if rows == nodes => width,
            _ => {
                return Err(
                    self.error(format!("has shape {:?}, but a row is needed for each of {nodes} nodes", self.shape))
                );
            }
        };
        let (path, values) = (self.path.clone(), self.row_major(|value| value)?);
        targets_of(&path, width, &values, are_values)
    }

    /// The nodes that each mask chooses. Several masks are rows, or else columns.
    pub fn masks(self, nodes: usize) -> Result<Vec<Vec<usize>>> {
        let (count, mask_stride, node_stride) = match self.shape[..] {
            [length] if length == nodes => (1, nodes, 1),
            [count @ (1..), length] if length == nodes => (count, nodes, 1),
            [length, count @ (1..)] if length == nodes => (count, 1, count),
            _ => {
                return Err(
                    self.error(format!("has shape {:?}, but a value is needed for each of {nodes} nodes", self.shape))
                );
            }
        };
        let chosen = self.row_major(|value| value != 0.0)?;
        let nodes_of =
            |mask: usize| (0..nodes).filter(|node| chosen[mask * mask_stride + node * node_stride]).collect();
        Ok((0..count).map(nodes_of).collect())
    }
}
