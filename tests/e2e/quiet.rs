//! What a prompt is not told, and the form of what it is.

use std::path::PathBuf;

use serde_json::json;

use crate::meaning::world_with;
use crate::support::stored::{assert_mentions, assert_omits, column};
use crate::support::{World, model};

const QUESTION: &str = "How does the webhook dispatcher retry failed deliveries?";
const ANSWER: &str = "The webhook dispatcher retries failed deliveries six times, doubling a \
    ten-second pause.";

fn shop_after(turns: &[(&str, &str)]) -> (World, PathBuf) {
    let world = World::running();
    let shop = world.repository("shop");
    for (id, (prompt, reply)) in turns.iter().enumerate() {
        let agent = world.agent(&format!("earlier-{id}"), &shop);
        agent.turn(prompt, reply);
        agent.end();
    }
    (world, shop)
}

#[test]
fn a_chore_gets_only_the_users_rule_about_it() {
    let advice = "To commit and push here, push with `--force-with-lease` after the amend.";
    let world = world_with(&model::folder());
    let shop = world.repository("shop");
    world.agent("earlier", &shop).turn("commit and push", advice);
    world.save_card(&shop, "Push notifications", "Push them in batches of 500.", json!({}));
    world.save_card(&shop, "Two-phase commit in the ledger", "Prepare, then commit.", json!({}));
    assert_eq!(world.agent("a", &shop).prompt("commit and push"), "");
    assert!(!world.titles_found(&shop, "force-with-lease").is_empty());

    world.save_card(&shop, "Commit messages", "Start with the ticket number.", json!({}));
    world.wait_until_drained();
    let told = world.agent("b", &shop).prompt("commit and push");
    assert_mentions(&told, &["ticket number"]);
    assert_omits(&told, &["force-with-lease", "ledger"]);
}

#[test]
fn a_follow_up_gets_no_earlier_reply() {
    let (world, shop) = shop_after(&[(QUESTION, ANSWER)]);
    let agent = world.agent("a", &shop);
    agent.turn("Rename the billing module", "Renamed.");
    assert_eq!(agent.prompt("and does it retry failed webhook deliveries?"), "");
    assert_mentions(&agent.prompt(QUESTION), &[ANSWER]);
}

#[test]
fn a_detailed_request_or_one_within_a_task_gets_no_reply_about_other_work() {
    let asked = "the webhook dispatcher drops deliveries";
    let reply = "The webhook dispatcher drops deliveries because its queue is capped at 100.";
    let (world, shop) = shop_after(&[(asked, reply)]);
    let agent = world.agent("a", &shop);
    agent.turn(
        "Sign all outgoing deliveries with a rotating key per tenant",
        "The webhook dispatcher signs them.",
    );
    assert_eq!(agent.prompt(asked), "");
    assert_mentions(&world.agent("b", &shop).prompt(asked), &["capped"]);
    let detailed = format!(
        "{asked} because its queue is capped by the signer, which times out on rotated tenant keys, \
         so cache keys for a minute, log each miss and alert the operator on duty"
    );
    assert_eq!(world.agent("c", &shop).prompt(&detailed), "");
}

#[test]
fn a_reply_that_much_work_has_followed_must_be_closer() {
    let related = "Add a dashboard chart and an alert for failed webhook deliveries";
    let world = world_with(&model::folder());
    let shop = world.repository("shop");
    world.agent("earlier", &shop).turn(QUESTION, ANSWER);
    world.wait_until_drained();
    let told = |prompt| world.ctxmgr(&["context", prompt]).dir(&shop).ok();
    assert_mentions(&told(related), &[ANSWER]);

    let turn = |n| json!({"kind": "observation", "project": "shop", "title": format!("Icon {n}"), "content": "It is blue."});
    world.import_records((0..450).map(turn));
    world.wait_until_drained();
    assert_omits(&told(related), &[ANSWER]);
    assert_mentions(&told(QUESTION), &[ANSWER]);
}

#[test]
fn a_report_of_the_moment_is_found_but_not_told() {
    let asked = "Bring the webhook dispatcher up to date with trunk";
    let reply = "Rebase complete. All webhook dispatcher tests pass. Want me to push the webhook dispatcher?";
    let (world, shop) = shop_after(&[(asked, reply)]);
    assert_eq!(world.titles_found(&shop, "rebase complete")[0], asked);
    assert_eq!(world.agent("a", &shop).prompt(asked), "");
}

#[test]
fn only_what_lasts_is_told_however_short() {
    for (asked, reply, is_told) in [
        ("which Java version do we target?", "We target Java version 21.", true),
        (
            "is the staging database up?",
            "It is down right now. The staging database is full.",
            false,
        ),
        (
            "which queue suits the webhooks?",
            "I recommend Kafka. The webhooks queue by tenant.",
            false,
        ),
        ("Führe die Tests im Billing-Modul aus", "Die Tests im Billing-Modul sind grün.", false),
    ] {
        let (world, shop) = shop_after(&[(asked, reply)]);
        assert_eq!(!world.agent("a", &shop).prompt(asked).is_empty(), is_told, "{asked}");
    }
}

#[test]
fn a_reply_comes_with_the_prompt_that_outdated_it() {
    let (world, shop) = shop_after(&[]);
    let earlier = world.agent("earlier", &shop);
    earlier.turn(QUESTION, ANSWER);
    earlier.prompt("make that a dozen attempts");
    earlier.edit("src/webhooks.rs");
    earlier.reply("Changed.");
    assert_mentions(&world.agent("a", &shop).prompt(QUESTION), &[ANSWER, "outdated", "a dozen"]);
}

#[test]
fn an_excerpt_is_the_answer_in_whole_sentences_and_copies_take_one_place() {
    let filler = "Invoices are numbered per legal entity and never reused. ".repeat(15);
    let reply = |opening: &str| {
        format!(
            "{opening} You asked how the webhook dispatcher retries failed deliveries.\n\n## Billing\n{filler}\n\n## Delivery\n{ANSWER}\n\nAll tests pass. Shall I change it?"
        )
    };
    let replies = ["Good question.", "Let me look.", "Sure."].map(reply);
    let (world, shop) = shop_after(&replies.each_ref().map(|reply| (QUESTION, reply.as_str())));
    let told = world.agent("a", &shop).prompt(QUESTION);
    assert_eq!((told.matches("\n- ").count(), told.matches(ANSWER).count()), (1, 1), "{told}");
    assert_omits(&told, &["…", "You asked", QUESTION, "tests pass", "Shall I"]);
}

#[test]
fn review_holds_explanations_under_a_title_of_their_own() {
    let detail = "Each attempt is signed anew, and a delivery that runs out of attempts is parked \
        in the dead-letter table for thirty days. Operators replay parked deliveries from the admin \
        page, which keeps their original order.";
    let long = |start: &str| format!("{start} {detail}");
    let (world, shop) = shop_after(&[
        ("can you do a commit", &long("Committed as 1a2b3c4.")),
        ("Add a webhook dispatcher with retries", &long("Added it.")),
        ("why is the lint failing on this branch?", &long("An import is unused.")),
        (QUESTION, &long(ANSWER)),
    ]);
    let waiting = world.operate(&shop, "list-candidates", json!({}));
    let titles = column(waiting["candidates"].as_array().unwrap(), "suggestedTitle");
    assert_eq!(titles, [ANSWER.trim_end_matches('.')]);
    assert_mentions(&world.ctxmgr(&["review"]).dir(&shop).ok(), &["Each attempt is signed anew"]);
}
