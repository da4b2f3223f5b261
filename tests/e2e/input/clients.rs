//! Slow, silent and greedy clients, on the socket and on the port.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use ctxmgr_core::limits::REQUEST_BYTES;
use ctxmgr_core::platform;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use super::cap;
use crate::support::port::Port;
use crate::support::{CTXMGRD, PATIENCE, World, wait_until};

#[derive(Clone, Copy, Debug)]
enum Door {
    Socket,
    Port,
}
const DOORS: [Door; 2] = [Door::Socket, Door::Port];

/// A daemon with the 256 descriptors that macOS gives it: 128 for the socket, 32 for the port.
struct Cramped {
    world: World,
    port: Port,
    authorization: String,
}

impl Cramped {
    fn new() -> Self {
        let most = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).unwrap();
        let world = World::new();
        let mut command = world.command("prlimit");
        command.args(["--nofile=256", CTXMGRD]);
        cap(world.start_daemon_by(command), Resource::Data, 512 << 20);
        let token = fs::read_to_string(world.home().token()).unwrap();
        Self {
            port: Port::of(&world),
            authorization: format!("Authorization: Bearer {token}"),
            world,
        }
    }

    /// Either kind of socket is read and written alike.
    fn open(&self, door: Door, sent: &str) -> UnixStream {
        let mut stream = match door {
            Door::Socket => UnixStream::connect(platform::socket_address(&self.world.home())),
            Door::Port => TcpStream::connect(&self.port.0).map(OwnedFd::from).map(UnixStream::from),
        }
        .unwrap_or_else(|error| panic!("{error}: {}", self.world.daemon_stderr()));
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        let _ = stream.write_all(sent.as_bytes());
        stream
    }

    fn head(&self, operation: &str, framing: &str) -> String {
        let Self { authorization, .. } = self;
        format!(
            "POST /v1/{operation} HTTP/1.1\r\nHost: localhost\r\n{authorization}\r\n{framing}\r\n\r\n"
        )
    }

    fn request(&self, operation: &str, body: &str) -> String {
        self.head(operation, &format!("Connection: close\r\nContent-Length: {}", body.len())) + body
    }

    #[track_caller]
    fn assert_serves(&self) {
        for door in DOORS {
            let answer = rest_of(self.open(door, &self.request("status", "{}")));
            assert!(answer.starts_with("HTTP/1.1 200"), "{door:?}: {answer}");
        }
        assert_eq!(self.world.status()["lastError"], json!(null));
        assert!(self.world.files_containing("cannot accept").is_empty());
    }

    fn open_sockets(&self) -> usize {
        let all = fs::read_dir(format!("/proc/{}/fd", self.world.daemon_pid().unwrap())).unwrap();
        let targets = all.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
        targets.filter(|target| target.to_string_lossy().starts_with("socket:")).count()
    }
}

/// What the daemon says until it closes the connection.
#[track_caller]
fn rest_of(mut stream: UnixStream) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[test]
fn hundreds_of_stalled_clients_shut_nobody_out() {
    let daemon = Cramped::new();
    let openings = [
        String::new(),
        "POST /v1/search HTTP/1.1\r\nHost: loc".to_owned(),
        daemon.head("search", "Content-Length: 100") + "{",
        daemon.head("search", "Transfer-Encoding: chunked") + "5\r\n{",
        "GET /status HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(3),
    ];
    for (number, opening) in openings.iter().enumerate() {
        let _crowd: Vec<_> = (0..600).map(|nth| daemon.open(DOORS[nth % 2], opening)).collect();
        daemon.assert_serves();
        daemon.world.agent("s", &daemon.world.user_home()).prompt(&format!("Prompt {number}"));
        assert_eq!(fs::read(daemon.world.home().queue()).unwrap(), b"");
    }
    assert_eq!(daemon.world.events().len(), openings.len());
}

#[test]
fn a_crowd_without_the_token_does_not_displace_a_request_with_it() {
    let daemon = Cramped::new();
    let head =
        daemon.head("status", "Expect: 100-continue\r\nConnection: close\r\nContent-Length: 2");
    let mut slow = daemon.open(Door::Port, &head);
    slow.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    let _crowd: Vec<_> = (0..100).map(|_| daemon.open(Door::Port, "")).collect();
    assert_eq!(daemon.port.ask("GET /healthz", &[]).0, 200);
    slow.write_all(b"{}").unwrap();
    assert!(rest_of(slow).starts_with("HTTP/1.1 200"));
}

