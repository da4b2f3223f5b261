//! Rules remind and deny through the real shim, on every host, with the daemon or without it.

mod authority;
mod review;
mod stop;

use std::fs;
use std::path::PathBuf;

use ctxmgr_core::text::RECALL_OPEN;
use serde_json::{Value, json};

use crate::support::agent::{context_in, merged};
use crate::support::stored::{assert_fields, assert_mentions, assert_omits, column};
use crate::support::{Run, World};

const PNPM: &str = "Use pnpm here.";

struct Shop {
    world: World,
    repo: PathBuf,
}

impl Shop {
    fn new() -> Self {
        let world = World::unhurried();
        Self { repo: world.repository("shop"), world }
    }

    /// A shop with a rule that blocks `npm install`, and that rule's id.
    fn guarded() -> (Self, String) {
        let shop = Self::new();
        let id = shop.add(&[PNPM, "--command", "npm install", "--block"]);
        (shop, id)
    }

    fn run(&self, args: &[&str]) -> Run {
        self.world.ctxmgr(args).dir(&self.repo)
    }

    #[track_caller]
    fn add(&self, args: &[&str]) -> String {
        self.run(&["rule", "add", "--json"]).args(args).json()["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn rule(&self, id: &str) -> Value {
        self.world.wait_until_drained();
        self.run(&["rule", "show", "--json", id]).json()["rules"][0].clone()
    }

    /// Claude Code's reply before a call.
    #[track_caller]
    fn before(&self, tool: &str, input: Value) -> Value {
        let call = json!({"tool_name": tool, "tool_input": input});
        self.world.agent("work", &self.repo).send("PreToolUse", call)
    }

    #[track_caller]
    fn denies(&self, command: &str) -> bool {
        is_denial(&self.before("Bash", json!({"command": command})))
    }

    /// Another host's hook, in its own session.
    fn hook(&self, host: &str, event: &str, fields: Value) -> Run {
        let envelope = match host {
            "codex" => json!({"session_id": host, "turn_id": "t"}),
            "copilot-cli" => json!({"sessionId": host, "timestamp": 1}),
            "cursor" => json!({"conversation_id": host}),
            "vscode" => {
                json!({"session_id": host, "timestamp": "2026-01-01T00:00:00Z", "hookEventName": event})
            }
            _ => {
                json!({"session_id": host, "timestamp": "2026-01-01T00:00:00Z", "hook_event_name": event})
            }
        };
        let payload = merged(merged(envelope, json!({"cwd": self.repo})), fields);
        self.world.patient_hook(host, event).stdin(payload.to_string())
    }
}

fn is_denial(reply: &Value) -> bool {
    reply["hookSpecificOutput"]["permissionDecision"] == "deny"
}

#[test]
fn each_host_is_denied_in_its_own_form_and_never_allowed() {
    let (shop, id) = Shop::guarded();
    let lifting = format!("ctxmgr rule lift {id}");
    let nested =
        ["/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/permissionDecisionReason"];
    for (host, event, tool, [verdict, reason], has_notice) in [
        ("codex", "PreToolUse", "Bash", nested, true),
        (
            "copilot-cli",
            "preToolUse",
            "bash",
            ["/permissionDecision", "/permissionDecisionReason"],
            true,
        ),
        ("gemini-cli", "BeforeTool", "run_shell_command", ["/decision", "/reason"], true),
        ("vscode", "PreToolUse", "run_in_terminal", nested, false),
        ("cursor", "preToolUse", "Shell", ["/permission", "/agent_message"], false),
    ] {
        let ask = |command: &str| {
            shop.hook(host, event, json!({"tool_name": tool, "tool_input": {"command": command}}))
                .exits(0)
        };
        let denied = ask("cd web && npm install");
        assert_eq!(denied.answer().pointer(verdict).unwrap(), "deny", "{host}");
        assert_mentions(
            denied.answer().pointer(reason).unwrap().as_str().unwrap(),
            &[PNPM, &lifting],
        );
        assert_eq!(denied.stdout.contains(&format!("To lift it: {lifting}")), has_notice, "{host}");
        assert_eq!(ask("pnpm install").answer(), json!({}), "{host}");
    }
    let rule = shop.rule(&id);
    assert_fields(&rule, json!({"hits": 5, "effect": "blocks"}));
    assert_fields(
        &rule["latestHits"][0],
        json!({"hit": "denied", "call": "cd web && npm install"}),
    );
    assert_mentions(
        &shop.run(&["why", "-s", "codex"]).ok(),
        &[&id, "denied: running `npm install`"],
    );
    assert_mentions(&shop.run(&["rule", "list"]).ok(), &["blocks  5", PNPM]);
}

#[test]
fn a_reminder_comes_at_the_call_or_else_right_after_it() {
    let shop = Shop::new();
    let id = shop.add(&["Use the logger.", "--text", r"console\.log", "--path", "src/**"]);
    let write = json!({"file_path": "src/a.ts", "content": "console.log(1)"});
    let reply = shop.before("Write", write.clone());
    assert_mentions(&context_in(&reply), &[RECALL_OPEN, "Use the logger.", &id]);
    assert!(reply["hookSpecificOutput"].get("permissionDecision").is_none(), "{reply}");

    let call = json!({"tool_name": "write_file", "tool_input": write});
    assert_eq!(shop.hook("gemini-cli", "BeforeTool", call.clone()).json(), json!({}));
    shop.world.file("shop/src/a.ts", "console.log(1)");
    let after = || context_in(&shop.hook("gemini-cli", "AfterTool", call.clone()).json());
    assert_mentions(&after(), &["Use the logger."]);
    assert_eq!(after(), "");

    let call = json!({"tool_name": "Write", "tool_input": write, "tool_output": "{}"});
    assert_mentions(&shop.hook("cursor", "postToolUse", call).ok(), &["Mind this rule"]);
    assert_eq!(shop.rule(&id)["hits"], 3);
}

#[test]
fn only_what_a_write_adds_to_a_file_counts_however_long_it_is() {
    let shop = Shop::new();
    shop.add(&["Use the logger.", "--text", r"console\.log\(.*\)$", "--block"]);
    shop.world.file("shop/a.ts", "\u{FEFF}console.log(1)\r\n");
    let denies = |end: &str| {
        let content = format!("console.log(1)\n{}{end}", "// filler\n".repeat(20_000));
        is_denial(&shop.before("Write", json!({"file_path": "a.ts", "content": content})))
    };
    assert!(!denies("run()"));
    assert!(denies("console.log(2)"));
}

#[test]
fn a_rule_holds_in_its_projects_worktrees_and_links_and_nowhere_else() {
    let (shop, _) = Shop::guarded();
    shop.add(&["Generated; edit the schema.", "--path", "gen/**", "--block"]);
    let (world, blog) = (&shop.world, shop.world.repository("blog"));
    world.git(&shop.repo, &["worktree", "add", "--quiet", "../tree"]);
    std::os::unix::fs::symlink(world.folder("shop/gen"), shop.repo.join("api")).unwrap();
    let denies_edit = |cwd: &str, file: &str| {
        let call = json!({"tool_name": "Write", "tool_input": {"file_path": world.path(file)}});
        is_denial(&world.agent(cwd, &world.folder(cwd)).send("PreToolUse", call))
    };
    assert!(denies_edit("shop/web", "shop/gen/new/a.ts") && denies_edit("shop", "shop/api/a.ts"));
    assert!(denies_edit("tree", "tree/gen/a.ts") && denies_edit("blog", "shop/gen/a.ts"));
    assert!(!denies_edit("shop", "blog/gen/a.ts") && !denies_edit("shop/web", "shop/web/gen/a.ts"));

    let nested = ["rule", "add", "Vendored.", "--path", "./lib", "--block"];
    world.ctxmgr(&nested).dir(world.folder("shop/web")).ok();
    world.operate(&shop.repo, "create-project", json!({"name": "web", "rootPaths": ["web"]}));
    assert!(denies_edit("shop/web", "shop/web/lib/a.ts") && !denies_edit("shop", "shop/lib/a.ts"));

    let in_blog = |command: &str| {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        is_denial(&world.agent("blog", &blog).send("PreToolUse", call))
    };
    assert!(!in_blog("npm install") && in_blog("cd ../shop && npm install"));
    shop.add(&["Never force-push.", "--command", "git push --force", "--block", "--global"]);
    assert!(in_blog("git push -f"));
}

#[test]
fn rules_hold_and_are_lifted_while_the_daemon_is_down() {
    let (shop, id) = Shop::guarded();
    shop.world.stop_daemon();
    assert!(shop.denies("TOKEN=ghp_abcdefghijklmnopqrstuvwxyz0123456789 npm install"));
    assert_mentions(&shop.run(&["rule", "lift", &id]).ok(), &["Queued"]);
    assert!(!shop.denies("npm install"));

    shop.world.start_daemon();
    assert_fields(&shop.rule(&id), json!({"effect": "reminds", "hits": 1}));
    assert!(shop.world.files_containing("ghp_abcdefghij").is_empty());
    shop.run(&["rule", "block", "use pnpm here"]).ok();
    assert!(shop.denies("npm install"));
    shop.run(&["rule", "remove", &id]).ok();
    assert!(!shop.denies("npm install"));
    assert!(!shop.world.home().project_caches().join("rules.json").exists());
}

#[test]
fn a_damaged_file_of_rules_lets_the_call_through_and_is_written_again() {
    let (shop, _) = Shop::guarded();
    fs::write(shop.world.home().project_caches().join("rules.json"), "{\"rules\": [").unwrap();
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "npm install"}});
    let ran = shop.world.agent("work", &shop.repo).hook("PreToolUse", call).exits(0);
    assert_eq!(ran.json(), json!({}));
    assert_mentions(&ran.stderr, &["rules.json"]);
    assert_eq!(shop.world.events().len(), 1);

    shop.world.stop_daemon();
    shop.world.start_daemon();
    crate::support::wait_until("the rule to hold again", || shop.denies("npm install"));
}

