//! Datasets by name, from a server on loopback.

use std::{
    io::{BufRead, BufReader, Cursor, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::Output,
};

use serde_json::Value;

use crate::{assert_one_error, command, published};

/// Answers each request for a file until the tests end, and returns its address.
fn serve(answer: impl Fn(&str, &mut TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = Vec::from_iter(
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()),
            );
            answer(&lines[0].split(' ').nth(1).unwrap()[1..], &mut stream);
        }
    });
    address
}

fn send(stream: &mut TcpStream, status: &str, length: usize, body: &[u8]) {
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
}

fn serve_bytes(body: Vec<u8>) -> String {
    serve(move |_, stream| send(stream, "200 OK", body.len(), &body))
}

fn info(name: &str, mirror: &str, cache: &Path) -> Output {
    let mut command = command();
    command.args(["info", "--json", "--data", name]).env("EMBERGRAPH_MIRROR", mirror).env("EMBERGRAPH_CACHE", cache);
    command.env("NO_PROXY", "*").env("no_proxy", "*").env("EMBERGRAPH_TIMEOUT", "2").output().unwrap()
}

#[track_caller]
fn nodes(output: Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["nodes"].clone()
}

fn molecules() -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (part, text) in [("A", "1, 2\n"), ("graph_indicator", "1\n1\n2\n"), ("graph_labels", "1\n-1\n")] {
        zip.start_file(format!("MUTAG/MUTAG_{part}.txt"), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_dataset_is_fetched_once_or_put_in_place_by_hand() {
    let (cache, by_hand) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (mirror, silent) = (serve_bytes(molecules()), serve(|_, _| {}));
    assert_eq!(nodes(info("MUTAG", &mirror, cache.path())), 3);
    assert_eq!(nodes(info("mutag", &silent, cache.path())), 3);

    let folder = by_hand.path().join("mutag");
    assert_one_error(
        info("mutag", &silent, by_hand.path()),
        &["put MUTAG.zip from https://", folder.to_str().unwrap()],
    );
    std::fs::write(folder.join("MUTAG.zip"), molecules()).unwrap();
    assert_eq!(nodes(info("mutag", &silent, by_hand.path())), 3);
}

#[test]
fn a_failed_download_leaves_nothing_in_the_cache() {
    let cache = tempfile::tempdir().unwrap();
    let stalling = serve(|_, stream| {
        send(stream, "200 OK", 100, b"PK");
        // Returns when the command hangs up.
        let _ = stream.read(&mut [0]);
    });
    for (name, mirror, word) in [
        ("cora", serve_bytes(b"other".into()), "checksum"),
        ("mutag", serve_bytes(b"other".into()), "MUTAG.zip"),
        ("mutag", serve(|_, stream| send(stream, "404 Not Found", 0, b"")), "404"),
        ("mutag", serve(|_, stream| send(stream, "200 OK", 100, b"PK")), "MUTAG.zip"),
        ("pubmed", serve(|_, stream| send(stream, "200 OK\r\nContent-Type: text/html", 0, b"")), "web page"),
        ("ogbn-arxiv", stalling, "timeout"),
    ] {
        assert_one_error(info(name, &mirror, cache.path()), &["cannot download", word]);
        assert_eq!(cache.path().join(name).read_dir().unwrap().count(), 0, "{word}");
    }
}

#[test]
#[ignore = "needs EMBERGRAPH_DATA"]
fn the_published_files_have_the_checksums() {
    let cache = tempfile::tempdir().unwrap();
    let mirror = serve(|file, stream| {
        let body = std::fs::read(published("planetoid").join(file.split('.').nth(1).unwrap()).join(file)).unwrap();
        send(stream, "200 OK", body.len(), &body);
    });
    assert_eq!(nodes(info("cora", &mirror, cache.path())), 2708);
    assert_eq!(nodes(info("citeseer", &mirror, cache.path())), 3327);
}

#[test]
fn the_proxy_for_https_comes_before_the_one_for_all() {
    let (cache, (sender, asked)) = (tempfile::tempdir().unwrap(), std::sync::mpsc::channel());
    let proxy = |name: &'static str| {
        let sender = sender.clone();
        serve(move |_, stream| {
            sender.send(name).unwrap();
            send(stream, "403 Forbidden", 0, b"");
        })
    };
    let mut command = command();
    command.env_clear().args(["info", "--data", "mutag"]).env("EMBERGRAPH_CACHE", cache.path());
    command.env("EMBERGRAPH_MIRROR", serve(|_, _| {}).replace("http", "https")).env("EMBERGRAPH_TIMEOUT", "2");
    assert_one_error(
        command.env("HTTPS_PROXY", proxy("https")).env("ALL_PROXY", proxy("all")).output().unwrap(),
        &["MUTAG.zip"],
    );
    assert_eq!(asked.try_recv(), Ok("https"));
}
