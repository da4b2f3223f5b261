//! The tools that people name in VS Code's chat.

use serde_json::{Value, json};

use super::{card, failure};
use crate::support::agent::merged;
use crate::support::stored::{assert_fields, column};
use crate::support::{McpClient, World};

const ORGANIZE: &str = "organizeCards";

fn vscode(world: &World) -> McpClient {
    let server = world.ctxmgr(&["mcp", "--host", "vscode"]);
    McpClient::connect(server.dir(world.repository("shop")))
}

fn folders(client: &mut McpClient) -> Vec<String> {
    let listed = client.call(ORGANIZE, json!({"action": "listFolders"}));
    let line = |folder: &Value| format!("{} {}", folder["path"].as_str().unwrap(), folder["cards"]);
    listed["folders"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn they_are_listed_for_vs_code_alone_within_the_size_limit() {
    let world = World::new();
    let tools = vscode(&world).tools();
    let usual = column(&world.mcp(&world.user_home()).tools(), "name");
    let mut added = column(&tools, "name");
    added.retain(|name| name == "ctx" || !usual.contains(name));
    assert_eq!(added, ["ctx", "saveCard", "getCard", "editCard", ORGANIZE]);
    let bytes = json!({"tools": tools}).to_string().len();
    assert!(bytes < 12_000, "the list has {bytes} bytes");
}

#[test]
fn a_card_is_saved_read_edited_and_moved() {
    let world = World::running();
    let mut client = vscode(&world);
    let folder =
        json!({"action": "createFolder", "folderName": "Payments", "parentFolderName": "Backend"});
    client.call("saveCard", folder);
    assert_eq!(folders(&mut client), ["Backend 0", "Backend/Payments 0"]);

    let strict =
        |name| merged(card("Tax"), json!({"folderName": name, "createFolderIfMissing": false}));
    assert_eq!(failure(client.try_call("saveCard", strict("Billing")))["kind"], "not-found");
    let id = client.call("saveCard", strict("payments"))["cardId"].take();
    client
        .call("editCard", json!({"id": id, "title": "", "content": "Tax is 20%.", "tags": "vat"}));
    let expected = json!({"title": "Tax", "content": "Tax is 20%.", "tags": ["vat"], "folder": "Backend/Payments"});
    assert_fields(&client.call("getCard", json!({"id": id}))["card"], expected);

    client.call(
        ORGANIZE,
        json!({"action": "moveCard", "cardId": id, "targetFolderName": "Web/Payments"}),
    );
    assert_eq!(
        folders(&mut client),
        ["Backend 0", "Backend/Payments 0", "Web 0", "Web/Payments 1"]
    );
    assert_eq!(failure(client.try_call("saveCard", strict("payments")))["kind"], "invalid-input");
    client.call(ORGANIZE, json!({"action": "moveCard", "cardId": id}));
    assert_eq!(client.call(ORGANIZE, json!({}))["unfiled"], 1);
    for bad in [json!({"action": "moveCard"}), json!({"action": "createFolder", "folderName": "/"})]
    {
        assert_eq!(failure(client.try_call(ORGANIZE, bad))["kind"], "invalid-input");
    }
}

#[test]
fn loose_cards_go_to_the_folder_that_they_name_or_to_their_category() {
    let world = World::running();
    let mut client = vscode(&world);
    client.call("saveCard", merged(card("Filed"), json!({"folderName": "Backend/Tax"})));
    client.call("saveCard", card("Tax rates"));
    client.call("saveCard", merged(card("Queues"), json!({"tags": ["backend"]})));
    client.call("saveCard", merged(card("Syntax"), json!({"category": "pattern"})));
    let moved = client.call(ORGANIZE, json!({"action": "autoOrganize"}))["moved"].take();
    assert_eq!(column(moved.as_array().unwrap(), "folder"), ["Backend/Tax", "Backend", "pattern"]);
    assert_eq!(client.call(ORGANIZE, json!({"action": "autoOrganize"}))["moved"], json!([]));
}

#[test]
fn an_empty_folder_can_be_forgotten() {
    let world = World::running();
    let mut client = vscode(&world);
    client.call(ORGANIZE, json!({"action": "createFolder", "folderName": "Heron"}));
    world.ctxmgr(&["forget", "--matching", "heron", "--project", "*"]).ok();
    assert!(folders(&mut client).is_empty() && world.files_containing("heron").is_empty());
}
