//! A working day that leaves every kind of record, and keeps what each command printed.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::learning::server::{Server, say};
use crate::support::transcript::claude_line;
use crate::support::{Run, World, model, wait_until};

const SETTINGS: &str = "# Comments survive.\nmaxKnowledgeCardsInContext = 5\n\n\
    [intelligence]\ntier1MaxTokens = 600\ntier2MaxTokens = 500\n\n\
    [redaction]\npatterns = ['ACME-[0-9]{8}']\n\n\
    [alerts]\nrepeatedFailures = 2\nfileEdits = 7\neventsWithoutSnapshot = 50\n\n\
    [agents]\nmaxHops = 9\n\n\
    [capture]\nexcludeProjects = ['diary']\nexcludePaths = ['*.env']\n\n\
    [learning]\nmodel = 'small'\ndailyTokens = 50000\nbatchSize = 40\n";

pub struct Day {
    pub world: World,
    pub shop: PathBuf,
    /// Each command's name, with its JSON output.
    pub printed: Vec<(String, Value)>,
    /// The exported records that were then forgotten.
    pub forgotten: Vec<Value>,
}

impl Day {
    pub fn play() -> Self {
        let world = World::unhurried();
        world.write_config(SETTINGS);
        let shop = world.empty_repository("shop");
        world.file("shop/src/refund.py", "def round_refund(cents):\n    return cents // 2\n");
        world.git(&shop, &["remote", "add", "origin", "https://example.invalid/shop.git"]);
        world.git(&shop, &["add", "."]);
        let reason = "Halve refunds\n\nThe ledger rounds down, because the bank does so too.";
        world.git(&shop, &["commit", "--quiet", "--message", reason]);
        world.file("shop/CLAUDE.md", "# Parcels\n\nParcels are weighed before they are priced.\n");
        let mut day = Self { world, shop, printed: Vec::new(), forgotten: Vec::new() };
        day.set_up_projects();
        day.write_knowledge();
        day.run_agents();
        day.record_work();
        day.review();
        day.share();
        day.learn();
        day.forget();
        day
    }

    /// Runs `ctxmgr COMMAND --json ARGS` in the repository.
    #[track_caller]
    pub fn run(&mut self, command: &str, args: &[&str]) -> Value {
        self.run_with(command, |run| run.args(args))
    }

    #[track_caller]
    pub fn run_with(&mut self, command: &str, complete: impl FnOnce(Run) -> Run) -> Value {
        let run = self.world.ctxmgr(&[]).args(command.split(' ')).arg("--json").dir(&self.shop);
        let output = complete(run).json();
        self.printed.push((command.to_owned(), output.clone()));
        output
    }

    pub fn fetch_model(&mut self) {
        self.run_with("model fetch", |run| run.arg("--from").arg(model::folder()));
    }

    fn set_up_projects(&mut self) {
        self.run("project create", &["store", "--description", "Sells tea"]);
        self.run("project rename", &["store", "shop"]);
        let profile = ["--goals", "Ship refunds", "--instruction", "Answer briefly."];
        self.run("project update", &[&profile[..], &["--key-file", "src/refund.py"]].concat());
        let notes = self.world.folder("notes");
        self.run("project create", &["notes", "--root", notes.to_str().unwrap()]);
        self.run("card add", &["Tea grades", "Pekoe 紅茶, not café.", "--project", "notes"]);
    }

    fn write_knowledge(&mut self) {
        self.run("card add", &["Money", "Always cents.", "--pin", "--tag", "payments,core"]);
        self.run("card edit", &["Money", "--content", "Always integer cents.", "--folder", "a/b"]);
        let rounding = "`round_refund` in src/refund.py rounds down.";
        self.run("card add", &["Refund rounding", rounding, "--source", "the ledger team"]);
        self.run("card select", &["Refund rounding"]);
        self.run("card pin", &["Refund rounding"]);
        self.run("card add", &["Spelling", "British, everywhere.", "--global"]);
        for title in ["Old gateway", "Duplicate", "Scrap"] {
            self.run("card add", &[title, "Charges went by fax."]);
        }
        self.run("card merge", &["Duplicate", "--into", "Old gateway"]);
        self.run("card archive", &["Old gateway"]);
        self.run("card remove", &["Scrap"]);
        for (title, mark) in [("Noisy", "--mute"), ("Mistaken", "--wrong")] {
            let card = self.run("card add", &[title, "Parcels leave on Sundays."]);
            self.run("why", &[mark, card["id"].as_str().unwrap()]);
        }
        self.run("rule add", &["Use pnpm here.", "--command", "npm install", "--block"]);
        let save = |operation, args| self.world.operate(&self.shop, operation, args);
        save(
            "learn-convention",
            json!({"category": "naming", "title": "Migration names", "confidence": "confirmed",
                   "content": "They start with four digits."}),
        );
        save(
            "learn-tool-hint",
            json!({"toolName": "make", "pattern": "Seed first", "example": "make seed test"}),
        );
        save(
            "learn-working-note",
            json!({"subject": "Halving", "insight": "Odd cents are lost.",
                   "relatedFiles": ["src/refund.py"], "relatedSymbols": ["round_refund"]}),
        );
    }

