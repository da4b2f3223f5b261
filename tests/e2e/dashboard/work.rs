//! The Overview, Sessions and Agents pages, and the menus of all pages, in a real Chromium.

use ctxmgr_core::time::{self, DAY};
use serde_json::json;

use super::browser::play;
use super::stocked;
use crate::support::World;

#[test]
fn the_first_page_says_what_happened_and_what_needs_the_user() {
    let world = World::new().with_clock().with_env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000");
    world.start_daemon();
    let shop = world.repository("shop");
    let earlier = world.agent("earlier", &shop);
    earlier.prompt("Round each refund down to the cent");
    earlier.edit("refund.rs");
    earlier.reply("Each refund is rounded down now.");
    world.advance_clock(2 * DAY);
    let failing = world.agent("failing", &shop);
    failing.prompt("Make the cart total include tax");
    failing.fail_command("cargo test", "test cart_total ... FAILED");
    world.agent("rule", &shop).prompt("From now on, never run npm install here.");
    world.save_card(&shop, "Refunds", "Refunds expire after 30 days.", json!({"pinned": true}));
    world.save_card(&shop, "Returns", "Refunds expire after 14 days.", json!({}));
    world.wait_until_drained();
    world.advance_clock(2 * DAY);
    play(&(world, shop), "sessions.js", "overview");
}

#[test]
fn a_long_session_is_told_whole() {
    let scene @ (world, shop) = &stocked();
    let began = time::now() - 3 * DAY;
    let event = |number: i64, body| {
        let id = format!("e{number}");
        let head = json!({
            "kind": "event", "id": id, "at": began + number * 1000, "sessionId": "long", "cwd": shop,
            "origin": "claude-code", "project": "shop",
        });
        crate::support::agent::merged(head, body)
    };
    let edit = |number| {
        let input = json!({"file_path": shop.join(format!("part{number}.rs"))});
        event(number, json!({"type": "tool-end", "tool": "Edit", "input": input}))
    };
    let opening = [
        event(0, json!({"type": "prompt", "text": "Split the cart module into parts"})),
        event(1, json!({"type": "error", "message": "The model is overloaded"})),
    ];
    world.import_records(opening.into_iter().chain((2..230).map(edit)));
    play(scene, "sessions.js", "story");
}

#[test]
fn what_a_session_was_given_is_shown_as_it_was() {
    let scene @ (world, shop) = &stocked();
    world.save_card(shop, "Money", "Integer cents.", json!({"pinned": true}));
    let first = world.agent("first", shop);
    first.prompt("Make the cart total include tax");
    first.edit("cart.rs");
    first.end();
    world.agent("heir", shop).start();
    play(scene, "sessions.js", "given");
}

#[test]
fn forgetting_a_session_offers_its_cards_and_says_what_was_kept() {
    let scene @ (world, shop) = &stocked();
    let agent = world.agent("s", shop);
    agent.prompt("Write down how shipping works");
    for title in ["Parcels", "Pallets"] {
        agent.operate(
            "save-card",
            json!({"title": title, "content": format!("{title} go by road.")}),
        );
    }
    play(scene, "sessions.js", "forget");
}

#[test]
fn a_rebound_session_leaves_its_work_behind() {
    let scene @ (world, shop) = &stocked();
    world.save_card(&world.repository("blog"), "Tone", "Plain.", json!({}));
    let agent = world.agent("s", shop);
    agent.prompt("Make the cart total include tax");
    agent.fail_command("cargo test", "test cart_total ... FAILED");
    play(scene, "sessions.js", "rebind");
}

#[test]
fn the_recipient_never_changes_by_itself() {
    play(&stocked(), "menus.js", "recipient");
}

#[test]
fn the_project_menu_is_current_and_names_the_pages_project() {
    let scene @ (world, _) = &stocked();
    world.agent("loose", &world.user_home()).prompt("Plan the sale");
    play(scene, "menus.js", "projects");
}

#[test]
fn a_long_project_name_breaks_no_page() {
    let world = World::unhurried();
    let project = world.repository(&"warehouse_and_logistics_".repeat(5));
    world.save_card(&project, "Money", "Integer cents.", json!({}));
    let agent = world.agent("s", &project);
    agent.prompt("Make the cart total include tax");
    agent.edit("cart.rs");
    agent.fail_command("cargo test", "test cart_total ... FAILED");
    world.agent("loose", &world.user_home()).prompt("Plan the sale");
    play(&(world, project), "menus.js", "long");
}
