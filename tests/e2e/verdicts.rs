//! What a person has corrected is the only version that a new session is told.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::agent::explanation;
use crate::support::stored::{assert_fields, assert_mentions, assert_omits};
use crate::support::{Run, World};

pub const QUESTION: &str = "How does the payment gateway timeout work?";

/// A running world with the project `shop`.
pub struct Shop {
    pub world: World,
    pub folder: PathBuf,
}

/// A reply to [`QUESTION`] that waits for review.
pub fn answer(seconds: u32) -> String {
    format!("The payment gateway timeout is {seconds} seconds. {}", explanation("payment"))
}

impl Shop {
    pub fn new() -> Self {
        let world = World::unhurried();
        let folder = world.repository("shop");
        Self { world, folder }
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.world.ctxmgr(args).dir(&self.folder)
    }

    #[track_caller]
    pub fn save(&self, title: &str, content: &str) -> String {
        self.world.save_card(&self.folder, title, content, json!({}))
    }

    #[track_caller]
    pub fn card(&self, name: &str) -> Value {
        self.run(&["card", "show", name, "--json"]).json()["card"].take()
    }

    /// Plays a turn in a new session, and returns the id of the candidate that it leaves.
    #[track_caller]
    pub fn candidate(&self, prompt: &str, reply: &str) -> String {
        self.world.agent(&ctxmgr_core::ids::short(), &self.folder).turn(prompt, reply);
        self.world.candidates(&self.folder)[0]["id"].as_str().unwrap().to_owned()
    }

    /// What a new session is told with this prompt.
    #[track_caller]
    pub fn told(&self, prompt: &str) -> String {
        self.world.wait_until_drained();
        self.world.agent(&ctxmgr_core::ids::short(), &self.folder).prompt(prompt)
    }

    #[track_caller]
    fn refusal(&self, args: &[&str]) -> String {
        let ran = self.run(args).run();
        assert_ne!(ran.code, Some(0), "{ran:?}");
        ran.stderr
    }

    #[track_caller]
    fn is_warned_of(&self, name: &str) -> bool {
        self.run(&["card", "show", name, "--json"]).json()["staleness"] != "fresh"
    }
}

#[test]
fn an_edited_reply_is_told_once_and_only_as_approved() {
    let shop = Shop::new();
    let id = shop.candidate(QUESTION, &answer(30));
    assert_mentions(&shop.told(QUESTION), &["30 seconds"]);
    shop.run(&["review", "edit", &id, "--title", "Gateway timeout", "--content", &answer(90)]).ok();
    assert_omits(&shop.told(QUESTION), &["30 seconds"]);
    shop.run(&["review", "approve", &id]).ok();
    let told = shop.told(QUESTION);
    assert_eq!(told.matches("90 seconds").count(), 1, "{told}");
    assert_omits(&told, &["30 seconds", &id]);
}

#[test]
fn a_judged_reply_is_no_longer_told_and_a_cleared_one_is() {
    for (verdict, is_told) in [("approve", false), ("reject", false), ("clear", true)] {
        let shop = Shop::new();
        let id = shop.candidate(QUESTION, &answer(30));
        shop.run(&["review", verdict]).args((verdict != "clear").then_some(&id)).ok();
        let told = shop.told(QUESTION);
        assert_eq!(told.contains(&id), is_told, "{verdict}: {told}");
        assert_eq!(told.contains("30 seconds"), verdict != "reject", "{verdict}: {told}");
        assert_mentions(&shop.run(&["search", "gateway"]).ok(), &[&id]);
    }
}

#[test]
fn a_conclusion_stops_quoting_a_rejected_reply() {
    let shop = Shop::new();
    let agent = shop.world.agent("talk", &shop.folder);
    agent.turn("The payment gateway is slow. Look into the gateway client.", "It waits forever.");
    agent.turn(
        "No, keep the payment gateway client synchronous and give it a timeout instead.",
        &format!(
            "By design, the payment gateway client has a timeout of 30 seconds. {}",
            explanation("it")
        ),
    );
    let task = "The payment gateway is slow again. Fix the gateway client timeout.";
    assert_mentions(&shop.told(task), &["client synchronous", "30 seconds"]);
    let candidates = shop.world.candidates(&shop.folder);
    let reply = candidates.iter().find(|it| it["kind"] == "card").unwrap();
    shop.run(&["review", "reject", reply["id"].as_str().unwrap()]).ok();
    let told = shop.told(task);
    assert_mentions(&told, &["client synchronous"]);
    assert_omits(&told, &["30 seconds"]);
}

#[test]
fn a_reworded_or_rejected_rule_is_not_told_through_its_conversation() {
    let rule = "Always give the payment gateway a timeout of 30 seconds.";
    let reworded = rule.replace("30", "90");
    let task = "Which timeout do we give the payment gateway?";
    for verdict in [&["approve", "--title", "Timeout", "--content", &reworded][..], &["reject"]] {
        let shop = Shop::new();
        let id = shop.candidate(rule, "I will give the payment gateway a timeout of 30 seconds.");
        assert_mentions(&shop.told(task), &["30 seconds"]);
        shop.run(&["review"]).args(verdict).arg(&id).ok();
        let told = shop.told(task);
        assert_omits(&told, &["30 seconds"]);
        assert_eq!(told.contains("90 seconds"), verdict[0] == "approve", "{told}");
        shop.run(&["review", "undo"]).ok();
        assert_mentions(&shop.told(task), &["30 seconds"]);
    }
}

