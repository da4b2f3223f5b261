//! Memories compared with the code that they are about, in real repositories.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::World;
use crate::support::stored::{assert_fields, assert_mentions, assert_omits};

const TAX: &str = "\
pub fn round_tax(cents: u64) -> u64 {
    (cents * 19 + 50) / 100
}

pub fn shipping_fee(weight: u64) -> u64 {
    weight * 12 + 499
}
";

struct Shop {
    world: World,
    root: PathBuf,
}

impl Shop {
    fn open() -> Self {
        let world = World::unhurried();
        let shop = Self { root: world.repository("shop"), world };
        shop.write("src/tax.rs", TAX);
        shop.commit();
        shop
    }

    fn write(&self, path: &str, text: &str) {
        self.world.file(&format!("shop/{path}"), text);
    }

    fn git(&self, args: &[&str]) {
        self.world.git(&self.root, args);
    }

    fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", "Change"]);
    }

    fn save(&self, title: &str, content: &str) -> String {
        self.world.save_card(&self.root, title, content, json!({}))
    }

    fn hit_from(&self, folder: &Path, query: &str) -> Value {
        self.world.ctxmgr(&["search", "--json", query]).dir(folder).json()["results"][0].clone()
    }

    fn hit(&self, query: &str) -> Value {
        self.hit_from(&self.root, query)
    }

    /// What a session is told before it reads a file.
    fn read(&self, session: &str, path: &str) -> String {
        self.world.agent(session, &self.root).before_reading(path)
    }
}

#[test]
fn only_a_change_to_the_named_symbol_casts_doubt() {
    let shop = Shop::open();
    shop.save("Rounding", "`round_tax` in src/tax.rs rounds half up.");
    for (text, staleness, reason) in [
        (TAX.to_owned(), "fresh", None),
        (TAX.replace("499", "5999"), "fresh", None),
        (
            format!("\u{feff}// Taxes.\n{TAX}").replace('\n', "\r\n").replace("    ", "\t"),
            "fresh",
            None,
        ),
        (
            TAX.replace("+ 50", "+ 0"),
            "possibly-stale",
            Some("`round_tax` in src/tax.rs has changed"),
        ),
        (TAX.replace("round_tax", "vat"), "stale", Some("`round_tax` is gone from src/tax.rs")),
        (TAX.to_owned(), "fresh", None),
    ] {
        shop.write("src/tax.rs", &text);
        assert_fields(
            &shop.hit("rounding"),
            json!({"staleness": staleness, "staleReason": reason}),
        );
    }
    fs::remove_file(shop.root.join("src/tax.rs")).unwrap();
    let gone = json!({"staleness": "stale", "staleReason": "src/tax.rs is gone"});
    assert_fields(&shop.hit("rounding"), gone);
}

#[test]
fn a_note_without_a_symbol_follows_the_passage_that_it_describes() {
    let shop = Shop::open();
    shop.save("Parcels", "The shipping fee in src/tax.rs grows with weight.");
    shop.write("src/tax.rs", &TAX.replace("19", "7"));
    assert_eq!(shop.hit("parcels")["staleness"], "fresh");
    shop.write("src/tax.rs", &TAX.replace("weight * 12 + ", ""));
    assert_eq!(shop.hit("parcels")["staleness"], "possibly-stale");
}

#[test]
fn a_paragraph_may_be_wrapped_anew_but_not_reworded() {
    let shop = Shop::open();
    let guide = "# Guide\nPush a signed tag\nto origin before publishing.\n\n- Ask in chat.\n";
    shop.write("guide.md", guide);
    shop.save("Releases", "guide.md says to push a signed tag before publishing.");
    shop.write("guide.md", &guide.replace(" tag\nto ", "\ntag to\n").replace("chat", "person"));
    assert_eq!(shop.hit("releases")["staleness"], "fresh");
    shop.write("guide.md", &guide.replace("a signed", "any"));
    assert_eq!(shop.hit("releases")["staleness"], "possibly-stale");
}

