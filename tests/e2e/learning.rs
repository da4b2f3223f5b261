//! Learning with a model, against a scripted API.

mod calls;
mod dashboard;
mod distil;
mod privacy;
pub mod server;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::stored::{assert_fields, assert_mentions, assert_omits, column, sorted};
use crate::support::{Run, World, wait_until};
use server::{Server, Step, TOKENS, say};

const APIS: [&str; 2] = ["openai-compatible", "anthropic"];
/// In no format that redaction knows.
const KEY: &str = "walnut-heron-quartz";

struct Shop {
    world: World,
    folder: PathBuf,
    model: Server,
}

impl Shop {
    /// Has a back end, with `auto_learn` left alone.
    fn connected(api: &str) -> Self {
        let (world, model) = (World::new(), Server::start());
        world.file("user/model.key", format!("\u{feff}{KEY}\r\n"));
        let url = &model.url;
        world.write_config(format!(
            "[learning]\nbackend = '{api}'\nurl = '{url}'\nmodel = 'small'\nkeyFile = '~/model.key'\n"
        ));
        world.start_daemon();
        Self { folder: world.repository("shop"), world, model }
    }

    fn learning(api: &str) -> Self {
        let shop = Self::connected(api);
        shop.set("auto_learn", "true");
        shop
    }

    fn ctxmgr(&self, args: &[&str]) -> Run {
        self.world.ctxmgr(args).dir(&self.folder)
    }

    fn set(&self, key: &str, value: &str) {
        self.ctxmgr(&["config", "set", key, value]).ok();
    }

    /// Returns the id of its observation.
    fn turn(&self, topic: &str) -> String {
        let reply = format!("The {topic} are kept in cents, in one table.");
        self.world.agent(topic, &self.folder).turn(&format!("Where are the {topic}?"), &reply);
        let turns = self.world.records("observation");
        column(&turns, "id")
            .remove(turns.iter().position(|turn| turn["content"] == *reply).unwrap())
    }

    fn learn(&self, steps: impl IntoIterator<Item = Step>) -> Value {
        self.model.follow(steps);
        self.ctxmgr(&["learn", "--json"]).json()
    }

    /// Returns the error that `ctxmgr learn` prints.
    #[track_caller]
    fn fail(&self, steps: impl IntoIterator<Item = Step>) -> String {
        self.model.follow(steps);
        self.ctxmgr(&["learn"]).exits(1).stderr
    }

    fn state(&self) -> Value {
        self.world.status()["learning"].take()
    }

    fn candidates(&self) -> Vec<Value> {
        self.ctxmgr(&["review", "--json"]).json()["candidates"].as_array().unwrap().clone()
    }
}

fn note(subject: &str, insight: &str, source: &str) -> Value {
    json!({"subject": subject, "insight": insight, "sources": [source]})
}

fn one_note() -> Step {
    say(json!({"workingNotes": [note("Money", "Amounts are integers of pennies.", "t1")]}))
}

fn one_of_each() -> Step {
    say(json!({
        "conventions": [{"title": "No floats", "rule": "Never hold a price in a float.",
                         "category": "pitfalls", "sources": ["t1", "t2"]}],
        "workingNotes": [note("Ledger layout", "One table holds every booking.", "t2")],
        "toolHints": [{"tool": "make", "advice": "Seed the fixtures first",
                       "example": "make seed test", "sources": ["t1"]}],
    }))
}

#[test]
fn nothing_is_sent_until_it_is_turned_on_and_then_only_later_turns() {
    let shop = Shop::connected(APIS[0]);
    shop.set("learning.batchSize", "1");
    shop.turn("refunds");
    assert_fields(&shop.state(), json!({"enabled": false, "waitingTurns": 0, "callsToday": 0}));
    assert_mentions(&shop.fail([]), &["learning is off", "auto_learn"]);

    shop.set("auto_learn", "on");
    shop.turn("taxes");
    shop.model.wait_for_requests(1);
    let sent = shop.model.requests()[0].body.to_string();
    assert_mentions(&sent, &["taxes"]);
    assert_omits(&sent, &["refunds"]);
}

