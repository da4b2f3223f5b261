//! What the dashboard shows of another machine's work.

use super::{machines, sync_all};
use crate::dashboard::Visitor;
use crate::support::stored::{assert_mentions, assert_omits};

#[test]
fn a_session_and_a_conflict_from_another_machine_read_well() {
    let (_remote, [desktop, laptop]) = machines();
    let id = desktop.save("Money", "Integer cents.");
    let agent = desktop.agent("worker", &desktop.shop);
    agent.prompt("Make the cart total include tax");
    agent.edit("src/cart.rs");
    agent.fail_command("cargo test", "test cart_total ... FAILED");
    sync_all([&desktop, &laptop]);
    laptop.go_offline();
    desktop.edit(&id, "Decimal euros.");
    laptop.edit(&id, "Whole francs.");
    laptop.go_online();
    sync_all([&desktop, &laptop]);

    let visitor = Visitor::of(&laptop);
    let overview = visitor.get("/").body;
    let told = ["Make the cart total include tax", "cart_total"];
    assert_mentions(&overview, &told);
    assert_mentions(&overview, &["Edited on two machines", "Sync with", "2 machines, 1 conflict"]);
    // No host has run on this machine.
    assert_omits(&overview, &[">Capturing</span>"]);
    assert_mentions(&visitor.get("/sessions").body, &[told[0], "On another machine"]);
    let page = visitor.get("/sessions/session?id=worker").body;
    assert_mentions(&page, &[told[0], told[1], "src/cart.rs", "ran on another machine"]);
    assert_omits(&page, &["0 events", "<code></code>", "told nothing", "Rebind</button>"]);
    assert_omits(&Visitor::of(&desktop).get("/sessions").body, &["On another machine"]);
}
