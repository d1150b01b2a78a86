//! One step of a GRU or an LSTM, with the gates in torch's order.

use burn::{
    module::Module,
    nn::Linear,
    tensor::{Device, Tensor, activation::sigmoid},
};
use embergraph_error::Result;

use crate::{
    RowNetwork,
    math::{add, blend, column_parts, map, mul},
    random::Source,
};

#[derive(Module, Debug)]
pub(crate) struct Cell {
    input: Linear,
    hidden: Linear,
}

impl Cell {
    pub const GRU_GATES: usize = 3;
    pub const LSTM_GATES: usize = 4;

    pub fn new(gates: usize, [d_input, width]: [usize; 2], bias: bool, random: &mut Source, device: &Device) -> Self {
        let [input, hidden] = [d_input, width].map(|rows| random.linear([rows, gates * width], bias, device));
        Self { input, hidden }
    }

    pub fn gru(&self, x: Tensor<2>, state: Tensor<2>) -> Result<Tensor<2>> {
        let [reset, keep, new] = column_parts(self.input.transform(x)?);
        let [own_reset, own_keep, own_new] = column_parts(self.hidden.transform(state.clone())?);
        let new = map(add(new, mul(map(add(reset, own_reset)?, sigmoid), own_new)?)?, Tensor::tanh);
        blend(map(add(keep, own_keep)?, sigmoid), state, new)
    }

    /// The output after each of `inputs`, from a state of zeros.
    pub fn lstm<'x>(&self, inputs: impl Iterator<Item = &'x Tensor<2>>) -> Result<Vec<Tensor<2>>> {
        let (mut outputs, mut state) = (Vec::new(), None);
        for x in inputs {
            let gates = self.input.transform(x.clone())?;
            let zeros = || [(); 2].map(|()| map(column_parts::<4>(gates.clone())[0].clone(), |like| like.zeros_like()));
            let [output, memory] = state.unwrap_or_else(zeros);
            let [write, keep, new, read] = column_parts(add(gates, self.hidden.transform(output)?)?);
            let memory = add(mul(map(keep, sigmoid), memory)?, mul(map(write, sigmoid), map(new, Tensor::tanh))?)?;
            let output = mul(map(read, sigmoid), map(memory.clone(), Tensor::tanh))?;
            outputs.push(output.clone());
            state = Some([output, memory]);
        }
        Ok(outputs)
    }
}
