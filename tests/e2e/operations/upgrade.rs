//! Replacing the programs under a running daemon.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::json;

use super::{copy_programs, installed, path_in, stocked, titles, write_script};
use crate::support::stored::assert_mentions;
use crate::support::{McpClient, World, wait_until};

#[test]
fn the_new_daemon_takes_over_with_nothing_lost_and_a_running_proxy_carries_on() {
    let world = World::new();
    let (shop, folder) = (world.repository("shop"), copy_programs(&world, "bin"));
    let next = copy_programs(&world, "next");
    let pid = installed(&world, &folder, &["start", "--json"]).json()["pid"].clone();
    let mut proxy = McpClient::connect(installed(&world, &folder, &["mcp"]).dir(&shop));
    let mut save = |title: &str| {
        proxy.call("contextmanager_save_card", json!({"title": title, "content": title}));
    };
    save("Before");
    let log = || fs::read_to_string(world.home().log()).unwrap();

    // A program that does not run is not handed over to.
    fs::remove_file(folder.join("ctxmgrd")).unwrap();
    write_script(&world, &folder.join("ctxmgrd"), "exit 1");
    wait_until("the refusal", || log().contains("does not run"));
    assert_eq!(world.status()["pid"], pid);

    // As cargo and dpkg do it.
    for program in ["ctxmgr", "ctxmgr-hook", "ctxmgrd"] {
        fs::rename(next.join(program), folder.join(program)).unwrap();
    }
    let (agent, mut sent) = (world.agent("s", &shop).hurried(), 0);
    wait_until("the new daemon", || {
        sent += 1;
        agent.prompt(&format!("Prompt {sent}"));
        log().matches("listening").count() == 2
    });
    save("After");
    assert_eq!(world.events().len(), sent);
    assert_eq!(titles(&world), ["After", "Before"]);
    assert_eq!(world.status()["pid"], pid);
}

/// What the first version's programs send. These requests are never edited.
#[test]
fn the_first_clients_requests_are_still_understood() {
    let (world, shop) = stocked();
    let socket = path_in(&world.status(), "socket");
    let post = |route: &str, body: serde_json::Value| {
        let (mut stream, body) = (UnixStream::connect(&socket).unwrap(), body.to_string());
        let head = format!("POST /v1/{route} HTTP/1.1\r\nHost: localhost\r\nConnection: close");
        write!(stream, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
        answer
    };
    let start = json!({
        "id": "e1", "at": ctxmgr_core::time::now(), "origin": "claude-code-plugin",
        "hookSource": "0", "sessionId": "s", "cwd": shop, "type": "session-start", "source": "startup",
    });
    assert_mentions(&post("events", start), &["\"context\":", "integer cents", "\"items\":["]);
    let call = |id, args| json!({"id": id, "at": 1, "caller": {"cwd": shop}, "args": args});
    post("save-card", call("c1", json!({"title": "Tax", "content": "Rounded last."})));
    let found = post("search", call("c2", json!({"query": "rounded"})));
    assert_mentions(&found, &["\"results\":[", "\"title\":\"Tax\"", "\"projectName\":\"shop\""]);
}