#[test]
fn a_file_printed_after_a_change_of_folder_brings_its_notes() {
    let shop = Shop::open();
    shop.save("Rounding", "`round_tax` in src/tax.rs rounds half up.");
    let told = |session: &str, command: &str| {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        shop.world.agent(session, &shop.root).send("PreToolUse", call).to_string()
    };
    assert_mentions(&told("a", "cd src && sed -n 1,9p tax.rs"), &["half up"]);
    assert_mentions(&told("b", "cd src; cd ..; cat src/tax.rs"), &["half up"]);
}

#[test]
fn renamed_files_and_moved_symbols_are_followed() {
    let shop = Shop::open();
    shop.save("Rounding", "`round_tax` in src/tax.rs rounds half up.");
    fs::rename(shop.root.join("src/tax.rs"), shop.root.join("src/vat.rs")).unwrap();
    assert_eq!(shop.hit("rounding")["staleness"], "fresh");
    shop.commit();
    shop.git(&["mv", "src", "lib"]);
    shop.commit();
    assert_eq!(shop.hit("rounding")["staleness"], "fresh");
    assert_mentions(&shop.read("a", "lib/vat.rs"), &["rounds half up"]);

    let (rounding, rest) = TAX.split_once("\n\n").unwrap();
    shop.write("lib/vat.rs", rest);
    shop.write("lib/money.rs", rounding);
    assert_eq!(shop.hit("rounding")["staleness"], "fresh");
}

#[test]
fn a_stale_rule_ranks_below_the_current_one_and_says_why() {
    let shop = Shop::open();
    shop.write("yarn.lock", "left-pad@1:\n  version 1.3.0\n");
    shop.commit();
    let old = shop.save("Package manager", "Use yarn as the package manager; see yarn.lock.");
    shop.git(&["rm", "--quiet", "yarn.lock"]);
    shop.commit();
    shop.save("Moved to pnpm", "The package manager is pnpm now.");

    let question = "which package manager do we use?";
    assert_eq!(shop.world.titles_found(&shop.root, question), ["Moved to pnpm", "Package manager"]);
    let given = shop.world.agent("a", &shop.root).prompt(question);
    let (before, _) = given.split_once("(stale: yarn.lock is gone) Package manager").expect(&given);
    assert_mentions(before, &["pnpm now"]);
    let shown = shop.world.ctxmgr(&["card", "show", &old]).dir(&shop.root).ok();
    assert_mentions(&shown, &["stale: yarn.lock is gone"]);
}

#[test]
fn saving_a_memory_again_ties_it_to_the_code_as_it_is() {
    let shop = Shop::open();
    shop.save("Rounding", "`round_tax` in src/tax.rs rounds half up.");
    shop.write("src/tax.rs", &TAX.replace("+ 50", "+ 0"));
    assert_eq!(shop.hit("rounding")["staleness"], "possibly-stale");
    shop.save("Rounding", "`round_tax` in src/tax.rs rounds down.");
    assert_eq!(shop.hit("rounding")["staleness"], "fresh");
}

#[test]
fn what_was_learned_on_a_branch_is_labelled_until_it_is_merged() {
    for merge in [&["merge", "--quiet", "feat/just"][..], &["merge", "--squash", "feat/just"]] {
        let shop = Shop::open();
        let elsewhere = shop.world.path("shop-just");
        shop.git(&["worktree", "add", "--quiet", "-b", "feat/just", elsewhere.to_str().unwrap()]);
        shop.world.file("shop-just/justfile", "check:\n    cargo test --workspace\n");
        shop.world.git(&elsewhere, &["add", "justfile"]);
        shop.world.git(&elsewhere, &["commit", "--quiet", "--message", "Add a justfile"]);
        let content = "Run tests with `just check`, from the justfile.";
        shop.world.save_card(&elsewhere, "Tests", content, json!({"pinned": true}));

        let ordinary = json!({"staleness": "fresh", "unmergedBranch": null});
        assert_fields(&shop.hit_from(&elsewhere, "tests"), ordinary.clone());
        assert_eq!(shop.hit("tests")["unmergedBranch"], "feat/just");
        assert_mentions(&shop.world.agent("a", &shop.root).start(), &["unmerged branch feat/just"]);

        shop.git(merge);
        shop.git(&["commit", "--quiet", "--allow-empty", "--message", "Merge"]);
        assert_fields(&shop.hit("tests"), ordinary);
        assert_omits(&shop.world.agent("b", &shop.root).start(), &["unmerged"]);
    }
}

