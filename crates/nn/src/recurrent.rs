//! One step of a GRU or an LSTM, with the gates in torch's order.

use crate::{kit::*, math::column_parts, math::filled, rowwise::blend};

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

    /// Both linear maps, with their `N` gates apart.
    fn gates<const N: usize>(&self, x: Tensor<2>, state: Tensor<2>) -> Result<[[Expr; N]; 2]> {
        let (width, both) = (d_input(&self.hidden), [self.input.transform(x)?, self.hidden.transform(state)?]);
        ops::check_shape("a recurrent step", "the state", &both[1].clone().into(), &both[0].dims())?;
        Ok(both.map(|gates| std::array::from_fn(|gate| edge(&gates).slice(gate * width..(gate + 1) * width))))
    }

    pub fn gru(&self, x: Tensor<2>, state: Tensor<2>) -> Result<Tensor<2>> {
        let [[reset, keep, new], [own_reset, own_keep, own_new]] = self.gates(x, state.clone())?;
        let new = (new + (reset + own_reset).sigmoid() * own_new).tanh();
        per_row(state.dims()[0], blend((keep + own_keep).sigmoid(), edge(state), new))
    }

    /// The output and the memory after `x`, from those before it or from zeros.
    pub fn lstm(&self, x: Tensor<2>, state: Option<[Tensor<2>; 2]>) -> Result<[Tensor<2>; 2]> {
        let (rows, width) = (x.dims()[0], d_input(&self.hidden));
        let [output, memory] =
            state.map_or_else(|| filled(&x, [rows, width], 0.0).map(|zeros| [zeros.clone(), zeros]), Ok)?;
        let [given, own] = self.gates::<4>(x, output)?;
        let [write, keep, new, read] = std::array::from_fn(|gate| &given[gate] + &own[gate]);
        let memory = keep.sigmoid() * edge(memory) + write.sigmoid() * new.tanh();
        per_row(rows, (read.sigmoid() * memory.tanh()).concat(memory)).map(column_parts)
    }
}
