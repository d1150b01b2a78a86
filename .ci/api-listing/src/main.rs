//! Compares what `embergraph` exports with its listing. The arguments are the folders of rustdoc's JSON and of
//! the listing, which `UPDATE_API=1` rewrites.

use std::{
    collections::{BTreeSet, HashSet},
    env, fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use public_api::{PublicApi, PublicItem};
use regex_lite::Regex;

/// Those that `embergraph` exports whole. Of the others it exports items by name.
const WHOLE: [&str; 4] = ["embergraph", "embergraph_message", "embergraph_nn", "embergraph_sparse"];

fn read(json: &Path) -> PublicApi {
    public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build().expect("rustdoc has written it")
}

/// The items that users cannot name, with all that is inside them and the implementations of such traits.
fn unreachable<'a>(api: &'a PublicApi, exported: &HashSet<String>) -> Vec<&'a PublicItem> {
    let defined = Regex::new(r"pub (?:\w+ )+embergraph\w*(?:::[a-z_]+)*::(\w+)").unwrap();
    let implemented = Regex::new(r"^impl(?:<.*?>)? embergraph\w*(?:::[a-z_]+)*::(\w+)").unwrap();
    let is_foreign = |item: &&PublicItem| {
        let line = item.to_string();
        defined.captures(&line).or_else(|| implemented.captures(&line)).is_some_and(|name| !exported.contains(&name[1]))
    };
    let mut found = Vec::from_iter(api.items().filter(is_foreign));
    let mut next = 0;
    while let Some(parent) = found.get(next).map(|item| item.id()) {
        found.extend(api.items().filter(|item| item.parent_id() == Some(parent) && !is_foreign(item)));
        next += 1;
    }
    found
}

/// One line for each item, with types under their bare names and without the auto traits that nobody relies on.
fn lines<'a>(items: impl Iterator<Item = &'a PublicItem>) -> BTreeSet<String> {
    let modules = Regex::new(r"\b(?:[a-z][a-z_0-9]*::)+([A-Z])").unwrap();
    let derived = Regex::new(
        r"^impl(<.*>)? !?(Freeze|Unpin|UnsafeUnpin|(Ref)?UnwindSafe|StructuralPartialEq) for |::(clone|fmt|eq|hash)[(<]",
    )
    .unwrap();
    let short = |line: String| if line.starts_with("pub use") { line } else { modules.replace_all(&line, "$1").into() };
    items.map(|item| short(item.to_string())).filter(|line| !derived.is_match(line)).collect()
}

fn main() -> ExitCode {
    let [json, listing] = [1, 2].map(|at| PathBuf::from(env::args_os().nth(at).expect("two folders are given")));
    let root = read(&json.join("embergraph.json"));
    let exported =
        HashSet::from_iter(root.items().filter_map(|item| Some(item.to_string().rsplit("::").next()?.into())));
    let mut changes = Vec::new();
    for entry in fs::read_dir(listing).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let api = read(&json.join(name).with_extension("json"));
        let left_out = if WHOLE.contains(&name) { Vec::new() } else { unreachable(&api, &exported) };
        let now = lines(api.items().filter(|item| !left_out.iter().any(|other| std::ptr::eq(*other, *item))));
        if env::var_os("UPDATE_API").is_some() {
            fs::write(&path, String::from_iter(now.iter().map(|line| format!("{line}\n")))).unwrap();
        }
        let listed = BTreeSet::from_iter(fs::read_to_string(&path).unwrap().lines().map(String::from));
        changes.extend(listed.difference(&now).map(|line| format!("- {line}")));
        changes.extend(now.difference(&listed).map(|line| format!("+ {line}")));
    }
    if changes.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("{}\nList these with UPDATE_API=1. A line with - may need a step in CHANGELOG.md.", changes.join("\n"));
    ExitCode::FAILURE
}
