//! Only a person makes a rule block, and nobody else weakens one.

use super::*;

fn in_agent_shell(run: Run) -> Run {
    run.env("CODEX_THREAD_ID", "t")
}

#[test]
fn an_agent_proposes_a_block_and_only_a_person_approves_it() {
    let shop = Shop::new();
    let mut agent = shop.world.mcp(&shop.repo);
    let rule = json!({"category": "tooling", "title": "Packages", "content": PNPM,
                      "check": {"command": "npm install"}, "block": true});
    let saved = agent.call("contextmanager_learn_convention", rule);
    assert_eq!(saved["awaitsApproval"], "block running `npm install`");
    let id = saved["id"].as_str().unwrap().to_owned();
    assert_mentions(&context_in(&shop.before("Bash", json!({"command": "npm install"}))), &[PNPM]);
    assert_mentions(&shop.run(&["review"]).ok(), &[&id, "block running `npm install`"]);

    for mode in ["approveQueueItem", "rejectQueueItem"] {
        assert_eq!(
            agent.try_call("ctx", json!({"mode": mode, "id": id}))["isError"],
            true,
            "{mode}"
        );
    }
    assert_eq!(agent.call("ctx", json!({"mode": "clearQueue"}))["count"], 0);
    in_agent_shell(shop.run(&["review", "approve", &id])).exits(1);
    in_agent_shell(shop.run(&["rule", "block", &id])).ok();
    let yarn =
        in_agent_shell(shop.run(&["rule", "add", "No yarn.", "--command", "yarn", "--block"]));
    assert_mentions(&yarn.ok(), &["It reminds", "ctxmgr review approve"]);
    assert!(!shop.denies("npm install") && !shop.denies("yarn"));

    shop.run(&["review", "approve", &id]).ok();
    shop.run(&["review", "clear"]).ok();
    assert!(shop.denies("npm install") && !shop.denies("yarn"));
    assert_eq!(shop.run(&["review", "--json"]).json()["total"], 0);
}

#[test]
fn no_tool_of_an_agent_weakens_a_rule() {
    let (shop, id) = Shop::guarded();
    let (before, mut agent) = (shop.rule(&id), shop.world.mcp(&shop.repo));
    let elsewhere = shop.world.folder("elsewhere");
    agent.call("contextmanager_create_project", json!({"name": "other", "rootPaths": [elsewhere]}));
    for (tool, arguments) in [
        ("editCard", json!({"id": id, "archived": true})),
        ("editCard", json!({"id": id, "content": "Use anything."})),
        (
            "contextmanager_learn_convention",
            json!({"category": "tooling", "title": PNPM, "content": "Or npm."}),
        ),
        ("copilot.forget", json!({"id": id})),
        ("contextmanager_update_project", json!({"rootPaths": [elsewhere]})),
        ("contextmanager_update_project", json!({"project": "other", "rootPaths": [shop.repo]})),
    ] {
        assert_mentions(&agent.try_call(tool, arguments).to_string(), &["only the user can"]);
    }
    agent.call("copilot.forget", json!({"matching": "pnpm here"}));
    for args in [
        &["rule", "lift", &id][..],
        &["rule", "remove", &id],
        &["card", "remove", &id],
        &["restore", "--empty", "--yes"],
        &["why", "--mute", &id],
        &["forget", "--id", &id, "--yes"],
    ] {
        assert_mentions(&in_agent_shell(shop.run(args)).exits(1).stderr, &["only the user can"]);
    }
    assert_eq!(shop.rule(&id), before);

    let other =
        json!({"category": "tooling", "title": PNPM, "content": PNPM, "check": {"command": "x"}});
    agent.call("contextmanager_learn_convention", other);
    shop.world.stop_daemon();
    in_agent_shell(shop.run(&["rule", "lift", &id])).exits(3);
    agent.call("editCard", json!({"id": id, "archived": true}));
    shop.world.start_daemon();
    assert_eq!(shop.world.lines_set_aside().len(), 1);
    assert!(shop.denies("npm install") && !shop.denies("x"));
}

#[test]
fn an_import_brings_the_check_and_its_hits_and_proposes_the_block() {
    let (source, id) = Shop::guarded();
    assert!(source.denies("npm install"));
    let target = Shop { world: World::unhurried(), repo: source.repo.clone() };
    target.world.import_records(source.world.export());
    let proposed =
        json!({"effect": "reminds", "hits": 1, "proposal": "block running `npm install`"});
    assert_fields(&target.rule(&id), proposed);
    assert!(!target.denies("npm install"));
    target.run(&["rule", "block", &id]).ok();

    let weaker = json!({"updated": ctxmgr_core::time::now() + 1, "archived": true, "blocking": null, "details": {}});
    target.world.import_records([merged(source.world.records("convention").remove(0), weaker)]);
    assert!(target.denies("npm install"));
    assert_eq!(target.rule(&id)["proposal"], "stop blocking running `npm install`");
}

#[test]
fn a_team_file_proposes_a_block_and_can_neither_change_nor_end_one() {
    let author = Shop::new();
    let id = author.add(&[
        "Use the logger.",
        "--text",
        "[cC]onsole\\.log, ",
        "--path",
        "*.{ts,js}",
        "--block",
    ]);
    let shared = author.run(&["team", "share", "--json", &id]).json();
    let text = fs::read_to_string(shared["path"].as_str().unwrap()).unwrap();

    let mate = Shop::new();
    let file = mate.world.file(
        "shop/.contextmanager/cards/logger.md",
        format!("\u{FEFF}{}", text.replace('\n', "\r\n")),
    );
    let sync = || mate.run(&["team", "sync"]).run();
    let denies = |content: &str| {
        is_denial(&mate.before("Write", json!({"file_path": "a.js", "content": content})))
    };
    sync();
    assert_fields(
        &mate.rule(&id),
        json!({"effect": "reminds", "check": author.rule(&id)["check"]}),
    );
    assert!(!denies("console.log, a"));
    mate.run(&["review", "approve", &id]).ok();
    assert!(denies("console.log, a"));

    fs::write(&file, text.replace("[cC]onsole", "(")).unwrap();
    assert_mentions(&format!("{:?}", sync()), &["unclosed group"]);
    fs::write(&file, text.replace("[cC]onsole", "window")).unwrap();
    sync();
    assert!(denies("console.log, a") && !denies("window.log, a"));
    mate.run(&["review", "approve", &id]).ok();
    assert!(!denies("console.log, a") && denies("window.log, a"));
    mate.run(&["rule", "lift", &id]).ok();
    assert!(!denies("window.log, a") && fs::read_to_string(&file).unwrap().contains("checkEffect"));
    mate.run(&["rule", "block", &id]).ok();
    fs::remove_file(file).unwrap();
    sync();
    assert!(denies("window.log, a"));
}
