//! Ctrl-C, a closed pipe and a full disk.

use std::{
    collections::BTreeMap,
    fs::{self, File, Permissions},
    os::unix::{fs::PermissionsExt, process::ExitStatusExt},
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use crate::{assert_one_error, command, own_files::Project, sampled::TABLES};

fn in_project(project: &Project, line: &str) -> Command {
    let mut command = command();
    command.current_dir(&project.0).args(line.split_whitespace());
    command
}

/// Every file and folder, with its bytes.
fn contents(project: &Project) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(&project.0).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap_or_default())).collect()
}

/// Under a limit of 512 bytes for a file, past which a write fails as on a full disk, or else a signal kills.
fn with_small_files(project: &Project, line: &str, is_killed: bool) -> Output {
    let script =
        format!("{} ulimit -c 0; ulimit -f 1; exec \"$0\" {line}", if is_killed { "" } else { "trap '' XFSZ;" });
    Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_embergraph")]).current_dir(&project.0).output().unwrap()
}

#[test]
fn a_write_that_fails_or_is_killed_leaves_the_folder_as_it_was() {
    let project = Project::new();
    let lines = [
        format!("train {TABLES} --epochs 1 --save a.model"),
        format!("train {TABLES} --epochs 1 --report a.html"),
        format!("predict {TABLES} --model-file a.model --out a.csv"),
        format!("embed {TABLES} --model-file a.model --out a.npy"),
        format!("convert {TABLES} --out a.graph"),
    ];
    lines.iter().for_each(|line| assert!(in_project(&project, line).output().unwrap().status.success(), "{line}"));
    let before = contents(&project);
    for line in &lines {
        assert_one_error(with_small_files(&project, line, false), &["cannot write \"a."]);
        if cfg!(target_os = "linux") {
            assert!(with_small_files(&project, line, true).status.signal().is_some());
        }
        assert!(contents(&project) == before, "{line}");
    }
    assert_one_error(
        with_small_files(&project, &format!("partition {TABLES} --parts 2 --out parts"), false),
        &["0.part"],
    );
    assert!(contents(&project) == before);
}

#[test]
fn a_replaced_file_keeps_its_permissions() {
    let project = Project::new();
    let path = project.0.path().join("private.model");
    File::create(&path).unwrap().set_permissions(Permissions::from_mode(0o600)).unwrap();
    assert!(in_project(&project, "train --epochs 1 --save private.model").output().unwrap().status.success());
    let found = path.metadata().unwrap();
    assert!(found.len() > 0 && found.permissions().mode() & 0o777 == 0o600);
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_a_full_output_with_one_line() {
    let (project, closed) = (Project::new(), || std::io::pipe().unwrap().1);
    for line in ["train --epochs 1", "train --epochs 1 --json", "completions bash", &format!("info {TABLES}")] {
        let output = in_project(&project, line).stdout(closed()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(141), &b""[..]), "{line}");
        if cfg!(target_os = "linux") {
            let full = File::create("/dev/full").unwrap();
            assert_one_error(in_project(&project, line).stdout(full).output().unwrap(), &["standard output", "space"]);
        }
    }
    assert_eq!(in_project(&project, "info missing.csv").stderr(closed()).status().unwrap().code(), Some(1));
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_leaves_a_whole_checkpoint_and_no_part_of_a_partition() {
    let project = Project::new();
    let interrupt_at = |line: &str, path: &str| {
        // A job in the background passes on that it ignores the signal.
        let mut command = Command::new("env");
        command.args(["--default-signal=INT", env!("CARGO_BIN_EXE_embergraph")]).args(line.split_whitespace());
        let mut child = command.current_dir(&project.0).stdout(Stdio::null()).spawn().unwrap();
        while !project.0.path().join(path).exists() {
            assert!(child.try_wait().unwrap().is_none(), "{line}");
            std::thread::yield_now();
        }
        assert!(Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
        child.wait().unwrap()
    };
    assert_eq!(interrupt_at("train --epochs 1000000 --checkpoint run", "run/seed-0.checkpoint").signal(), Some(2));
    let resumed = in_project(&project, "train --epochs 1000000 --lr 0.5 --checkpoint run --resume").output().unwrap();
    assert_one_error(resumed, &["learning rate was 0.01"]);

    let edges = String::from_iter((0..4000).map(|node| format!("{node},{}\n", (node + 1) % 4000)));
    let nodes = String::from_iter((0..4000).map(|node| format!("{node},{}.5,c{}\n", node % 7, node % 2)));
    fs::write(project.0.path().join("e.csv"), edges).unwrap();
    fs::write(project.0.path().join("n.csv"), format!("id,x,label\n{nodes}")).unwrap();
    let before = contents(&project);
    let status = interrupt_at("partition --edges e.csv --nodes n.csv --parts 2000 --out parts", "parts.partial/0.part");
    assert!(!status.success() && contents(&project) == before, "{status}");
}
