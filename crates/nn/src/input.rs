//! Node features, dense or sparse.

use burn::tensor::Tensor;
use embergraph_kernels::{KernelError, ops};
use embergraph_sparse::SparseMatrix;

pub(crate) use sealed::Input;

/// A layer's input of `[nodes, features]`: a `Tensor<2>` or a [`SparseMatrix`].
pub trait LayerInput: sealed::IntoInput {}

impl LayerInput for Tensor<2> {}
impl LayerInput for SparseMatrix {}

mod sealed {
    use super::{SparseMatrix, Tensor};

    pub enum Input {
        Dense(Tensor<2>),
        Sparse(SparseMatrix),
    }

    pub trait IntoInput {
        fn into_input(self) -> Input;
    }

    impl IntoInput for Tensor<2> {
        fn into_input(self) -> Input {
            Input::Dense(self)
        }
    }

    impl IntoInput for SparseMatrix {
        fn into_input(self) -> Input {
            Input::Sparse(self)
        }
    }
}

impl Input {
    pub(crate) fn check_shape(&self, layer: &'static str, expected: [usize; 2]) -> Result<(), KernelError> {
        let found = match self {
            Self::Dense(x) => x.dims(),
            Self::Sparse(x) => x.shape(),
        };
        if found == expected { Ok(()) } else { Err(KernelError::shape(layer, "the input", &expected, &found)) }
    }

    pub(crate) fn times(self, weight: Tensor<2>) -> Result<Tensor<2>, KernelError> {
        match self {
            Self::Dense(x) => ops::matmul(x, weight),
            Self::Sparse(x) => x.spmm(weight),
        }
    }
}
