//! The benchmark `peers`, in a program that sets no allocator.

mod run;

fn main() -> run::timing::Outcome<()> {
    run::main("embergraph, system allocator")
}
