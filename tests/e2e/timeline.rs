//! Tool events become typed entries, which can be queried.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::fixtures::recording;
use crate::support::stored::{assert_mentions, column, old_line};

#[test]
fn recordings_of_every_dialect_give_the_same_entries() {
    for (host, dialect, failure) in [
        ("claude-code", "claude-code", "post-tool-use-failure"),
        ("copilot-cli", "copilot-cli", "post-tool-use"),
        ("claude-code", "copilot-claude-format", "post-tool-use"),
    ] {
        let world = World::running();
        let shop = world.repository("shop");
        for (event, name) in [
            ("post-tool-use", "shell-ok"),
            (failure, "shell-exit-3"),
            ("post-tool-use-failure", "read-missing"),
            ("post-tool-use", "write"),
            ("post-tool-use", "edit"),
            ("post-tool-use", "todo"),
        ] {
            let payload = recording(dialect, &format!("{event}.{name}"), &shop);
            world.patient_hook(host, &event.replace('-', "")).stdin(payload.to_string()).json();
        }
        let entries = world.timeline(&shop, json!({}));
        let expected = ["bash_success", "bash_failure", "file_write", "file_edit", "todo_update"];
        assert_eq!(column(&entries, "type"), expected, "{dialect}");
        assert_eq!(entries[1]["detail"], "error: test cart_total failed");
        assert_eq!([&entries[2]["files"], &entries[3]["files"]], [&json!(["cart.txt"]); 2]);
        assert_mentions(&column(&entries, "summary")[4], &["Fix cart total"]);
    }
}

#[test]
fn tests_and_builds_are_judged_even_when_the_exit_code_is_hidden() {
    let world = World::running();
    let shop = world.repository("shop");
    let copilot = world.copilot("s", &shop);
    let runs = [
        ("cd web && CI=1 pnpm test", "3 passed", 0, "test_pass"),
        ("pytest -x", "", 1, "test_fail"),
        ("./gradlew assemble", "", 0, "build_success"),
        ("npx tsc", "", 2, "build_failure"),
        ("cargo test 2>&1 | tail -3", "test result: FAILED. 1 passed; 2 failed", 0, "test_fail"),
        ("make || true", "make: *** [all] Error 2", 0, "build_failure"),
        ("go test ./... | grep FAIL", "--- FAIL: TestCart", 0, "test_fail"),
        ("git commit -m 'fix cargo test'", "1 failed", 0, "bash_success"),
    ];
    for (command, output, exit_code, _) in runs {
        copilot.run_command(command, output, exit_code);
    }
    assert_eq!(column(&world.timeline(&shop, json!({})), "type"), runs.map(|run| run.3));
}

