//! The public API against its listing in `tests/public_api`. `.ci/api` writes rustdoc's JSON and runs this.

use std::{collections::BTreeSet, env, fs, path::Path};

use regex_lite::Regex;

/// One line for each item, with types under their bare names and without the auto traits that nobody relies on.
fn listing(json: &Path) -> BTreeSet<String> {
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build().unwrap();
    let modules = Regex::new(r"\b(?:[a-z][a-z_0-9]*::)+([A-Z])").unwrap();
    let derived = Regex::new(
        r"^impl(<.*>)? !?(Freeze|Unpin|UnsafeUnpin|(Ref)?UnwindSafe|StructuralPartialEq) for |::(clone|fmt|eq|hash)[(<]",
    )
    .unwrap();
    let short = |line: String| if line.starts_with("pub use") { line } else { modules.replace_all(&line, "$1").into() };
    let lines = api.items().map(|item| short(item.to_string()));
    lines.filter(|line| !derived.is_match(line)).collect()
}

#[test]
fn the_listing_is_current() {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), env::var("RUSTDOC_JSON").unwrap());
    let mut changes = Vec::new();
    for entry in fs::read_dir(root.join("tests/public_api")).unwrap() {
        let path = entry.unwrap().path();
        let now = listing(&Path::new(&folder).join(path.file_name().unwrap()).with_extension("json"));
        if env::var_os("UPDATE_API").is_some() {
            fs::write(&path, String::from_iter(now.iter().map(|line| format!("{line}\n")))).unwrap();
        }
        let listed = BTreeSet::from_iter(fs::read_to_string(&path).unwrap().lines().map(String::from));
        changes.extend(listed.difference(&now).map(|line| format!("- {line}")));
        changes.extend(now.difference(&listed).map(|line| format!("+ {line}")));
    }
    assert!(changes.is_empty(), "a line with - breaks users; list additions with UPDATE_API=1\n{}", changes.join("\n"));
}