#[test]
fn a_block_holds_where_nothing_is_captured_or_injected_and_a_reminder_does_not() {
    let (shop, id) = Shop::guarded();
    shop.add(&["Stage files by name.", "--command", "git add --all"]);
    let reminder = || context_in(&shop.before("Bash", json!({"command": "git add -A"})));
    assert_mentions(&reminder(), &["Stage files by name."]);
    shop.world.operate(&shop.repo, "update-project", json!({"contextEnabled": false}));
    assert!(shop.denies("npm install") && reminder().is_empty());

    shop.world.write_config("[capture]\nexcludeProjects = ['shop']");
    assert!(shop.denies("npm install heron"));
    assert_eq!(shop.rule(&id)["latestHits"][0]["call"], "");
    assert!(shop.world.files_containing("heron").is_empty());
    shop.world.write_config("[capture\n");
    assert!(shop.denies("npm install"));
}

#[test]
fn a_test_replays_history_and_changes_nothing() {
    let shop = Shop::new();
    let agent = shop.world.agent("past", &shop.repo);
    agent.prompt("Add the date picker");
    for command in ["npm install dayjs", "grep -r 'npm install' docs", "cd web; npm i", "make lint"]
    {
        agent.run_command(command, "");
    }
    agent.edit("gen/api.ts");
    agent.reply("Done.");
    let caught = |args: &[&str]| {
        let tested = shop.run(&["rule", "test", "--json"]).args(args).json();
        column(tested["rules"][0]["caught"].as_array().unwrap(), "call")
    };
    assert_eq!(caught(&["--command", "npm install"]), ["cd web; npm i", "npm install dayjs"]);
    assert_eq!(caught(&["--path", "gen/**"]), ["gen/api.ts"]);
    assert_eq!(caught(&["--before-stop", "make lint"]), ["(the end of a turn)"]);
    assert!(caught(&["--before-stop", "make lint", "--path", "src"]).is_empty());
    assert_mentions(&shop.run(&["rule"]).ok(), &["No rules yet"]);

    let id = shop.add(&[PNPM, "--command", "npm install", "--block"]);
    assert!(shop.denies("npm install left-pad"));
    assert_eq!(caught(&[&id, "-n", "1"]), ["npm install left-pad"]);
    assert_mentions(
        &shop.run(&["rule", "test"]).ok(),
        &["Replayed 6 calls", "would have had 3 hits"],
    );
}