#[test]
fn silence_dribbling_and_an_unread_answer_all_end() {
    let daemon = Cramped::new();
    let idle = daemon.open_sockets();
    let card = |n| json!({"kind": "card", "project": "shop", "title": n, "content": "\u{1}".repeat(1 << 20)});
    daemon.world.import_records(["a", "b"].map(card));
    let ended = AtomicBool::new(false);
    thread::scope(|scope| {
        let mut quiet = Vec::new();
        for door in DOORS {
            quiet.push((daemon.open(door, ""), ""));
            quiet.push((
                daemon.open(door, &daemon.head("search", "Content-Length: 9")),
                "HTTP/1.1 408",
            ));
            quiet.push((
                daemon.open(door, &daemon.request("export", r#"{"args":{}}"#)),
                "HTTP/1.1 200",
            ));
            for opening in
                ["GET /healthz HTTP/1.1\r\nX: ", &daemon.head("search", "Content-Length: 99999")]
            {
                let (mut stream, ended) = (daemon.open(door, opening), &ended);
                scope.spawn(move || {
                    for _ in 0..PATIENCE.as_secs() * 11 {
                        if ended.load(Ordering::Relaxed) || stream.write_all(b"x").is_err() {
                            break;
                        }
                        thread::sleep(Duration::from_millis(100));
                    }
                });
            }
        }
        daemon.assert_serves();
        wait_until("every connection to be closed", || daemon.open_sockets() <= idle);
        ended.store(true, Ordering::Relaxed);
        for (stream, start) in quiet {
            let said = rest_of(stream);
            assert!(said.starts_with(start), "{}", &said[..said.len().min(300)]);
        }
    });
    daemon.assert_serves();
}

/// Together they are several times the memory that the daemon may use.
#[test]
fn many_largest_bodies_take_turns() {
    let daemon = Cramped::new();
    let head =
        daemon.head("search", &format!("Connection: close\r\nContent-Length: {REQUEST_BYTES}"));
    let unfinished = vec![b' '; REQUEST_BYTES - 1];
    thread::scope(|scope| {
        for nth in 0..60 {
            let (mut stream, unfinished) =
                (daemon.open(DOORS[usize::from(nth < 20)], &head), &unfinished);
            scope.spawn(move || {
                let _ = stream.write_all(unfinished);
                rest_of(stream)
            });
        }
        daemon.assert_serves();
    });
    let whole = format!(r#"{{"args":{{"query":"x"}}}}{}"#, " ".repeat(1 << 20));
    for door in DOORS {
        assert!(
            rest_of(daemon.open(door, &daemon.request("search", &whole)))
                .starts_with("HTTP/1.1 200")
        );
    }
}

#[test]
fn unread_answers_do_not_pile_up() {
    let daemon = Cramped::new();
    let content = "\u{1}".repeat(1 << 20);
    daemon.world.import_records([
        json!({"kind": "card", "project": "shop", "title": "Big", "content": content}),
    ]);
    let (idle, request) = (daemon.open_sockets(), daemon.request("export", r#"{"args":{}}"#));
    // Each answer has 6 MiB, so eleven of them pass the 64 MiB that may wait.
    let ask = |_| {
        let mut stream = daemon.open(Door::Socket, &request);
        stream.read_exact(&mut [0]).unwrap();
        stream
    };
    let _deaf: Vec<_> = (0..20).map(ask).collect();
    daemon.assert_serves();
    assert!(daemon.open_sockets() <= idle + 13);
}

#[test]
fn an_oversized_head_or_body_is_refused_whether_or_not_it_is_announced() {
    let daemon = Cramped::new();
    let over = REQUEST_BYTES + 1;
    let chunked = daemon.head("search", "Transfer-Encoding: chunked");
    for (sent, status) in [
        (daemon.head("search", &format!("Content-Length: {over}")), "413"),
        (format!("{chunked}{over:x}\r\n{}", " ".repeat(over)), "413"),
        (daemon.head("search", &format!("X: {}", "x".repeat(256 << 10))), "431"),
    ] {
        for door in DOORS {
            let answer = rest_of(daemon.open(door, &sent));
            assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{door:?}: {answer}");
        }
    }
    daemon.assert_serves();
}
