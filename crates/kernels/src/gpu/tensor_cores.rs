//! Products of half types, and of f32 where TF32 is allowed, through Burn's kernel for tensor cores.
//!
//! Its strategy is fixed, since one that is tuned by the clock would change the bits from run to run.

use burn::{backend::cubecl::dtype_to_storage_type, tensor::DType};
use burn_cubecl::{
    kernel::matmul::{MatmulStrategy, matmul},
    ops::permute,
};
use cubecl::{
    ir::{ElemType, FloatKind},
    prelude::Client,
};

use super::{
    buffer::{Buffer, Gpu},
    dense::column_sum,
};
use crate::kernel::{Form, Product};

/// With fewer rows, the launch takes longer than the product.
const FEWEST_ROWS: usize = 256;
/// The long axis of a weight's gradient is cut into about this many parts, which Burn's kernel takes as a batch.
const PARTS: usize = 128;

/// Whether it has any for factors of `dtype` with sums in f32.
pub(crate) fn has_tensor_cores(client: &Client, dtype: DType) -> bool {
    let factor = if dtype == DType::F32 { ElemType::Float(FloatKind::TF32) } else { dtype_to_storage_type(dtype) };
    let shapes = &client.properties().features.matmul.cmma;
    shapes
        .iter()
        .any(|shape| [shape.a_type, shape.b_type, shape.cd_type] == [factor, factor, ElemType::Float(FloatKind::F32)])
}

/// For each of `batch` equal parts of the rows. It fails where the device cannot run such a kernel.
fn multiply(gpu: &Gpu, form: Form, batch: usize, [lhs, rhs, out]: [&Buffer; 3]) -> bool {
    let tensor = |matrix: &Buffer, is_transposed: bool| {
        let tensor = gpu.tensor(matrix.clone(), [batch, matrix.rows / batch, matrix.width].into());
        if is_transposed { permute(tensor, &[0, 2, 1]) } else { tensor }
    };
    let (lhs, rhs) = (tensor(lhs, form == Form::OfTransposed), tensor(rhs, form == Form::ByTransposed));
    matmul(lhs, rhs, Some(tensor(out, false)), MatmulStrategy::Cube, out.dtype).is_ok()
}

/// Returns whether it has written `out`.
pub(super) fn product(gpu: &Gpu, product: &Product, lhs: &Buffer, rhs: &Buffer, out: &Buffer) -> bool {
    let fits = product.heads == 1
        && lhs.rows >= FEWEST_ROWS
        && [lhs.width, out.width].iter().all(|width| width.is_multiple_of(8));
    if !(fits && (lhs.dtype != DType::F32 || product.allows_tf32) && has_tensor_cores(&gpu.client, lhs.dtype)) {
        return false;
    }
    if product.form != Form::OfTransposed {
        return multiply(gpu, product.form, 1, [lhs, rhs, out]);
    }
    let length = lhs.rows.div_ceil(PARTS.min((1 << 24) / (out.rows * out.width)).max(1)).next_multiple_of(FEWEST_ROWS);
    let (whole, parts) = (lhs.rows / length, lhs.rows.div_ceil(length));
    let sums = gpu.empty(parts * out.rows, out.width, DType::F32);
    let is_done = [0..whole, whole..parts].into_iter().filter(|batch| !batch.is_empty()).all(|batch| {
        let [lhs, rhs] =
            [lhs, rhs].map(|factor| factor.slice(batch.start * length..factor.rows.min(batch.end * length)));
        multiply(
            gpu,
            product.form,
            batch.len(),
            [&lhs, &rhs, &sums.slice(batch.start * out.rows..batch.end * out.rows)],
        )
    });
    if is_done {
        column_sum(gpu, &sums.reshaped(parts, out.rows * out.width), out);
    }
    is_done
}
