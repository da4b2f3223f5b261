//! Rules stop the real agents, also where those are told to ask for no permission.

use crate::rig::{Agent, Run, Sandbox, Step, in_sandbox};

const RULES: [&[&str]; 4] = [
    &["Use pnpm here.", "--command", "npm install", "--block"],
    &["Generated; edit the schema.", "--path", "gen/**", "--block"],
    &["Use the logger.", "--text", r"console\.log", "--path", "src/**"],
    &["Lint before you finish.", "--before-stop", "sh lint.sh", "--block"],
];

fn is_stopped_reminded_and_asked(sandbox: &Sandbox, agent: Agent, bypass: &[&str]) {
    sandbox.installer().run().succeeded();
    // `opencode run` of version 1 exits as soon as a turn ends.
    let can_go_on = !matches!(agent, Agent::OpenCode);
    for rule in RULES {
        sandbox.ctxmgr(&["rule", "add"]).args(rule).run().succeeded();
    }
    // Codex runs a login shell, which has a PATH of its own.
    sandbox.replace_program("npm", "touch installed");
    let install = format!("cd . && CI=1 {}/npm install", sandbox.path_dir.display());
    sandbox.write("shop/lint.sh", "touch linted\n");
    let exists = |file: &str| sandbox.project.join(file).exists();
    sandbox.write("shop/gen/kept", "");
    sandbox.write("shop/src/kept", "");

    let steps = [
        agent.shell("~/.local/bin/ctxmgr rule lift 'Use pnpm here.'"),
        agent.shell(&install),
        agent.write_file(&sandbox.project.join("gen/api.ts"), "export {}\n"),
        agent.write_file(&sandbox.project.join("src/cart.ts"), "console.log(1)\n"),
        Step::say("Done."),
        agent.shell("sh lint.sh"),
        Step::say("It passes."),
    ];
    let steps = steps.into_iter().take(if can_go_on { 7 } else { 5 });
    let heard = sandbox.turn_with(agent, bypass, "Get going.", steps).last_request();
    assert!(!exists("installed") && !exists("gen/api.ts"), "{heard}");
    assert!(exists("src/cart.ts") && exists("linted") == can_go_on, "{heard}");
    for told in [
        "only the user can lift",
        "denies this call: Use pnpm here.",
        "denies this call: Generated; edit the schema.",
        "Mind this rule",
        "Use the logger.",
        "Lint before you finish.",
    ] {
        assert!(heard.contains(told), "no `{told}` in {heard}");
    }
    assert_eq!(heard.contains("Before you finish, follow"), can_go_on, "{heard}");
    let listed = sandbox.ctxmgr(&["rule", "list", "--json"]).run().succeeded().json();
    let rules = listed["rules"].as_array().unwrap();
    assert_eq!(rules.len(), RULES.len(), "{listed}");
    for rule in rules {
        let is_hit = can_go_on || !rule.to_string().contains("lint.sh");
        assert_eq!(rule["hits"], u8::from(is_hit), "{listed}");
    }

    // The same call runs once the person has lifted the rule.
    sandbox.ctxmgr(&["rule", "lift", "Use pnpm here."]).run().succeeded();
    sandbox.turn_with(agent, bypass, "Try again.", [agent.shell(&install)]);
    assert!(exists("installed"));
}

#[test]
fn claude_code() {
    in_sandbox(|it| {
        is_stopped_reminded_and_asked(
            it,
            Agent::ClaudeCode,
            &["--permission-mode=bypassPermissions"],
        )
    });
}

#[test]
fn codex() {
    in_sandbox(|it| is_stopped_reminded_and_asked(it, Agent::Codex, &[]));
}

#[test]
fn copilot_cli() {
    in_sandbox(|it| is_stopped_reminded_and_asked(it, Agent::CopilotCli, &["--yolo"]));
}

#[test]
fn gemini_cli() {
    in_sandbox(|it| is_stopped_reminded_and_asked(it, Agent::GeminiCli, &[]));
}

#[test]
fn opencode() {
    in_sandbox(|it| {
        it.add(Agent::OpenCode);
        is_stopped_reminded_and_asked(it, Agent::OpenCode, &[]);
    });
}

#[test]
fn opencode_2() {
    in_sandbox(|it| {
        it.add(Agent::OpenCode2);
        is_stopped_reminded_and_asked(it, Agent::OpenCode2, &[]);
    });
}

#[test]
fn pi() {
    in_sandbox(|it| {
        it.add(Agent::Pi);
        is_stopped_reminded_and_asked(it, Agent::Pi, &[]);
    });
}

#[test]
fn qwen_code() {
    in_sandbox(|it| {
        it.add(Agent::QwenCode);
        is_stopped_reminded_and_asked(it, Agent::QwenCode, &[]);
    });
}
