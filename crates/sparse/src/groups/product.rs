//! Products as a tree of multiplications. Its gradient divides by nothing, so it is right at zeros.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_kernels::{Binary, Endpoint, Target, Topology, cached, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use super::Groups;

/// For each level, an edge between each two rows to multiply. The last row of a level's input is 1,
/// and partners an odd row. The last level leaves one row for each group.
fn pairings(groups: &Topology) -> Result<Vec<Topology>> {
    let (offsets, _, members) = groups.compressed(Endpoint::Dst);
    let (mut offsets, mut members, mut levels) = (offsets.to_vec(), members.to_vec(), Vec::new());
    loop {
        let one = members.len() as u32;
        let (mut left, mut right, mut halved) = (Vec::new(), Vec::new(), vec![0]);
        for bounds in offsets.windows(2) {
            let rows = &members[bounds[0]..bounds[1]];
            for first in (0..rows.len().max(1)).step_by(2) {
                left.push(*rows.get(first).unwrap_or(&one));
                right.push(*rows.get(first + 1).unwrap_or(&one));
            }
            halved.push(left.len());
        }
        let products = left.len();
        let is_last = products == groups.num_dst();
        if !is_last {
            left.push(one);
            right.push(one);
        }
        levels.push(Topology::of_entries([members.len() + 1; 2], left, right)?);
        if is_last {
            return Ok(levels);
        }
        (offsets, members) = (halved, (0..products as u32).collect());
    }
}

impl Groups {
    pub(super) fn product(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        let levels = cached(&self.derived.pairings, || pairings(&self.topology)).as_ref().map_err(Clone::clone)?;
        let x = DynTensor::from(x);
        let one = x.full_like(&[1, x.width()], 1.0);
        let multiply =
            |rows: DynTensor, pairs| ops::sddmm(pairs, Binary::Mul, (Target::Dst, rows.clone()), (Target::Src, rows));
        levels.iter().try_fold(DynTensor::cat(vec![x, one]), multiply)?.typed()
    }
}
