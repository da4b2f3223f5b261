//! The official TypeScript clients, which check every message against the protocol's schemas.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::stored::assert_fields;
use crate::support::{CTXMGR, Run, World};

/// What the client saw of a server that starts in the home folder, as an editor's may.
fn drive(package: &str, version: &str, client: &str) -> Value {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mcp-sdk");
    assert!(folder.join("node_modules").exists(), "the MCP SDK is missing; tests/run fetches it");
    let world = World::running();
    let shop = world.repository("the shop");
    let start = if client == "Visual Studio Code" { world.user_home() } else { shop.clone() };
    let run = Run::new(world.command("node")).arg(folder.join("drive.js")).dir(start);
    let run = run.args([package, version, client]).arg(shop);
    let seen = run.args([CTXMGR, "mcp", "--host", "copilot-cli"]).json();
    let expected = json!({
        "version": version,
        "found": ["Payment retries"],
        "project": "the shop",
        "refusal": "invalid-input",
        "unknownToolCode": -32602,
        "updated": "copilot://decisions",
        "decisions": ["Use SQLite"],
        "errors": [],
    });
    assert_fields(&seen, expected);
    assert_eq!(seen["resources"].as_array().unwrap().len(), 4);
    seen
}

#[test]
fn both_generations_work_at_every_version_that_has_a_handshake() {
    for package in ["sdk", "client"] {
        for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
            assert_eq!(drive(package, version, "codex-mcp-client")["origin"], "codex-plugin");
        }
    }
}

#[test]
fn the_newest_version_works_without_a_handshake() {
    assert_eq!(drive("client", "2026-07-28", "claude-code")["origin"], "claude-code-plugin");
}

#[test]
fn vs_code_is_known_by_its_name_in_copilot_clis_plugin_and_asked_for_its_folder() {
    let seen = drive("sdk", "2025-11-25", "Visual Studio Code");
    assert_eq!(seen["origin"], "vscode-extension");
    assert!(seen["tools"].as_array().unwrap().contains(&json!("saveCard")));
}
