//! Reductions of int tensors. They run on the host, exactly, and refuse a result that overflows.

use burn::tensor::{DType, TensorData};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, RawIndex, Topology};
use embergraph_tensor::DynTensor;

use crate::Reduction;

/// The result for the `members` of a group and their values, and for min and max the member that won.
fn of_group(
    how: Reduction,
    start: Option<i128>,
    members: impl ExactSizeIterator<Item = (u32, i128)>,
) -> (i128, Option<u32>) {
    let count = members.len().max(1) as i128;
    let all = start.map(|start| (start, None)).into_iter().chain(members.map(|(member, value)| (value, Some(member))));
    match how {
        Reduction::Min => all.min_by_key(|&(value, _)| value).unwrap_or_default(),
        Reduction::Max => all.min_by_key(|&(value, _)| -value).unwrap_or_default(),
        Reduction::Product => (all.fold(1, |product, (value, _)| value.saturating_mul(product)), None),
        Reduction::Mean => (all.map(|(value, _)| value).sum::<i128>().div_euclid(count), None),
        _ => (all.map(|(value, _)| value).sum(), None),
    }
}

pub(super) fn reduce(
    groups: &Topology,
    how: Reduction,
    x: DynTensor,
    start: Option<DynTensor>,
) -> Result<(DynTensor, Vec<Option<u32>>)> {
    let (dtype, device, width) = (x.dtype(), x.device(), x.width());
    if matches!(how, Reduction::Std | Reduction::PopulationStd | Reduction::PopulationVariance | Reduction::LogSumExp) {
        return Err(Error::kind("this reduction", "a float", dtype));
    }
    if dtype.is_bool() {
        return Err(Error::kind("a reduction", "a float or an int", dtype));
    }
    let (x, start) = (x.whole_numbers()?, start.map(DynTensor::whole_numbers).transpose()?);
    let of_element = |at: usize| {
        let members = groups.edges_at(Endpoint::Dst, at / width).iter();
        let members = members.map(|&member| (member, x[member as usize * width + at % width]));
        of_group(how, start.as_ref().map(|start| start[at]), members)
    };
    let (results, winners): (Vec<i128>, Vec<Option<u32>>) = (0..groups.num_dst() * width).map(of_element).unzip();

    DynTensor::check_range("the result", &results, dtype)?;
    let shape = [groups.num_dst(), width];
    let data = match dtype {
        DType::U64 => TensorData::new(Vec::from_iter(results.iter().map(|&result| result as u64)), shape),
        _ => TensorData::new(Vec::from_iter(results.iter().map(|&result| result as i64)), shape).convert_dtype(dtype),
    };
    Ok((DynTensor::from_data(data, &device)?, winners))
}