#[test]
fn a_full_batch_becomes_inferred_candidates_through_either_api() {
    for api in APIS {
        let shop = Shop::learning(api);
        shop.set("learning.batchSize", "2");
        shop.model.follow([one_of_each()]);
        let turns = [shop.turn("refunds"), shop.turn("taxes")];
        wait_until("proposals", || shop.candidates().len() == 3);

        let [request] = &shop.model.requests()[..] else { panic!("{api} was called again") };
        assert_fields(&request.body, json!({"model": "small", "max_tokens": 4096, "tools": null}));
        assert_eq!(request.input()["turns"][1]["developer"], "Where are the taxes?");
        if api == "anthropic" {
            assert_eq!(request.path, "/v1/messages");
            assert_eq!(request.headers["x-api-key"], KEY);
            assert_eq!(request.headers["anthropic-version"], "2023-06-01");
            assert_eq!(request.body["output_config"]["format"]["type"], "json_schema");
        } else {
            assert_eq!(request.path, "/v1/chat/completions");
            assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
            assert_eq!(request.body["response_format"]["type"], "json_schema");
        }
        let sources =
            [("convention", &turns[..]), ("working-note", &turns[1..]), ("tool-hint", &turns[..1])];
        let candidates = shop.candidates();
        for (kind, turns) in sources {
            let candidate = candidates.iter().find(|it| it["kind"] == kind).unwrap();
            assert_fields(candidate, json!({"inferred": true, "sourceTurns": turns}));
        }
        assert_mentions(&shop.ctxmgr(&["status"]).ok(), &["150 of 200000 tokens today in 1 call"]);
    }
}

#[test]
fn a_proposal_reaches_no_agent_until_it_is_approved() {
    let shop = Shop::learning(APIS[0]);
    let turns = [shop.turn("refunds"), shop.turn("taxes")];
    shop.learn([one_of_each()]);
    let told = |session| {
        let agent = shop.world.agent(session, &shop.folder);
        agent.start() + &agent.prompt("May I hold a price in a float?")
    };
    assert_omits(&told("before"), &["Never hold", "No floats", "Seed the"]);
    assert_omits(&shop.ctxmgr(&["search", "price float"]).ok(), &["No floats"]);

    for id in column(&shop.candidates(), "id") {
        shop.ctxmgr(&["review", "approve", &id]).ok();
    }
    assert_mentions(&told("after"), &["Never hold a price in a float."]);
    let hint = json!({"toolName": "make", "example": "make seed test", "sourceTurns": [turns[0]]});
    assert_fields(&shop.world.records("tool-hint")[0]["details"], hint);
    assert_eq!(column(&shop.world.records("working-note"), "title"), ["Ledger layout"]);
}

#[test]
fn what_was_rejected_is_not_proposed_again() {
    let shop = Shop::learning(APIS[0]);
    shop.turn("refunds");
    let first = shop.learn([one_note()]);
    shop.ctxmgr(&["review", "reject", first["proposed"][0].as_str().unwrap()]).ok();
    shop.turn("taxes");
    assert_fields(&shop.learn([one_note()]), json!({"proposed": [], "repeated": 1}));
    assert_eq!(shop.model.requests()[1].input()["alreadyKnown"], json!(["Money"]));
}

#[test]
fn a_batch_holds_one_project() {
    let shop = Shop::learning(APIS[0]);
    shop.turn("refunds");
    let blog = shop.world.repository("blog");
    shop.world.agent("other", &blog).turn("Where are drafts?", "Drafts are in the attic folder.");
    assert_fields(&shop.learn([one_note()]), json!({"turns": 1, "waitingTurns": 1}));
    assert_omits(&shop.model.requests()[0].body.to_string(), &["attic"]);
    shop.learn([one_note()]);
    assert_eq!(shop.candidates().len(), 1);
}

#[test]
fn a_bad_item_costs_only_itself() {
    let shop = Shop::learning(APIS[0]);
    shop.turn("refunds");
    let notes = [note("Invented", "Of no turn.", "t9"), note("Kept\u{1b}[2J", "Of a turn.", "t1")];
    let answer = format!("Sure!\n```json\n{}\n```", json!({"workingNotes": notes}));
    assert_fields(&shop.learn([Step::Say(answer)]), json!({"refused": 1, "tokens": TOKENS}));
    let [title] = &column(&shop.candidates(), "suggestedTitle")[..] else { panic!() };
    assert!(title.starts_with("Kept") && !title.contains('\u{1b}'), "{title:?}");
}

#[test]
fn missing_settings_are_named_and_turns_wait() {
    let shop = Shop::learning("anthropic");
    shop.turn("refunds");
    for (key, cause) in [("learning.model", "no model"), ("learning.backend", "no back end")] {
        shop.ctxmgr(&["config", "unset", key]).ok();
        assert_mentions(&shop.fail([]), &[cause, key]);
        assert_mentions(&shop.ctxmgr(&["doctor"]).run().stdout, &[cause]);
    }
    assert_fields(&shop.state(), json!({"waitingTurns": 1, "callsToday": 0}));
}
