//! The turn that was recorded in OpenCode, Pi and Qwen Code, and what each must make of it.
//!
//! The payloads of OpenCode and Pi are what our plugins forward for the recorded events.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::World;
use crate::support::fixtures::{fixture, recording};
use crate::support::stored::{assert_fields, assert_mentions, column};

/// Sends payloads from a folder of recordings, and returns the replies. A name starts with its event.
pub fn replay(world: &World, shop: &Path, host: &str, folder: &str, names: &[&str]) -> Vec<Value> {
    let send = |name: &&str| {
        let event = name.split('.').next().unwrap().replace('-', "");
        world.patient_hook(host, &event).stdin(recording(folder, name, shop).to_string()).json()
    };
    names.iter().map(send).collect()
}

/// A recorded transcript, as if its session had run in `shop`.
pub fn history(name: &str, shop: &Path) -> String {
    fixture(&format!("history/{name}.jsonl")).replace("/home/dev/shop", shop.to_str().unwrap())
}

/// Checks what the hooks and an import must both have stored.
#[track_caller]
pub fn assert_turn_is_stored(world: &World, shop: &Path, host: &str) {
    let (events, origin) = (world.events(), format!("{host}-plugin"));
    assert_eq!(column(&world.records("session"), "origin"), [origin]);
    let call = |id: &dyn Fn(&Value) -> bool| {
        let found = events.iter().find(|it| it["type"] == "tool-end" && id(it));
        found.unwrap_or_else(|| panic!("{events:#?}"))
    };
    let failure = call(&|it| it["exitCode"] == 3);
    assert_eq!(failure["failed"], true);
    assert_mentions(failure["output"].as_str().unwrap(), &["error: test cart_total failed"]);
    assert_fields(
        call(&|it| it["input"].to_string().contains("missing.txt")),
        json!({"failed": true, "exitCode": null}),
    );
    let types = column(&world.timeline(shop, json!({})), "type");
    // The transcripts go on with calls that the recording's own plugin refused.
    assert_eq!(types[..4], ["bash_success", "bash_failure", "file_write", "file_edit"]);
    let reply = "The cart total now includes tax.";
    let turn = json!({"title": "Fix the cart total.", "content": reply, "files": ["cart.txt"]});
    assert_fields(&world.observations()[0], turn);
}