#[test]
fn a_card_that_was_set_aside_neither_comes_back_nor_hides_what_is_approved() {
    for (setting_aside, mark) in [
        (["why", "--wrong"], "marked as wrong"),
        (["why", "--mute"], "muted"),
        (["card", "archive"], "archived"),
    ] {
        let shop = Shop::new();
        let card = shop.save("Gateway timeout", "The payment gateway never gives up.");
        shop.save("Retries", "Three times.");
        shop.run(&setting_aside).arg(&card).ok();
        let id = shop.candidate(QUESTION, &answer(90));
        assert_mentions(&shop.refusal(&["review", "merge", &id, "--into", &card]), &[mark]);
        assert_mentions(&shop.refusal(&["card", "merge", "Retries", "--into", &card]), &[mark]);
        assert_mentions(&shop.refusal(&["card", "merge", &card, "--into", "Retries"]), &[mark]);

        let said = shop.run(&["review", "approve", &id, "--title", "Gateway timeout"]).ok();
        assert_mentions(&said, &["replaces the text"]);
        let told = shop.told(QUESTION);
        assert_mentions(&told, &["90 seconds", &card]);
        assert_omits(&told, &["never gives up"]);
    }
}

#[test]
fn a_rule_that_was_archived_does_not_block_again_under_new_words() {
    let shop = Shop::new();
    let rule = json!({"category": "tooling", "title": "Installs", "content": "No yarn.", "check": {"command": "yarn"}, "block": true});
    shop.world.operate(&shop.folder, "learn-convention", rule);
    assert!(shop.card("Installs")["blocking"].is_object());
    shop.run(&["card", "archive", "Installs"]).ok();
    let id = shop.candidate("Always pin exact versions.", "Noted.");
    shop.run(&["review", "approve", &id, "--title", "Installs"]).ok();
    assert_fields(
        &shop.card("Installs"),
        json!({"archived": false, "blocking": null, "details": null}),
    );
}

#[test]
fn two_answers_never_become_one_card() {
    let shop = Shop::new();
    let [first, second, third] = [30, 60, 90].map(|it| shop.candidate(QUESTION, &answer(it)));
    assert_mentions(&shop.refusal(&["review", "approve", &first, &second]), &["disagree"]);
    for id in [&first, &second] {
        shop.run(&["review", "approve", id, "--title", "Timeout"]).ok();
    }
    assert_eq!(shop.card("Timeout")["content"], answer(60).trim());

    let merge = ["review", "merge", &third, "--into", "Timeout"];
    assert_mentions(&shop.refusal(&merge), &["disagrees", "--replace"]);
    shop.run(&merge).arg("--replace").ok();
    let told = shop.told(QUESTION);
    assert_mentions(&told, &["90 seconds"]);
    assert_omits(&told, &["30 seconds", "60 seconds"]);

    shop.save("Old timeout", "The payment gateway timeout is 5 seconds.");
    let refusal = shop.refusal(&["card", "merge", "Old timeout", "--into", "Timeout"]);
    assert_mentions(&refusal, &["disagrees"]);
}

#[test]
fn tagging_and_moving_leave_the_author_and_the_date_alone() {
    let shop = Shop::new();
    shop.world.git(&shop.folder, &["commit", "--quiet", "--allow-empty", "-m", "Start"]);
    let agent = shop.world.agent("author", &shop.folder);
    agent.start();
    agent.operate("save-card", json!({"title": "Money", "content": "Integer cents."}));
    let before = shop.card("Money");
    assert!(before["commit"].is_string() && before["sessionId"] == "author", "{before}");
    for (change, text) in [("tag", "till"), ("move", "finance")] {
        let args = json!({"ids": [before["id"]], "change": change, "text": text});
        shop.world.operate(&shop.world.user_home(), "change-memories", args);
    }
    shop.run(&["card", "edit", "Money", "--category", "pattern"]).ok();
    let after = shop.card("Money");
    assert_fields(&after, json!({"tags": ["till"], "folder": "finance", "category": "pattern"}));
    for field in ["origin", "sessionId", "branch", "commit", "updated"] {
        assert_eq!(after[field], before[field], "{field}");
    }
}

#[test]
fn merging_and_restoring_keep_the_warning_and_the_tags() {
    let shop = Shop::new();
    shop.world.file("shop/cart.py", "def total(): return 1\n");
    shop.save("Totals", "The cart total is computed in `cart.py`.");
    shop.save("Money", "Integer cents.");
    shop.world.file("shop/cart.py", "def total(): return 1 + tax()\n");
    assert!(shop.is_warned_of("Totals"));

    let id = shop.candidate(QUESTION, &answer(30));
    shop.run(&["review", "merge", &id, "--into", "Totals"]).ok();
    assert!(shop.is_warned_of("Totals"));
    shop.run(&["card", "edit", "Totals", "--content", "`cart.py` adds tax.", "--tag", "vat"]).ok();
    assert!(!shop.is_warned_of("Totals"));
    shop.run(&["card", "edit", "Totals", "--restore", "1"]).ok();
    assert_eq!(shop.card("Totals")["tags"], json!(["vat"]));
    assert_mentions(&shop.told("Where is the cart total computed?"), &["cart.py has changed"]);
    shop.run(&["card", "merge", "Totals", "--into", "Money"]).ok();
    assert!(shop.is_warned_of("Money"));
}