    fn run_agents(&mut self) {
        let (world, shop) = (&self.world, &self.shop);
        let first = world.agent("first", shop);
        first.start();
        first.prompt("Fix the refund rounding. Never use floats for money in this repo.");
        first.fail_command("npm test", "cart.ts:12:7: error: cannot find module 'money'");
        let file = shop.join("tsconfig.json");
        let edit = json!({"file_path": file, "old_string": "{}", "new_string": "baseUrl: src"});
        first.use_tool("Edit", edit, json!({}));
        first.run_command("npm test", "3 passed");
        first.edit("src/refund.py");
        for test in ["partial", "whole"] {
            first.fail_command("pytest", &format!("FAILED test_{test} - AssertionError"));
        }
        let transcript = claude_line("user", "Which ledger is used?")
            + &claude_line("assistant", "The double-entry ledger in the billing service.");
        let transcript = world.file("first.jsonl", transcript);
        first.send("PreCompact", json!({"trigger": "auto", "transcript_path": transcript}));
        first.send("SessionStart", json!({"source": "compact"}));
        first.reply("Refunds now round half to even, as the ledger does.");
        first.operate("set-agent-meta", json!({"meta": {"claims": ["src/refund.py"]}}));

        let second = world.agent("second", shop);
        second.start();
        second.prompt("How are refunds rounded?");
        second.edit("src/refund.py");
        second.operate("send-message", json!({"sessionId": "first", "message": "I changed it."}));
        first.turn("Did the other agent write?", "Yes, about the rounding function.");

        let third = world.agent("third", shop);
        third.turn("Webhook deliveries time out under load", "I could wait 30 seconds. Shall I?");
        third.turn("No, keep the timeout at 5 seconds and queue them.", "They now go to a queue.");
        for kind in ["conclusion", "commit", "host-note"] {
            wait_until(kind, || !world.records(kind).is_empty());
        }

        for id in ["adrift", "ignored", "placed"] {
            world.agent(id, &world.folder("elsewhere")).prompt("What time is it in Lisbon?");
        }
        world.hook("claude-code", "Stop").stdin("{not JSON").ok();
        wait_until("the bad payload to be set aside", || !world.lines_set_aside().is_empty());
        self.run("session dismiss", &["ignored"]);
        self.run("session bind", &["placed", "notes"]);
        self.run("agents name", &["first", "rounder"]);
        self.run("send", &["rounder", "Rebase when you can."]);
    }

    fn record_work(&mut self) {
        let old = self.run("decisions add", &["Queue in Redis", "--why", "It is quick"]);
        let old = old["decision"]["id"].as_str().unwrap();
        let details = ["--alternative", "Redis", "--tag", "queue", "--file", "src/refund.py"];
        let new = ["Queue in SQLite", "--why", "One file to back up", "--replaces", old];
        self.run("decisions add", &[&new[..], &details].concat());
        self.run("timeline add", &["Deployed to staging", "--file", "deploy.sh"]);
        let work = ["--done", "Rounding", "--next", "Tests", "--blocker", "A fixture"];
        self.run("snapshot", &[&["Partial refunds", "--file", "a.py"], &work[..]].concat());
    }

    /// Leaves a substantial reply for review, and returns its id.
    pub fn candidate(&mut self, topic: &str) -> String {
        let steps = (1..=9).map(|n| format!("Stage {n} of {topic} checks the order and logs it. "));
        let agent = self.world.agent("talk", &self.shop);
        agent.prompt(&format!("How do {topic} work?"));
        agent.run_command(&format!("grep -r {topic} src"), "src/orders.py");
        agent.reply(&steps.collect::<String>());
        self.run("review list", &[])["candidates"][0]["id"].as_str().unwrap().to_owned()
    }

    fn review(&mut self) {
        let [kept, merged, dropped, waiting] =
            ["returns", "exchanges", "icons", "vouchers"].map(|topic| self.candidate(topic));
        self.run("review approve", &[&kept, "--title", "Returns"]);
        self.run("review merge", &[&merged, "--into", "Returns"]);
        self.run("review reject", &[&dropped]);
        self.run("review edit", &[&waiting, "--title", "Vouchers", "--tag", "orders"]);
        self.run("review show", &[&waiting]);
    }

    fn share(&mut self) {
        self.run("instructions add", &["AGENTS.md"]);
        self.run("team share", &["Money"]);
        self.run("team sync", &[]);
    }

    fn learn(&mut self) {
        let model = Server::start();
        let settings = [
            ("learning.url", &*model.url),
            ("learning.backend", "openai-compatible"),
            ("auto_learn", "true"),
        ];
        for (key, value) in settings {
            self.run("config set", &[key, value]);
        }
        let ids = ["invoices", "receipts"].map(|topic| self.candidate(topic));
        let note = json!({"subject": "Invoices", "insight": "Nine stages.", "sources": ["t1"]});
        model.follow([say(json!({"workingNotes": [note]}))]);
        self.run("learn", &[]);
        let card = json!({"title": "Paperwork", "content": "Both check the order.",
                          "category": "note", "tags": [], "sources": ["t1", "t2"]});
        model.follow([say(json!({"cards": [card]}))]);
        self.run("review distil", &[&ids[0], &ids[1]]);
        self.world.agent("talk", &self.shop).turn("Where is VAT added?", "In the checkout, last.");
        self.world.agent("talk", &self.shop).end();
        // Whoever opens these settings later must not call a port that was ours.
        for (key, _) in settings {
            self.run("config unset", &[key]);
        }
    }

    fn forget(&mut self) {
        self.run("card add", &["Project Heron", "The merger is in May."]);
        self.world.agent("secretive", &self.shop).prompt("Draft the Project Heron memo");
        self.forgotten = self.world.export();
        self.forgotten.retain(|it| format!("{}{}", it["title"], it["text"]).contains("Heron"));
        self.run("forget", &["--matching", "Project Heron"]);
    }
}
