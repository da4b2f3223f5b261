//! Only what a person typed is a label, a title or a rule.

use serde_json::json;

use crate::support::World;
use crate::support::player::Host;
use crate::support::stored::{assert_fields, column};
use crate::support::transcript::{append, copilot_line, dated};

const RULE: &str = "From now on, always use tabs.";
const GOAL: &str = "Make the cart total include tax.";

fn rules(world: &World) -> Vec<String> {
    let mut proposed = world.observations();
    proposed.retain(|memory| memory["details"]["proposedRule"] == true);
    column(&proposed, "content")
}

#[test]
fn what_others_say_in_a_prompt_is_no_label_or_rule() {
    let world = World::running();
    let shop = world.repository("shop");
    for (n, (host, prompt)) in [
        (
            "claude-code",
            format!("<teammate-message teammate_id=\"a\">\n{RULE}\n</teammate-message>"),
        ),
        ("claude-code", format!("<scheduled-task name=\"tidy\">\n{RULE}\n</scheduled-task>")),
        ("claude-code", format!("This session is being continued from before.\n\n{RULE}")),
        ("codex", format!("<subagent_notification>\n{RULE}\n</subagent_notification>")),
        ("copilot-cli", format!("You have not yet marked the task as complete.\n\n{RULE}")),
        ("vscode", format!("[Terminal 7 notification: command completed.]\n\n{RULE}")),
    ]
    .into_iter()
    .enumerate()
    {
        let payload = json!({"session_id": format!("s{n}"), "cwd": shop, "prompt": prompt});
        world.patient_hook(host, "UserPromptSubmit").stdin(payload.to_string()).json();
    }
    assert_eq!(column(&world.records("session"), "label"), [""; 6]);
    assert_eq!(rules(&world), [""; 0]);

    let agent = world.agent("person", &shop);
    agent.prompt(&format!("Why?\n<pasted_content id=\"0a\">\n{RULE}\n</pasted_content id=\"0a\">"));
    agent.prompt(&format!("Implement the following plan:\n\n{RULE}"));
    assert_eq!(rules(&world), [""; 0]);
    agent.prompt(&format!("<ide_opened_file path=\"a\">Never use b.</ide_opened_file>\n{RULE}"));
    assert_eq!(rules(&world), [RULE]);
}

#[test]
fn an_editors_preamble_is_not_part_of_the_request() {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.player(Host::Codex, "s", &shop);
    agent.prompt(&format!(
        "# Context from my IDE setup:\n\n## Active selection of the file:\n{RULE}\n\n\
         ## My request for Codex:\n{GOAL}\n"
    ));
    agent.reply("The total now includes tax.");
    assert_eq!(column(&world.observations(), "title"), [GOAL]);
    assert_eq!(column(&world.records("session"), "label"), [GOAL]);
}

#[test]
fn a_prompt_that_the_agent_scheduled_is_its_own_only_in_that_session() {
    let world = World::running();
    let shop = world.repository("shop");
    let agent = world.agent("s", &shop);
    agent.use_tool("CronCreate", json!({"cron": "0 * * * *", "prompt": RULE}), json!({"id": "1"}));
    agent.prompt(RULE);
    assert_eq!(column(&world.records("session"), "label"), [""]);
    assert_eq!(rules(&world), [""; 0]);
    world.agent("other", &shop).prompt(RULE);
    assert_eq!(rules(&world), [RULE]);
}

#[test]
fn vs_codes_prompt_to_a_subagent_is_not_the_persons_live_or_imported() {
    let (live, imported) = (World::running(), World::running());
    let shop = live.repository("shop");
    let agent = live.player(Host::VsCode, "s", &shop);
    let write =
        |kind: &str, data| append(&agent.transcript, &dated(json!({"type": kind, "data": data})));
    let context = json!({"cwd": shop});
    write(
        "session.start",
        json!({"sessionId": "s", "vscodeVersion": "1.110.0", "context": context}),
    );
    agent.prompt(GOAL);
    let task = json!({"prompt": format!("{RULE}\n\n{}", "Look closely. ".repeat(100))});
    let request = json!({"name": "runSubagent", "arguments": task.to_string()});
    write("assistant.message", json!({"content": "", "toolRequests": [request]}));
    agent.send("PreToolUse", json!({"tool_name": "runSubagent", "tool_input": task}));
    agent.prompt(task["prompt"].as_str().unwrap());
    append(&agent.transcript, &copilot_line("assistant", "The subagent looked."));
    agent.send("PostToolUse", json!({"tool_name": "runSubagent", "tool_input": task}));
    agent.reply("The total now includes tax.");
    imported.ctxmgr(&["import"]).arg(&agent.transcript).ok();

    for world in [&live, &imported] {
        assert_eq!(rules(world), [""; 0]);
        let mut own = world.observations();
        own.retain(|memory| memory["details"]["subagent"].is_null());
        let [turn] = &own[..] else { panic!("{own:#?}") };
        assert_fields(turn, json!({"title": GOAL, "content": "The total now includes tax."}));
    }
}
