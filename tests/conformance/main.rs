//! Runs every `*.jsonl.gz` in `tests/cases`, or in `$EMBERGRAPH_CASES`, on each device of the build.

mod call;
mod case;
mod coarsening;
mod compressed;
mod deep;
mod geometry;
mod hetero;
mod import;
mod kernels;
mod layers;
mod message;
mod pooling;
mod scatter;
mod sparse;
mod spreading;
mod structure;
#[path = "../../benches/peers/run/tree.rs"]
mod tree;
mod typed;

use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

use case::{Case, Outcome, Tensors};
use embergraph::{DeviceName, burn::tensor::DType, open_device, prelude::*};

fn run(family: &str, case: &Case, inputs: &Tensors) -> Outcome {
    match family {
        "spmm" | "sddmm" | "edge_softmax" | "corners" => kernels::run(case, inputs),
        "compressed" => compressed::run(case, inputs),
        "gcn_gat" | "layers_pyg" | "layers_dgl" | "options_pyg" | "options_dgl" => layers::run(case, inputs),
        "hetero_pyg" | "hetero_dgl" => hetero::run(case, inputs),
        "pooling_pyg" | "pooling_dgl" => pooling::run(case, inputs),
        "deep_pyg" | "deep_dgl" => deep::run(case, inputs),
        "geometry_pyg" | "geometry_dgl" => geometry::run(case, inputs),
        "typed_pyg" => typed::run(case, inputs),
        "coarsening" => coarsening::run(case, inputs),
        "spreading" => spreading::run(case, inputs),
        "expression" => message::run_expression(case, inputs),
        "message" => message::run(case, inputs),
        "scatter" => scatter::run(case, inputs),
        "sparse" => sparse::run(case, inputs),
        "structure" => structure::run(case, inputs),
        _ => panic!("unknown family {family}"),
    }
}

/// The dtypes that a case runs in, with their tolerances.
fn precisions(family: &str, case: &Case, name: DeviceName, device: &Device) -> Vec<(DType, f64)> {
    let mut chosen = vec![(DType::F32, 1e-4)];
    if matches!(name, DeviceName::Cpu | DeviceName::Ndarray) {
        chosen.push((DType::F64, 1e-6));
    }
    // Rounding makes maxima tie, so the half types run sums and means only.
    let is_product = match family {
        "spmm" => matches!(case.args["reduce"].as_str(), Some("sum" | "mean")),
        "sparse" => case.op.ends_with("mm"),
        "compressed" => case.op.ends_with("mm") || matches!(case.args["reduce"].as_str(), Some("sum" | "mean")),
        _ => false,
    };
    if is_product {
        chosen.extend(
            [DType::F16, DType::BF16].into_iter().filter(|&half| device.supports_dtype(half)).map(|half| (half, 5e-2)),
        );
    }
    chosen
}

fn is_built(case: &Case) -> bool {
    compressed::is_built(case) && (cfg!(feature = "solvers") || !case.op.contains("Laplacian"))
}

fn read(path: &Path) -> Vec<Case> {
    let lines = BufReader::new(flate2::read::GzDecoder::new(File::open(path).unwrap())).lines();
    lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

#[test]
fn every_case_passes_on_every_device() {
    let folder = std::env::var_os("EMBERGRAPH_CASES")
        .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"), PathBuf::from);
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.to_string_lossy().ends_with(".jsonl.gz"));
    paths.sort();
    assert!(!paths.is_empty(), "{folder:?} has no cases");

    let mut failures = Vec::new();
    for path in paths {
        let (family, cases) = (path.file_prefix().unwrap().to_str().unwrap(), read(&path));
        let built = cases.iter().filter(|case| is_built(case)).count();
        let lacking = match cases.len() - built {
            0 => String::new(),
            count => format!(", and {count} more need the feature solvers"),
        };
        for name in DeviceName::compiled() {
            let device = open_device(name).unwrap().autodiff();
            let before = failures.len();
            for (line, case) in (1..).zip(&cases).filter(|(_, case)| is_built(case)) {
                let verdict = precisions(family, case, name, &device).into_iter().try_for_each(|(dtype, tolerance)| {
                    let check = || case.check(&device, dtype, tolerance, |inputs| run(family, case, inputs));
                    let verdict = catch_unwind(AssertUnwindSafe(check)).unwrap_or(Err("panicked".into()));
                    verdict.map_err(|why| format!("{family}:{line} {} on {name} in {dtype:?}: {why}", case.op))
                });
                failures.extend(verdict.err());
            }
            let passed = built - (failures.len() - before);
            // Written past the test harness, which would hide `println!`.
            writeln!(std::io::stdout(), "\nconformance {family} {name}: {passed}/{built}{lacking}").unwrap();
        }
    }
    assert!(failures.is_empty(), "{} cases failed:\n{}", failures.len(), failures.join("\n"));
}
