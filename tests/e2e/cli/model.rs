//! `ctxmgr model`, against a hub on the loopback interface.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use ctxmgr_core::model::{FILES, ModelFile, REPOSITORY, REVISION, TOKENIZER, WEIGHTS};
use serde_json::json;

use crate::support::stored::assert_mentions;
use crate::support::{Run, World, model};

/// Redirects as the real one does, and is its own proxy too.
struct Hub {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

/// Makes a whole response of a file's true content.
type Respond = fn(Vec<u8>) -> Vec<u8>;

fn response(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

fn whole(content: Vec<u8>) -> Vec<u8> {
    response("200 OK", content.len(), &content)
}

fn real(file: &ModelFile) -> Vec<u8> {
    fs::read(file.find_in(&model::folder()).unwrap()).unwrap()
}

impl Hub {
    fn start(respond: Respond) -> Self {
        model::folder();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = requests.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| serve(&stream, respond, &log));
        });
        Self { url, requests }
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn serve(mut stream: &TcpStream, respond: Respond, log: &Mutex<Vec<String>>) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(request) = head.first() else { return };
    log.lock().unwrap().push(request.clone());
    if request.starts_with("CONNECT") {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        return serve(stream, respond, log);
    }
    let answer = FILES.iter().find_map(|file| {
        if request.contains(&format!("/{REPOSITORY}/resolve/{REVISION}/{} ", file.name)) {
            return Some(response(&format!("302 Found\r\nLocation: /cdn/{}", file.name), 0, b""));
        }
        request.contains(&format!("/cdn/{} ", file.name)).then(|| respond(real(file)))
    });
    // The client hangs up on a body that is too long.
    let _ = stream.write_all(&answer.unwrap_or_else(|| response("404 Not Found", 0, b"")));
}

fn world(hub: &Hub) -> World {
    let world = World::new();
    let folder = world.path("model");
    world.with_env("CONTEXTMANAGER_MODEL_DIR", folder).with_env("HF_ENDPOINT", &hub.url)
}

fn fetch(world: &World) -> Run {
    world.ctxmgr(&["model", "fetch", "--json"])
}

#[test]
fn only_missing_and_damaged_files_are_fetched() {
    let hub = Hub::start(whole);
    let world = world(&hub);
    assert_mentions(&world.ctxmgr(&["model", "status"]).ok(), &["Missing", "ctxmgr model fetch"]);
    assert_eq!(fetch(&world).json()["fetched"], json!([WEIGHTS.name, TOKENIZER.name]));
    assert!(fs::read(world.path("model").join(WEIGHTS.name)).unwrap() == real(&WEIGHTS));

    world.file("model/tokenizer.json", vec![b' '; TOKENIZER.bytes as usize]);
    let status = world.ctxmgr(&["model", "status", "--json"]).json();
    assert_eq!(
        (&status["ready"], &status["files"][1]["state"]),
        (&json!(false), &json!("damaged"))
    );
    hub.take_requests();
    assert_eq!(fetch(&world).json()["fetched"], json!([TOKENIZER.name]));
    assert!(hub.take_requests().iter().all(|request| request.contains(TOKENIZER.name)));
}

#[test]
fn a_bad_download_is_explained_and_leaves_nothing() {
    let faults: [(Respond, &str); 5] = [
        (|content| whole(vec![0; content.len()]), "checksum"),
        (|content| whole([content, vec![0; 100]].concat()), "larger"),
        (|content| response("200 OK", content.len(), &content[..100]), "broke off"),
        (|_| whole(b"<html>Sign in".to_vec()), "has 13 of"),
        (|_| response("503 Busy", 0, b""), "503"),
    ];
    for (respond, cause) in faults {
        let world = world(&Hub::start(respond));
        assert_mentions(&fetch(&world).exits(1).stderr, &[cause, WEIGHTS.name, "--from"]);
        assert_eq!(fs::read_dir(world.path("model")).into_iter().flatten().count(), 0);
    }
}

#[test]
fn the_environment_chooses_the_route() {
    let (hub, proxy) = (Hub::start(whole), Hub::start(|_| response("403 Forbidden", 0, b"")));
    let world = world(&hub).with_env("HTTP_PROXY", &proxy.url);
    assert_mentions(&fetch(&world).exits(1).stderr, &["403"]);
    assert!(hub.take_requests().is_empty() && !proxy.take_requests().is_empty());

    assert_mentions(&fetch(&world).env("HF_ENDPOINT", "hub").exits(1).stderr, &["HF_ENDPOINT is"]);
    let refused = fetch(&world).env("SSL_CERT_FILE", world.file("empty.pem", "")).exits(1);
    assert_mentions(&refused.stderr, &["empty.pem", "no certificate"]);

    assert_eq!(fetch(&world).env("NO_PROXY", "127.0.0.1").json()["ready"], true);
    assert!(proxy.take_requests().is_empty());
}

#[test]
fn a_folder_stands_in_for_the_hub_and_is_checked_too() {
    let hub = Hub::start(whole);
    let world = world(&hub);
    let from = || fetch(&world).arg("--from").arg(world.path("copy"));
    world.file(&format!("copy/{}", WEIGHTS.name), real(&WEIGHTS));
    assert_mentions(&from().exits(1).stderr, &["there is no tokenizer.json"]);
    world.file("copy/tokenizer.json", vec![b' '; TOKENIZER.bytes as usize]);
    assert_mentions(&from().exits(1).stderr, &["checksum"]);
    world.file("copy/tokenizer.json", real(&TOKENIZER));
    assert_eq!(from().json()["fetched"], json!([TOKENIZER.name]));
    assert!(hub.take_requests().is_empty());
}

#[test]
fn setup_fetches_unless_told_not_to_and_survives_a_failure() {
    let (hub, broken) = (Hub::start(whole), Hub::start(|_| response("503 Busy", 0, b"")));
    let world = world(&hub).with_env("PATH", "/nonexistent");
    let setup = || world.ctxmgr(&["setup", "--yes", "--no-service"]);
    assert_eq!(setup().args(["--json", "--no-model"]).json()["model"]["outcome"], "skipped");
    assert!(hub.take_requests().is_empty());
    assert_mentions(&setup().env("HF_ENDPOINT", &broken.url).ok(), &["503", "ctxmgr model fetch"]);
    for outcome in ["fetched", "ready"] {
        assert_eq!(setup().arg("--json").json()["model"]["outcome"], outcome);
    }
}

#[test]
fn a_socks_proxy_is_not_bypassed() {
    let (hub, proxy) = (Hub::start(whole), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("socks5://{}", proxy.local_addr().unwrap());
    let (sender, versions) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for stream in proxy.incoming().flatten() {
            sender.send(BufReader::new(&stream).fill_buf().unwrap()[0]).unwrap();
        }
    });
    world(&hub).ctxmgr(&["model", "fetch"]).env("all_proxy", address).exits(1);
    assert_eq!((versions.try_recv(), hub.take_requests()), (Ok(5), Vec::new()));
}
