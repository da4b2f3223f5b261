//! A person stops in the middle of a task on one machine, and resumes on another.

use serde_json::json;

use super::{Machine, machines, sync_all};
use crate::support::agent::Agent;
use crate::support::stored::{assert_mentions, assert_omits};

const GOAL: &str = "Make the cart total include tax";

fn working(machine: &Machine) -> Agent<'_> {
    let agent = machine.agent("worker", &machine.shop);
    agent.start();
    agent.prompt(GOAL);
    let todos = json!({"todos": [{"content": "Update the invoice", "status": "pending"}]});
    agent.use_tool("TodoWrite", todos, json!({}));
    agent.edit("src/cart.rs");
    agent.run_command("ls zebra-folder", "a");
    agent.fail_command("cargo test", "test cart_total ... FAILED");
    agent
}

#[test]
fn unfinished_work_is_offered_and_resumed_without_its_events() {
    let (remote, [desktop, laptop]) = machines();
    working(&desktop);
    sync_all([&desktop, &laptop]);
    assert_omits(&remote.plaintext(), &["zebra-folder", desktop.shop.to_str().unwrap()]);
    assert!(laptop.events().is_empty());

    let agent = laptop.agent("heir", &laptop.shop);
    assert_mentions(&agent.start(), &["on another machine", GOAL, "Next: Update the invoice"]);
    agent.prompt("continue");
    let resumed = agent.operate("resume", json!({})).to_string();
    assert_mentions(&resumed, &[GOAL, "src/cart.rs", "cart_total", "committed and pushed"]);
    assert_mentions(&laptop.run(&["recap"]).ok(), &[GOAL, "unfinished"]);
    assert_mentions(&laptop.run(&["session", "show", "worker"]).ok(), &[GOAL]);
    assert_omits(&laptop.run(&["agents"]).ok(), &["worker"]);

    agent.edit("src/invoice.rs");
    agent.reply("The invoice has the tax too.");
    agent.end();
    sync_all([&laptop, &desktop]);
    let told = desktop.agent("next", &desktop.shop).start();
    assert_omits(&told, &["Unfinished work"]);
    assert_mentions(&told, &["invoice.rs"]);
}

#[test]
fn work_that_is_marked_done_on_one_machine_is_offered_on_none() {
    let (_remote, [desktop, laptop]) = machines();
    let worker = working(&desktop);
    sync_all([&desktop, &laptop]);
    laptop.operate(&laptop.shop, "mark-done", json!({"sessionId": "worker"}));
    sync_all([&laptop, &desktop]);
    for machine in [&desktop, &laptop] {
        assert_omits(&machine.agent("second", &machine.shop).start(), &["Unfinished work"]);
    }
    worker.prompt("Also round the tax per line");
    sync_all([&desktop, &laptop]);
    assert_mentions(&laptop.agent("third", &laptop.shop).start(), &["Unfinished work"]);
}

#[test]
fn a_session_that_is_forgotten_on_either_machine_goes_from_both() {
    for is_forgotten_where_it_ran in [true, false] {
        let (remote, [desktop, laptop]) = machines();
        working(&desktop).end();
        sync_all([&desktop, &laptop]);
        let first = if is_forgotten_where_it_ran { &desktop } else { &laptop };
        first.forget(&["--session", "worker"]);
        sync_all([first, &desktop, &laptop]);
        assert_omits(&remote.plaintext(), &[GOAL]);
        for machine in [&desktop, &laptop] {
            assert!(machine.records("session").is_empty());
            assert!(machine.files_containing(GOAL).is_empty());
        }
    }
}

#[test]
fn a_phrase_goes_from_a_hand_over_and_the_rest_of_it_stays() {
    let (remote, [desktop, laptop]) = machines();
    working(&desktop).prompt("The staging password is kept under marmalade");
    sync_all([&desktop, &laptop]);
    assert_mentions(&laptop.run(&["resume"]).ok(), &["marmalade"]);
    desktop.forget(&["--matching", "marmalade"]);
    desktop.agent("worker", &desktop.shop).edit("src/tax.rs");
    sync_all([&desktop, &laptop]);
    assert_omits(&remote.plaintext(), &["marmalade"]);
    assert!(laptop.files_containing("marmalade").is_empty());
    assert_mentions(&laptop.run(&["resume"]).ok(), &[GOAL]);
}

#[test]
fn a_dismissal_and_its_undoing_travel() {
    let (_remote, [desktop, laptop]) = machines();
    working(&desktop);
    sync_all([&desktop, &laptop]);
    desktop.run(&["session", "dismiss", "worker"]).ok();
    sync_all([&desktop, &laptop]);
    assert_omits(&laptop.agent("second", &laptop.shop).start(), &["Unfinished work"]);
    desktop.run(&["session", "bind", "worker", "shop"]).ok();
    sync_all([&desktop, &laptop]);
    assert_mentions(&laptop.agent("third", &laptop.shop).start(), &["Unfinished work"]);
}
