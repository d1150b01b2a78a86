//! Times Embergraph on the workloads of `peer_bench.py`, and prints the same JSON lines.

mod run;

#[global_allocator]
static ALLOCATOR: embergraph::Allocator = embergraph::Allocator::new();

fn main() -> run::timing::Outcome<()> {
    run::main("embergraph")
}
