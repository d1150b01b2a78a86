//! Functions of each element.

use std::f64::consts::FRAC_1_SQRT_2;

use embergraph_error::Error;
use embergraph_kernels::{
    Activation, DropoutMask, Reduce,
    program::{Function, Op, Term},
};

use super::{shaped::Builder, tree::Expr};

macro_rules! functions {
    ($($(#[$doc:meta])* $method:ident $function:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(&self) -> Self {
            self.each(stringify!($method), |builder, x| builder.map(Function::$function, &[x]))
        }
    )*};
}

impl Expr {
    fn each(&self, name: &'static str, lower: impl Fn(&mut Builder, Term) -> Term + Send + Sync + 'static) -> Self {
        Self::op(name, [self.clone()], move |builder, [x]| Ok(x.like(lower(builder, x.term))))
    }

    functions! {
        /// `|x|`, whose gradient at 0 is 0.
        abs Abs;
        /// -1, 0 or 1, whose gradient is 0.
        sign Sign;
        /// `e^x`
        exp Exp;
        /// The natural logarithm.
        log Log;
        /// The square root.
        sqrt Sqrt;
        /// The sine.
        sin Sin;
        /// The cosine.
        cos Cos;
        /// The hyperbolic tangent.
        tanh Tanh;
        /// `1 / (1 + e^-x)`
        sigmoid Sigmoid;
        /// `log(1 + e^x)`, without overflow.
        softplus Softplus;
        /// The error function.
        erf Erf;
    }

    /// `x * x`
    pub fn square(&self) -> Self {
        self.each("square", |builder, x| builder.map(Function::Mul, &[x, x]))
    }

    /// `max(x, 0)`
    pub fn relu(&self) -> Self {
        self.each("relu", |builder, x| builder.map(Function::Gate, &[x, x]))
    }

    /// `x` where it is positive, and `negative_slope * x` elsewhere.
    pub fn leaky_relu(&self, negative_slope: f64) -> Self {
        if !negative_slope.is_finite() {
            return Error::setting("the negative slope", negative_slope, "finite").into();
        }
        self.each("leaky_relu", move |builder, x| {
            let slope = builder.program.constant(negative_slope, builder.program[x].width);
            builder.map(Function::Leaky, &[x, x, slope])
        })
    }

    /// `x` where it is positive, and `e^x - 1` elsewhere.
    pub fn elu(&self) -> Self {
        self.relu() + (self.clamp(f64::NEG_INFINITY, 0.0).exp() - 1.0)
    }

    /// `x * sigmoid(x)`
    pub fn silu(&self) -> Self {
        self.each("silu", |builder, x| {
            let gate = builder.map(Function::Sigmoid, &[x]);
            builder.map(Function::Mul, &[x, gate])
        })
    }

    /// `x` times the normal distribution's share below it.
    pub fn gelu(&self) -> Self {
        self * ((self * FRAC_1_SQRT_2).erf() * 0.5 + 0.5)
    }

    /// The activation that is chosen at run time.
    pub fn activate(&self, activation: Activation) -> Self {
        match activation {
            Activation::Identity => self.clone(),
            Activation::Relu => self.relu(),
            Activation::Elu => self.elu(),
            _ => unreachable!("the crates are released together"),
        }
    }

    /// The nearest value from `min` to `max`, either of which may be infinite. NaN stays, and a value at a bound keeps
    /// its gradient.
    pub fn clamp(&self, min: f64, max: f64) -> Self {
        if min.is_nan() || max.is_nan() || min > max {
            return Error::setting("the range to clamp to", format!("{min} to {max}"), "ascending").into();
        }
        self.each("clamp", move |builder, mut x| {
            for (bound, is_lower) in [(min, true), (max, false)].into_iter().filter(|(bound, _)| bound.is_finite()) {
                let bound = builder.program.constant(bound, builder.program[x].width);
                let or_nan = builder.map(Function::IfAtMost, &[x, x, bound, x]);
                x = builder
                    .map(Function::IfAtMost, &if is_lower { [bound, x, x, or_nan] } else { [x, bound, x, or_nan] });
            }
            x
        })
    }

    /// Drops elements as [`activate`](embergraph_kernels::ops::activate) would on a tensor with a row for each edge of
    /// the call. Like Burn's `Dropout`, it drops only on an autodiff device.
    pub fn dropout(&self, mask: DropoutMask) -> Self {
        self.each("dropout", move |builder, x| if builder.is_training { builder.dropout(x, mask) } else { x })
    }

    /// For each element, the softmax over the edges of the call that have this one's destination. A score of minus
    /// infinity gets weight 0, also when all of them have it.
    pub fn softmax(&self) -> Self {
        self.each("softmax", |builder, x| builder.program.apply(Op::Softmax, &[x], builder.program[x].width))
    }

    /// For each element, its reduction over the edges of the call that have this one's destination.
    pub fn over_edges(&self, reduce: Reduce) -> Self {
        self.each("over_edges", move |builder, x| builder.reduce(reduce, x))
    }

    /// The same values, through which no gradient passes.
    pub fn detach(&self) -> Self {
        self.each("detach", |builder, x| builder.program.apply(Op::Detach, &[x], builder.program[x].width))
    }
}