#[test]
fn old_queue_lines_count_even_with_their_json_cut_off() {
    let world = World::running();
    let shop = world.repository("shop");
    let calls = [
        ("Bash", r#"{"command":"cargo test"}"#, r#"{"stdout":"test result: ok. 2"}"#, "test_pass"),
        ("Bash", r#"{"command":"npm test","descr"#, r#"{"stdout":"a\nFAIL b.js\nc"#, "test_fail"),
        ("bash", r#"{"command":"cargo build --rel"#, r#"{"stderr":"error: no"#, "build_failure"),
        ("Write", r#"{"file_path":"src/a.rs","content":"fn a\"#, "", "file_write"),
        ("edit", r#"{"path":"src/b.rs","old_str":"x"#, "", "file_edit"),
    ];
    for (tool, input, response, _) in calls {
        let call = json!({"toolName": tool, "toolInput": input, "toolResponse": response});
        world.append_to_queue(old_line("PostToolUse", &shop, call));
    }
    let entries = world.timeline(&shop, json!({}));
    assert_eq!(column(&entries, "type"), calls.map(|call| call.3));
    assert_eq!(entries[3]["files"], json!(["src/a.rs"]));
}

#[test]
fn todos_are_followed_in_each_form() {
    let world = World::running();
    let shop = world.repository("shop");
    let check = |session: &Value| {
        let state = &world.operate(&shop, "resume", json!({"sessionId": session}))["snapshot"];
        assert_eq!(state["done"], json!(["Fix cart total"]), "{session}");
        assert_eq!(state["nextSteps"], json!(["Ship it"]), "{session}");
    };

    let lists = world.agent("lists", &shop);
    let todo = |content, status| json!({"content": content, "status": status});
    lists.use_tool("TodoWrite", json!({"todos": [todo("Dropped", "pending")]}), json!({}));
    let todos = [todo("Fix cart total", "completed"), todo("Ship it", "pending")];
    lists.use_tool("TodoWrite", json!({"todos": todos}), json!({}));
    check(&json!("lists"));

    let [create, update] = ["post-tool-use.task-create", "post-tool-use.task-update"]
        .map(|name| recording("claude-code", name, &shop));
    let tasks = world.agent(create["session_id"].as_str().unwrap(), &shop);
    tasks.send("PostToolUse", create.clone());
    tasks.use_tool("TaskCreate", json!({"subject": "Ship it"}), json!({"task": {"id": "2"}}));
    tasks.send("PostToolUse", update);
    check(&create["session_id"]);

    let copilot = world.copilot("sql", &shop);
    for query in [
        "INSERT INTO todos (id, title) VALUES ('a', 'Fix cart total'), ('b', 'Ship it'), ('c', 'x')",
        "UPDATE todos SET status = 'done' WHERE id = 'a'; DELETE FROM todos WHERE id = 'c'",
        "SELECT * FROM todos",
    ] {
        copilot.use_tool("sql", json!({"query": query}), "ok");
    }
    check(&json!("sql"));
}

#[test]
fn a_patch_names_all_of_its_files() {
    let world = World::running();
    let shop = world.repository("shop");
    let copilot = world.copilot("s", &shop);
    let patch = "*** Begin Patch\n*** Update File: a.rs\n*** Move to: c.rs\n@@\n-x\n+y\n\
        *** Delete File: b.rs\n*** End Patch";
    copilot.use_tool("apply_patch", json!(patch), "Done");
    copilot.use_tool("apply_patch", json!({"input": "*** Add File: new.rs\n+x"}), "Done");
    let entries = world.timeline(&shop, json!({}));
    assert_eq!(column(&entries, "type"), ["file_edit", "file_write"]);
    assert_eq!(entries[0]["files"], json!(["a.rs", "c.rs", "b.rs"]));
}

#[test]
fn queries_filter_by_keyword_file_and_session_within_the_project() {
    let world = World::running();
    let (shop, clinic) = (world.repository("shop"), world.repository("clinic"));
    world.keep_all_output();
    let (first, second) = (world.agent("first", &shop), world.agent("second", &shop));
    first.run_command("./deploy", "uploaded to bucket Héron, 100% of a[0]");
    first.edit("src/cart.rs");
    second.edit("src/tax.rs");
    second.operate("log-decision", json!({"what": "Cents", "why": "exact", "files": "src/tax.rs"}));
    second.operate("save-snapshot", json!({"workingOn": "Rounding"}));
    second.operate("log-entry", json!({"summary": "Asked finance"}));
    world.agent("third", &clinic).run_command("./deploy", "bucket héron");

    let types = |query| column(&world.timeline(&shop, query), "type");
    for keyword in ["DEPLOY", "hÉron bucket", "100%", "a[0]"] {
        assert_eq!(types(json!({"keyword": keyword})), ["bash_success"], "{keyword}");
    }
    assert_eq!(types(json!({"file": "tax"})), ["file_edit", "decision"]);
    let second = ["file_edit", "decision", "snapshot", "manual"];
    assert_eq!(types(json!({"sessionId": "second"})), second);

    let long = "é*".repeat(40_000);
    for text in ["*", "?", "_", "[a-z]", "[]", "\"", "^", "\\", "' OR 1=1 --", "NOT(", &long] {
        for field in ["keyword", "file"] {
            assert_eq!(types(json!({field: text})), [""; 0], "{field}: {text:.20}");
        }
    }
}
