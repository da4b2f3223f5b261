//! A repository is one project, wherever a container has it.

use serde_json::json;

use super::rig::{Container, USER_HOME, machine};
use super::{SHOP, assert_untroubled, entry, pin, projects, repository};
use crate::support::McpClient;
use crate::support::stored::{assert_fields, assert_mentions, assert_omits, column};
use crate::support::transcript::{claude_line, copilot_turn};

#[test]
fn a_session_inside_has_the_projects_memories_and_rules_with_the_daemon_up_or_down() {
    let world = machine();
    world.start_daemon();
    let shop = repository(&world, "my shop");
    pin(&world, &shop, "Prices are whole cents.");
    for rule in [["--command", "npm install"], ["--path", "src/generated"]] {
        world
            .ctxmgr(&["rule", "add", "--block", &format!("Avoid {}.", rule[1])])
            .args(rule)
            .dir(&shop)
            .ok();
    }
    let container = Container::of(&world, &shop, SHOP);
    for id in ["up", "down"] {
        let mut agent = container.agent(id);
        agent.cwd = format!("{SHOP}/src");
        assert_mentions(&agent.begin(), &["whole cents"]);
        assert!(agent.is_denied("Bash", json!({"command": "npm install"})));
        assert!(
            agent.is_denied("Write", json!({"file_path": format!("{SHOP}/src/generated/a.rs")}))
        );
        assert!(!agent.is_denied("Write", json!({"file_path": format!("{SHOP}/src/a.rs")})));
        agent.prompt("Fix the rounding of tax");
        agent.use_tool("Edit", json!({"file_path": format!("{SHOP}/src/tax.rs")}));
        world.ctxmgr(&["stop"]).ok();
    }
    world.start_daemon();
    for id in ["up", "down"] {
        let expected = json!({"projectName": "my shop", "worktree": shop, "files": ["src/tax.rs"]});
        assert_fields(&entry(&world, id), expected);
    }
    assert_eq!(projects(&world), [("my shop".to_owned(), json!([shop]))]);
    assert_untroubled(&world);
}

#[test]
fn commands_and_tools_inside_save_to_the_project_and_only_changed_code_is_stale() {
    let world = machine();
    world.start_daemon();
    let shop = repository(&world, "shop");
    let container = Container::of(&world, &shop, SHOP);
    let mut tools = McpClient::connect(container.ctxmgr(&["mcp"]));
    let card =
        json!({"title": "Tax rounding", "content": "`round_tax` in src/tax.rs rounds half up."});
    tools.call("contextmanager_save_card", card);
    world.stop_daemon();
    assert_mentions(
        &container.ctxmgr(&["card", "add", "Herons", "--content", "Queued."]).ok(),
        &["Queued"],
    );
    world.start_daemon();
    assert_eq!(world.titles_found(&shop, "herons"), ["Herons"]);

    let hit = |project: &str| {
        container.ctxmgr(&["search", "--json", "-p", project, "rounding"]).json()["results"][0]
            .take()
    };
    for project in [".", SHOP, shop.to_str().unwrap()] {
        assert_eq!(hit(project)["title"], "Tax rounding");
        assert_omits(&hit(project).to_string(), &["is gone", "has changed"]);
    }
    world.file("user/code/shop/src/tax.rs", "pub fn round_tax() -> u64 {\n    0\n}\n");
    assert_mentions(&hit(".").to_string(), &["has changed"]);
    world.file("user/code/shop/src/tax.rs", super::TAX);
    world.stop_daemon();
    container.ctxmgr(&["start"]).ok();
    assert_eq!(hit(".")["title"], "Tax rounding");
    assert_omits(&hit(".").to_string(), &["is gone", "deleted", "has changed"]);
    assert_eq!(projects(&world), [("shop".to_owned(), json!([shop]))]);
}

#[test]
fn one_path_in_two_containers_and_on_the_machine_is_three_projects() {
    let world = machine();
    world.start_daemon();
    let [shop, bakery, app] = ["shop", "bakery", "app"].map(|name| repository(&world, name));
    let notes = [(&shop, "Sell shoes."), (&bakery, "Bake bread."), (&app, "Ship apps.")];
    notes.iter().for_each(|(root, note)| pin(&world, root, note));
    let containers =
        [&shop, &bakery].map(|root| Container::of(&world, root, app.to_str().unwrap()));
    for daemon in ["outside", "none", "inside"] {
        for (container, (_, own)) in containers.iter().zip(notes) {
            let told = container.agent(&format!("{daemon} {own}")).begin();
            assert!(
                notes.iter().all(|(_, it)| told.contains(it) == (*it == own)),
                "{daemon}: {told}"
            );
        }
        world.ctxmgr(&["stop"]).ok();
        if daemon == "none" {
            containers[0].ctxmgr(&["start"]).ok();
        }
    }
}