#[test]
fn history_alone_tells_whether_a_branch_has_been_merged() {
    let ways: [&[&str]; 3] =
        [&["merge", "--no-commit"], &["merge", "--squash"], &["cherry-pick", "-n"]];
    for (merge, is_deleted) in ways.into_iter().flat_map(|way| [(way, false), (way, true)]) {
        let shop = Shop::open();
        shop.git(&["switch", "--quiet", "--create", "feat/vat"]);
        shop.write("src/vat.rs", "pub const RATE: u64 = 19;\n");
        shop.commit();
        // It names no file, so no tie can stand in for git's answer.
        shop.save("Invoices", "Invoices show the rate.");
        shop.git(&["switch", "--quiet", "main"]);
        shop.write("notes.txt", "Other work.\n");
        shop.commit();
        assert_eq!(shop.hit("invoices")["unmergedBranch"], "feat/vat", "{merge:?}");

        shop.git(&[merge, &["feat/vat"]].concat());
        shop.commit();
        if is_deleted {
            shop.git(&["branch", "--quiet", "-D", "feat/vat"]);
        }
        assert_eq!(shop.hit("invoices")["unmergedBranch"], Value::Null, "{merge:?} {is_deleted}");
        assert_omits(&fs::read_to_string(shop.world.home().log()).unwrap(), &["gave no answer"]);
    }
}

#[test]
fn a_file_brings_its_notes_and_decisions_once() {
    let shop = Shop::open();
    shop.write("src/cart.rs", "pub struct Cart { items: Vec<u64> }\n");
    shop.save("Rounding", "`round_tax` rounds half up.");
    shop.save("Icons", "Icons are SVG files.");
    let decide = |what: &str, replaces: &Value| {
        let decision =
            json!({"what": what, "why": "Law", "files": ["src/tax.rs"], "replaces": replaces});
        shop.world.operate(&shop.root, "log-decision", decision)["decision"]["id"].clone()
    };
    decide("Tax is worked out for each line", &decide("Tax applies to the total", &Value::Null));

    assert_eq!(shop.read("a", "src/cart.rs"), "");
    let given = shop.read("a", "src/tax.rs");
    assert_mentions(&given, &["rounds half up", "for each line"]);
    assert_omits(&given, &["Icons", "applies to the total"]);
    assert_eq!(shop.read("a", "src/tax.rs"), "");
    assert_mentions(&shop.world.ctxmgr(&["why"]).dir(&shop.root).ok(), &["about src/tax.rs"]);

    let edit = json!({"toolName": "edit", "toolArgs": {"path": shop.root.join("src/tax.rs")}});
    let given = shop.world.copilot("b", &shop.root).send("preToolUse", edit);
    assert_mentions(&given, &["rounds half up"]);

    let bakery = shop.world.repository("bakery");
    shop.world.file("bakery/src/tax.rs", TAX);
    assert_eq!(shop.world.agent("c", &bakery).before_reading("src/tax.rs"), "");
}

#[test]
fn notes_on_a_file_never_touch_the_call() {
    let shop = Shop::open();
    shop.save("Rounding", "`round_tax` in src/tax.rs rounds half up.");
    let call =
        json!({"tool_name": "Read", "tool_input": {"file_path": shop.root.join("src/tax.rs")}});
    let reply = shop.world.agent("a", &shop.root).send("PreToolUse", call);
    let keys = |value: &Value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(keys(&reply), ["hookSpecificOutput", "systemMessage"]);
    assert_eq!(keys(&reply["hookSpecificOutput"]), ["hookEventName", "additionalContext"]);
}