#[test]
fn an_edited_tool_hint_keeps_nothing_of_its_old_text() {
    let shop = Shop::new();
    let hint =
        |pattern, example| json!({"toolName": "Bash", "pattern": pattern, "example": example});
    let mut first = hint("run tests", "npm test");
    first["antiPattern"] = "jest".into();
    let id = shop.world.operate(&shop.folder, "learn-tool-hint", first)["id"].take();
    let edit = ["--title", "Bash: run the suite", "--content", "Example: pnpm check"];
    shop.run(&["card", "edit", id.as_str().unwrap()]).args(edit).ok();
    assert_eq!(shop.card("Bash: run the suite")["details"], hint("run the suite", "pnpm check"));
    assert_omits(&shop.world.agent("new", &shop.folder).start(), &["npm test", "jest"]);
}

#[test]
fn private_text_goes_into_a_shared_card_only_when_that_is_asked_for() {
    let shop = Shop::new();
    shop.save("Money", "Integer cents.");
    shop.save("Gossip", "The auditor is slow.");
    let file = shop.run(&["team", "share", "Money", "--json"]).json()["path"].take();
    let shared = || std::fs::read_to_string(file.as_str().unwrap()).unwrap();
    let id = shop.candidate(QUESTION, &answer(30));
    let approval = shop.refusal(&["review", "approve", &id, "--title", "Money"]);
    assert_mentions(&approval, &["is shared"]);
    for (command, name, text) in [("card", "Gossip", "auditor"), ("review", &id, "30 seconds")] {
        let merge = [command, "merge", name, "--into", "Money"];
        assert_mentions(&shop.refusal(&merge), &["is shared", "--publish"]);
        assert_omits(&shared(), &[text]);
        shop.run(&merge).arg("--publish").ok();
        assert_mentions(&shared(), &[text]);
    }
}

#[test]
fn a_title_that_was_a_sentence_follows_its_correction() {
    let shop = Shop::new();
    let rule = shop.candidate("Always set the webhook timeout to 30 seconds.", "Noted.");
    let corrected = "Always set the webhook timeout to 90 seconds.";
    shop.run(&["review", "approve", &rule, "--content", corrected]).ok();
    shop.run(&["rule", "add", "Use pnpm please.", "--command", "bun install"]).ok();
    shop.run(&["card", "edit", "Use pnpm please.", "--content", "Use deno please."]).ok();
    shop.save("Refunds", "Refunds are rounded up.");
    shop.run(&["card", "edit", "Refunds", "--content", "They are rounded down."]).ok();
    let told = shop.run(&["context"]).ok();
    assert_mentions(&told, &[corrected, "Use deno please."]);
    assert_omits(&told, &["30 seconds", "pnpm"]);
    assert_eq!(shop.card("Refunds")["content"], "They are rounded down.");
}

#[test]
fn corrected_words_leave_the_hand_over_and_its_snapshot() {
    let shop = Shop::new();
    let agent = shop.world.agent("sender", &shop.folder);
    agent.prompt("Add the webhook sender");
    let todos = json!({"todos": [{"content": "Sign the body", "status": "pending"}]});
    agent.use_tool("TodoWrite", todos, json!({}));
    agent.reply("Begun.");
    agent.turn("Always set the webhook timeout to 30 seconds.", "Noted.");
    agent.end();
    assert_mentions(&shop.run(&["resume"]).ok(), &["30 seconds"]);
    let rule = shop.world.candidates(&shop.folder)[0]["id"].as_str().unwrap().to_owned();
    let corrected = "Always set the webhook timeout to 90 seconds.";
    shop.run(&["review", "approve", &rule, "--content", corrected]).ok();
    let told = shop.world.agent("next", &shop.folder).start();
    assert_mentions(&told, &[corrected, "Sign the body"]);
    assert_omits(&told, &["30 seconds"]);
    shop.world.wait_until_drained();
    assert_omits(&json!(shop.world.records("snapshot")).to_string(), &["30 seconds"]);

    let forgotten = shop.run(&["forget", "--session", "sender", "--json"]).json();
    assert_mentions(&forgotten["kept"].to_string(), &["90 seconds"]);
}

#[test]
fn saving_over_a_muted_card_says_that_nobody_is_told() {
    let shop = Shop::new();
    let id = shop.save("Reports", "They are filed by year.");
    shop.run(&["why", "--mute", &id]).ok();
    let said = shop.run(&["card", "add", "Reports", "They are filed by month."]).exits(0).stderr;
    assert_mentions(&said, &["is muted", "--restore"]);
}
