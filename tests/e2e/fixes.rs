//! An error that was fixed before brings its fix.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::World;
use crate::support::stored::{assert_mentions, assert_omits};

fn error(file: &str, line: u32, module: &str) -> String {
    format!(
        "2026-03-0{}T10:11:12Z starting run 7f3a9c{line}e1\n\
         {file}:{line}:7: error: cannot find module '{module}'\n1 failed in {line}.2s",
        line % 9 + 1
    )
}

fn fix_in(world: &World, shop: &Path, session: &str, new: &str) {
    let agent = world.agent(session, shop);
    agent.fail_command("npm test", &error("/home/a/shop/cart.ts", 12, "money"));
    let edit =
        json!({"file_path": shop.join("tsconfig.json"), "old_string": "{}", "new_string": new});
    agent.use_tool("Edit", edit, json!({}));
    agent.run_command("npm test", "3 passed");
}

fn shop_with_a_fix() -> (World, PathBuf) {
    let world = World::unhurried();
    let shop = world.repository("shop");
    fix_in(&world, &shop, "first", "baseUrl: src");
    (world, shop)
}

#[test]
fn the_same_error_elsewhere_brings_the_fix_once_on_either_host() {
    let (world, shop) = shop_with_a_fix();
    let again = error("/srv/build/shop/lib/order.ts", 340, "money");
    let agent = world.agent("second", &shop);
    assert_mentions(&agent.fail_command("npm test", &again), &["tsconfig.json", "baseUrl: src"]);
    assert_eq!(agent.fail_command("npm test", &again), "");
    let given = world.copilot("third", &shop).run_command("cd web && npm test", &again, 1);
    assert_mentions(&given, &["baseUrl: src"]);
}

#[test]
fn another_error_or_project_brings_nothing() {
    let (world, shop) = shop_with_a_fix();
    let other = error("/home/a/shop/cart.ts", 12, "dates");
    assert_eq!(world.agent("second", &shop).fail_command("npm test", &other), "");
    let same = error("/home/a/shop/cart.ts", 12, "money");
    let bakery = world.repository("bakery");
    assert_eq!(world.agent("third", &bakery).fail_command("npm test", &same), "");
}

#[test]
fn a_pass_by_chance_or_of_another_command_is_no_fix() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    let flaky = world.agent("flaky", &shop);
    flaky.fail_command("npm test", &error("a.ts", 1, "money"));
    flaky.run_command("npm test", "3 passed");
    let other = world.agent("other", &shop);
    other.fail_command("npm test", &error("a.ts", 1, "money"));
    other.edit("tsconfig.json");
    other.run_command("npm run lint", "ok");
    world.wait_until_drained();
    assert_eq!(world.records("fix").len(), 0);
}

#[test]
fn an_error_in_the_code_being_written_leaves_no_fix() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    let agent = world.agent("s", &shop);
    for output in [
        "FAIL\tshop/cart [build failed]",
        "exit status 1",
        "cart.go:3:2: undefined: rate",
        "--- FAIL: TestTax\n  expected 3, got 4",
    ] {
        agent.fail_command("go test ./...", output);
        agent.run_command("sed -i s/a/b/ cart.go && go mod tidy", "");
        agent.edit("config.toml");
        agent.run_command("go test ./...", "ok");
    }
    // The cause is in the set-up, but nothing that was changed can have removed it.
    agent.fail_command("go test ./...", "dial tcp 127.0.0.1:5432: connection refused");
    agent.edit("cart.go");
    agent.run_command("rm notes.txt && go mod tidy", "");
    agent.run_command("go test ./...", "ok");
    assert_eq!(world.records("fix").len(), 0);
}

#[test]
fn a_fix_holds_only_what_removed_the_cause() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    let (first, next) = (world.agent("first", &shop), world.agent("next", &shop));
    let (missing, unset) = ("bash: pytest: command not found", "Error: DATABASE_URL is not set");
    first.fail_command("pytest", missing);
    first.edit("cart.py");
    first.run_command("sed -i s/a/b/ tax.py", "");
    first.run_command("pip install pytest", "");
    first.run_command("pytest -q", "3 passed");
    first.fail_command("npm test -- cart", unset);
    first.run_command("DATABASE_URL=sqlite:dev.db npm test", "3 passed");

    let told = next.fail_command("make test", &format!("{missing}\nmake: *** [test] Error 127"));
    assert_mentions(&told, &["pip install pytest"]);
    assert_omits(&told, &["cart.py", "tax.py"]);
    assert_mentions(&next.fail_command("npm test", unset), &["sqlite:dev.db npm test"]);
}

#[test]
fn a_stored_fix_that_names_no_cause_is_not_told() {
    let (world, shop) = shop_with_a_fix();
    let mut records = world.export();
    let fix = records.iter_mut().find(|record| record["kind"] == "fix").unwrap();
    fix["title"] = json!("Fix for \"FAIL shop/cart [build failed]\"");
    let other = World::unhurried();
    other.import_records(records);
    assert_eq!(other.records("fix").len(), 1);
    assert_eq!(other.agent("s", &shop).fail_command("npm test", &error("a.ts", 1, "money")), "");
}

#[test]
fn a_later_fix_replaces_the_earlier_and_holds_no_secret() {
    let (world, shop) = shop_with_a_fix();
    fix_in(&world, &shop, "second", "paths: lib, DB_PASSWORD=plum-otter-41");
    assert_eq!(world.records("fix").len(), 1);
    let given = world.agent("third", &shop).fail_command("npm test", &error("a.ts", 1, "money"));
    assert_mentions(&given, &["paths: lib"]);
    assert_omits(&given, &["baseUrl", "plum-otter"]);
}

#[test]
fn a_fix_is_forgotten_with_its_session() {
    let (world, shop) = shop_with_a_fix();
    world.ctxmgr(&["forget", "--session", "first", "--yes"]).dir(&shop).ok();
    assert_eq!(world.files_containing("baseUrl"), [] as [PathBuf; 0]);
    assert_eq!(world.agent("b", &shop).fail_command("npm test", &error("a.ts", 1, "money")), "");
}