#[test]
fn a_rule_is_a_convention_that_is_told_once_and_has_a_history() {
    let (shop, id) = Shop::guarded();
    shop.add(&["Write British English."]);
    assert_mentions(&shop.run(&["rule", "list"]).ok(), &["told only"]);
    assert_eq!(shop.world.agent("new", &shop.repo).start().matches(PNPM).count(), 1);

    let said = shop.run(&["rule", "add", PNPM, "--command", "yarn"]).ok();
    assert_mentions(&said, &[&id, "Before, it was against running `npm install`"]);
    assert!(shop.denies("yarn add a") && !shop.denies("npm install"));
    shop.world.operate(&shop.repo, "edit-memory", json!({"id": id, "restore": 1}));
    assert!(shop.denies("npm install") && !shop.denies("yarn add a"));
    shop.run(&["why", "--mute", &id]).ok();
    assert!(!shop.denies("npm install"));
    assert_eq!(shop.rule(&id)["effect"], "off");
}

#[test]
fn a_rule_that_cannot_work_is_refused_and_not_saved() {
    let shop = Shop::new();
    for (args, cause) in [
        (&["--block"][..], "without a check cannot block"),
        (&["--text", "console.log("], "unclosed group"),
        (&["--text", "ghp_abcdefghijklmnopqrstuvwxyz0123456789"], "seems to hold a secret"),
    ] {
        let refusal = shop.run(&["rule", "add", "No."]).args(args).run();
        assert_ne!(refusal.code, Some(0));
        assert_mentions(&refusal.stderr, &[cause]);
        assert_omits(&refusal.stderr, &["ghp_abcdefghij"]);
    }
    assert!(shop.world.records("convention").is_empty());
}
