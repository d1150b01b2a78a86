//! Without optimisation, each inlined call keeps stack slots of its own, and a walk's would overflow a thread's stack.
//! `cfg(unoptimized)` lets its largest parts stay calls.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(unoptimized)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimized");
    }
}
