//! Finding the session and project on hosts that do not put them in the environment.

use std::path::Path;

use serde_json::{Value, json};

use super::{SAVE_CARD, card};
use crate::support::player::Host;
use crate::support::stored::assert_fields;
use crate::support::{McpClient, World};

fn server(world: &World, host: &str, folder: &Path) -> McpClient {
    McpClient::connect(world.ctxmgr(&["mcp", "--host", host]).dir(folder))
}

fn saved(world: &World, title: &str) -> Value {
    world.records("card").into_iter().find(|card| card["title"] == title).unwrap()
}

#[test]
fn on_codex_each_request_names_its_session_and_workspace() {
    let world = World::running();
    let shop = world.repository("shop");
    world.file("plugin/.codex-plugin/plugin.json", "{}");
    world.file("plugin/.mcp.json", "{}");
    let mut client = server(&world, "codex", &world.path("plugin"));
    let turn = json!({"workspaces": {shop.to_str().unwrap(): {}}});
    // No hook has run, as before the user trusts them.
    for session in ["first", "second"] {
        let meta = json!({"sessionId": session, "callId": "call_1", "x-codex-turn-metadata": turn});
        let call = json!({"name": SAVE_CARD, "arguments": card(session), "_meta": meta});
        client.request("tools/call", call);
        let expected = json!({"project": "shop", "sessionId": session, "origin": "codex-plugin"});
        assert_fields(&saved(&world, session), expected);
    }
    assert_eq!(client.try_call(SAVE_CARD, card("Nowhere"))["isError"], true);
}

#[test]
fn a_call_belongs_to_the_session_that_announced_it_in_that_folder() {
    for (host, prefix) in [
        (Host::Gemini, "mcp_contextmanager_"),
        (Host::VsCode, "mcp_contextmanage_"),
        (Host::Cursor, "MCP:"),
    ] {
        let world = World::running();
        let (shop, blog) = (world.repository("shop"), world.repository("blog"));
        let announce = |session, folder, title: &str| {
            let content = &card(title)["content"];
            let input = json!({"wait_for_previous": true, "content": content, "title": title});
            world.player(host, session, folder).announce(&format!("{prefix}{SAVE_CARD}"), &input);
        };
        announce("billing", &shop, "Tax");
        announce("icons", &shop, "Logo");
        announce("elsewhere", &blog, "Tax");
        let mut client = server(&world, host.name(), &shop);
        for (title, session) in [("Tax", "billing"), ("Logo", "icons"), ("Rewritten", "icons")] {
            client.call(SAVE_CARD, card(title));
            let expected =
                json!({"project": "shop", "sessionId": session, "origin": host.origin()});
            assert_fields(&saved(&world, title), expected);
        }
    }
}

#[test]
fn an_unannounced_call_belongs_to_the_only_session_at_work() {
    let world = World::running();
    let shop = world.repository("shop");
    let [billing, icons] = ["billing", "icons"].map(|id| world.player(Host::Cursor, id, &shop));
    billing.prompt("Add tax.");
    icons.prompt("Draw a logo.");
    server(&world, "cursor", &shop).call(SAVE_CARD, card("Either"));
    assert_eq!(saved(&world, "Either")["sessionId"], Value::Null);

    icons.reply("Drawn.");
    server(&world, "cursor", &world.user_home()).call(SAVE_CARD, card("Tax"));
    assert_fields(&saved(&world, "Tax"), json!({"project": "shop", "sessionId": "billing"}));
}
