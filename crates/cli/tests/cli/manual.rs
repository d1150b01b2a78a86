//! The manual and the list of flags against what there is.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use crate::command;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let paths = [root(), root().join("docs")].map(|folder| folder.read_dir().unwrap()).into_iter().flatten();
    let paths = paths.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_page_is_indexed_has_its_rust_compiled_and_links_to_what_is_there() {
    let [library, index] = ["src/lib.rs", "docs/README.md"].map(|path| fs::read_to_string(root().join(path)).unwrap());
    for (path, text) in pages() {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(
            path.parent() == Some(&root()) || name == "README.md" || index.contains(&format!("({name})")),
            "{name}"
        );
        assert!(!text.contains("```rust") || library.contains(&format!("/{name}\")")), "{name}");
        let links = text.split("](").skip(1).map(|rest| &rest[..rest.find(')').unwrap()]);
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let linked = fs::read_to_string(if file.is_empty() { path.clone() } else { path.with_file_name(file) });
            let headings = linked.expect(link).to_lowercase().replace(['`', ',', '\''], "").replace(' ', "-");
            assert!(anchor.is_empty() || headings.contains(&format!("#-{anchor}\n")), "{name}: {link}");
        }
    }
}

#[test]
fn the_commands_in_the_manual_have_flags_that_exist() {
    let pages = pages();
    let lines =
        pages.iter().flat_map(|(_, text)| text.split("```sh\n").skip(1)).flat_map(|rest| rest.split("```").take(1));
    let commands = Vec::from_iter(lines.flat_map(str::lines).filter_map(|line| line.split_once("embergraph ")));
    for (_, line) in &commands {
        let words = line.split_whitespace().take_while(|word| !["#", ">", "\\"].contains(word));
        assert!(command().args(words).arg("--help").output().unwrap().status.success(), "{line}");
    }
    assert!(commands.len() > 10);
}

#[test]
fn the_flags_are_those_listed() {
    let help = |words: &[&str]| String::from_utf8(command().args(words).arg("-h").output().unwrap().stdout).unwrap();
    let (overview, mut found) = (help(&[]), BTreeSet::new());
    let commands = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    for name in commands.map_while(|line| line.split_whitespace().next()).filter(|&name| name != "help") {
        let text = help(&[name]);
        let flags =
            text.lines().filter_map(|line| line.split_whitespace().next()).filter(|word| word.starts_with("--"));
        found.extend(flags.map(|flag| format!("{name} {flag}")).chain([name.into()]));
    }
    let listed = BTreeSet::from_iter(include_str!("../flags.txt").lines().map(String::from));
    assert!(found == listed, "gone, or not in flags.txt: {:?}", Vec::from_iter(found.symmetric_difference(&listed)));
}
