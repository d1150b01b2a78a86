//! A plan in words. `#2` is what the second step makes.

use std::collections::HashMap;

use embergraph_kernels::{
    Binary, Target,
    program::{Function, Node, Op, Term},
};

use super::steps::{Step, Steps};

fn lowercase(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

fn sign(op: Binary) -> &'static str {
    ["+", "-", "*", "/", "dot"][op as usize]
}

impl Steps {
    /// The given tensors come first, and have no line.
    fn name(&self, step: usize) -> String {
        match &self.list[step] {
            Step::Given { name, .. } => name.clone(),
            _ => format!("#{}", self.list[..=step].iter().filter(|step| !matches!(step, Step::Given { .. })).count()),
        }
    }

    fn loaded(&self, step: usize) -> String {
        match self.list[step] {
            Step::Walk { at: Target::Src, .. } => format!("src({})", self.name(step)),
            _ => self.name(step),
        }
    }

    /// `operands` are enclosed where they are sums or products.
    fn formula(&self, Node { op, operands: terms, .. }: &Node, operands: &[String]) -> String {
        let bare = |index: usize| {
            operands[index].strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(&operands[index])
        };
        let call = |name: &str| format!("{name}({})", Vec::from_iter((0..operands.len()).map(bare)).join(", "));
        let infix = |sign: &str| format!("({} {sign} {})", operands[0], operands[1]);
        match *op {
            Op::Load(_, step) => self.loaded(step),
            Op::Constant(bits) => format!("{:?}", f64::from_bits(bits)),
            Op::Degree => "degree".into(),
            Op::Spread | Op::Repeat { .. } => operands[0].clone(),
            Op::Map(Function::Mul) if terms[0] == terms[1] => format!("square({})", bare(0)),
            Op::Map(Function::Gate) if terms[0] == terms[1] => format!("relu({})", bare(0)),
            Op::Map(Function::Leaky) => format!("leaky_relu({}, {})", bare(0), bare(2)),
            Op::Map(Function::Add) => infix("+"),
            Op::Map(Function::Sub) => infix("-"),
            Op::Map(Function::Mul) | Op::Scale { .. } => infix("*"),
            Op::Map(Function::Div) => infix("/"),
            Op::Map(Function::IfAtMost) => format!("(if {} <= {} then {} else {})", bare(0), bare(1), bare(2), bare(3)),
            Op::Map(function) => call(&lowercase(function)),
            Op::Reduce(reduce) => call(&lowercase(reduce)),
            Op::Sum { inner: 1, .. } => call("row_sum"),
            Op::Sum { .. } => call("sum_axis"),
            Op::Dot { .. } => call("dot"),
            Op::Concat { .. } => call("concat"),
            Op::Dropout { .. } => format!("dropout({})", bare(0)),
            Op::Slice { start, length, .. } => format!("slice({}, {start}..{})", bare(0), start + length),
            Op::Matmul { weight, .. } => {
                let choice = operands.get(1).map_or(String::new(), |types| format!("[{types}]"));
                format!("({} @ {}{choice})", operands[0], self.name(weight))
            }
            _ => call(&lowercase(op)),
        }
    }

    /// A line for each part that is repeated or that the edges take from their destination, and one for `root`.
    fn lines(&self, root: Term) -> String {
        let (program, order) = (&self.program, self.program.reach(&[root]));
        let mut uses = HashMap::<Term, usize>::new();
        for node in order.iter().map(|&term| &program[term]) {
            let mut operands = node.operands.clone();
            operands.dedup();
            operands
                .into_iter()
                .for_each(|operand| *uses.entry(operand).or_default() += 1 + usize::from(node.op == Op::Spread));
        }
        let (mut texts, mut lines) = (HashMap::<Term, String>::new(), Vec::new());
        for term in order {
            let node = &program[term];
            let mut text =
                self.formula(node, &Vec::from_iter(node.operands.iter().map(|operand| texts[operand].clone())));
            let is_plain = node.operands.is_empty() || matches!(node.op, Op::Spread | Op::Repeat { .. });
            if term == root || !is_plain && uses[&term] > 1 {
                let (name, each) = (format!("v{}", lines.len() + 1), if node.per_edge { "edge" } else { "node" });
                let bare = text.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(&text);
                lines.push(format!("\n   for each {each}: {} = {bare}", if term == root { "result" } else { &name }));
                text = name;
            }
            texts.insert(term, text);
        }
        lines.concat()
    }

    /// One text for each step that computes something.
    pub fn described(&self) -> Vec<String> {
        let edges = self.topology.num_edges();
        let describe = |step: &Step| {
            let at = |(_, step): (Target, usize)| self.loaded(step);
            Some(match *step {
                Step::Given { .. } => return None,
                Step::Weight { of, ref parts } => {
                    let parts = parts
                        .iter()
                        .map(|(rows, is_negated)| format!(" {} {rows:?}", if *is_negated { "-" } else { "+" }));
                    format!("rows of {}:{}", self.name(of), String::from_iter(parts).trim_start_matches(" +"))
                }
                Step::Walk { root, at: Target::Src } => {
                    format!("on {} sources{}", self.topology.num_src(), self.lines(root))
                }
                Step::Walk { root, at }
                    if at == Target::Dst
                        && self.program.reach(&[root]).iter().all(|&term| !self.program[term].per_edge) =>
                {
                    format!("on {} destinations{}", self.topology.num_dst(), self.lines(root))
                }
                Step::Walk { root, .. } => format!("fused walk on {edges} edges{}", self.lines(root)),
                Step::Gather { of, .. } => format!("gather on {edges} edges: {}", self.name(of)),
                Step::Spmm { reduce, values, weights, .. } => {
                    let weights =
                        weights.map_or(String::new(), |(op, weights)| format!(" {} {}", sign(op), self.name(weights)));
                    format!("fused SpMM on {edges} edges: {}({}{weights})", lowercase(reduce), at(values))
                }
                Step::Sddmm { op, operands: [lhs, rhs], .. } => {
                    format!("SDDMM on {edges} edges: {} {} {}", at(lhs), sign(op), at(rhs))
                }
                Step::Attention { scores: [src, dst], values, heads, .. } => {
                    let [src, values] = [src, values].map(|step| self.loaded(step));
                    format!(
                        "fused attention on {edges} edges: {heads} heads of {values}, scored by {src} + {}",
                        self.name(dst)
                    )
                }
            })
        };
        self.list.iter().filter_map(describe).collect()
    }
}