#[test]
fn a_clone_that_only_its_container_has_is_known_by_its_remote() {
    let world = machine();
    world.start_daemon();
    let shop = repository(&world, "shop");
    world.git(&shop, &["remote", "add", "origin", "git@example.invalid:me/shop.git"]);
    pin(&world, &shop, "Prices are whole cents.");
    let containers = ["shop", "bakery"].map(|name| {
        let container = Container::of(&world, &world.folder("empty"), "/mnt");
        container.shell(&format!(
            "mkdir -p /work/app/src; git init -qb topic /work/app; cd /work/app
             git remote add origin https://me:marzipan@example.invalid/me/{name}.git"
        ));
        container
    });
    for (container, project) in containers.iter().zip(["shop", "app"]) {
        let mut agent = container.agent(project);
        agent.cwd = "/work/app/src".to_owned();
        assert_eq!(agent.begin().contains("whole cents"), project == "shop");
        agent.prompt("Add the refunds");
        agent.use_tool("Write", json!({"file_path": "/work/app/src/refund.rs"}));
        agent.send("Stop", json!({"last_assistant_message": "I added `refund` in src/refund.rs."}));
        let expected =
            json!({"projectName": project, "branch": "topic", "files": ["src/refund.rs"]});
        assert_fields(&entry(&world, project), expected);
    }
    assert_eq!(world.files_containing("marzipan"), [""; 0].map(std::path::PathBuf::from));
    assert_untroubled(&world);
    world.stop_daemon();
    let mut later = containers[0].agent("later");
    later.cwd = "/work/app".to_owned();
    assert_mentions(&later.begin(), &["whole cents"]);
}

#[test]
fn commands_are_stored_with_outside_paths_and_told_with_the_sessions_own() {
    let world = machine();
    world.start_daemon();
    let shop = repository(&world, "shop");
    pin(&world, &shop, &format!("Run {}/check.sh first.", shop.display()));
    let container = Container::of(&world, &shop, SHOP);
    let mut agent = container.agent("s");
    assert_mentions(&agent.begin(), &[&format!("Run {SHOP}/check.sh")]);
    agent.use_tool("Bash", json!({"command": format!("cd {SHOP}/src && /usr/bin/make")}));
    let command = format!("cd {}/src && /usr/bin/make", shop.display());
    assert_mentions(&json!(world.events()).to_string(), &[&command]);
}

#[test]
fn transcripts_that_the_daemon_cannot_read_still_give_replies_and_imports() {
    let world = machine();
    world.start_daemon();
    let shop = repository(&world, "shop");
    let container = Container::of(&world, &shop, SHOP);
    let write = |path: &str, text: String| {
        container.run(&["sh", "-c", r#"cat >"$0""#, path]).stdin(text).ok()
    };
    let transcript = format!("{USER_HOME}/events.jsonl");
    write(&transcript, copilot_turn("Why round down?", "Because the bank does."));
    let mut agent = container.agent("");
    for event in ["userPromptSubmitted", "agentStop", "preCompact"] {
        let fields = json!({
            "sessionId": "live", "session_id": null, "timestamp": ctxmgr_core::time::now(),
            "prompt": "Why round down?", "transcriptPath": transcript,
        });
        agent.send_as("copilot-cli", event, fields);
    }
    assert_mentions(&json!(world.events()).to_string(), &["Because the bank does."]);

    let past = [("user", "Why cents?"), ("assistant", "Floats drift.")].map(|(role, text)| {
        claude_line(role, text).replacen(
            '{',
            &format!(r#"{{"sessionId":"past","cwd":"{SHOP}","#),
            1,
        )
    });
    write("/tmp/past.jsonl", past.concat());
    container.ctxmgr(&["import", "/tmp/past.jsonl"]).ok();
    let events = world.events();
    assert!(column(&events, "sessionId").contains(&"past".to_owned()));
    assert!(events.iter().all(|event| event["cwd"] == json!(shop)), "{events:?}");
    assert_untroubled(&world);
}
