//! The operators, between expressions, references to them and numbers.

use std::ops::{Add, Div, Mul, Neg, Sub};

use embergraph_kernels::program::Function;

use super::tree::Expr;

macro_rules! operators {
    ($($name:ident $method:ident $sign:literal;)*) => {$(
        impl<R: Into<Expr>> $name<R> for Expr {
            type Output = Expr;

            fn $method(self, rhs: R) -> Expr {
                let op = stringify!($method);
                Expr::op($sign, [self, rhs.into()], move |builder, [lhs, rhs]| builder.zip(op, Function::$name, lhs, rhs))
            }
        }

        impl<R: Into<Expr>> $name<R> for &Expr {
            type Output = Expr;

            fn $method(self, rhs: R) -> Expr {
                self.clone().$method(rhs)
            }
        }

        operators!(@number $name $method: Expr, &Expr);
    )*};
    (@number $name:ident $method:ident: $($rhs:ty),*) => {$(
        impl $name<$rhs> for f64 {
            type Output = Expr;

            fn $method(self, rhs: $rhs) -> Expr {
                Expr::from(self).$method(rhs)
            }
        }
    )*};
}

operators! {
    Add add "+";
    Sub sub "-";
    Mul mul "*";
    Div div "/";
}

impl Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        -&self
    }
}

impl Neg for &Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        Expr::op("neg", [self.clone()], |builder, [x]| Ok(x.like(builder.map(Function::Neg, &[x.term]))))
    }
}
