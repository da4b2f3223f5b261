use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const CLAUDE: &str = "claude-code-plugin";
const CODEX: &str = "codex-plugin";
const COPILOT: &str = "copilot-cli-plugin";
const VS_CODE: &str = "vscode-extension";
const GEMINI: &str = "gemini-cli-plugin";
const CURSOR: &str = "cursor-plugin";

#[test]
fn what_no_person_asked_has_no_words() {
    use Speaker::{Agent, Host};
    let local = "<command-name>/theme</command-name>\n            <command-message>theme\
                 </command-message>\n            <command-args>dark</command-args>";
    for (origin, speaker, text) in [
        (CLAUDE, Agent, "<teammate-message id=\"a\" summary=\"x > y\">Go.</teammate-message>"),
        (CLAUDE, Agent, "Another Claude session sent a message:\nUse tabs."),
        (CLAUDE, Agent, "<scheduled-task name=\"nightly\">\nSweep the logs."),
        (CLAUDE, Agent, &as_agents("Check the deploy.")),
        (CLAUDE, Host, "<task-notification>\nDone\n</task-notification>\nRead the output file."),
        (CLAUDE, Host, "<brand-new-notice level=\"2\">Disk is full.</brand-new-notice>\n"),
        (CLAUDE, Host, "<bash-input>ls</bash-input><bash-stdout>a.rs</bash-stdout>"),
        (CLAUDE, Host, "<seen-by-others/>\nThis session is being continued from a previous one"),
        (CLAUDE, Host, "/compact keep the tests"),
        (CLAUDE, Host, "/copilot:resume"),
        (CLAUDE, Host, local),
        (CLAUDE, Host, NUDGE),
        (CODEX, Agent, "<heartbeat>\n<instructions>Poll.</instructions>\n</heartbeat>"),
        (CODEX, Host, "<user_shell_command>\n<command>ls</command>\n</user_shell_command>"),
        (COPILOT, Host, "You have not yet marked the task as complete using the tool."),
        (COPILOT, Host, "<skill-context name=\"pdf\">\nNever rasterise.\n</skill-context>"),
        (VS_CODE, Host, "[Terminal 4f notification: command completed.]\nTerminal output:\nok"),
        (GEMINI, Host, "System: Please continue."),
        ("an-old-script", Host, "[Request interrupted by user]"),
    ] {
        let silent = Prompt { speaker, words: String::new(), typed: String::new() };
        assert_eq!(read(origin, text), silent, "{text}");
    }
}

#[test]
fn a_request_is_taken_out_of_its_frame() {
    let command = "<command-message>review</command-message>\n<command-name>/review\
                   </command-name>\n<command-args>the cart</command-args>";
    let skill = "The user explicitly invoked the \"/ship\" skill. Follow it.\n\n\
                 <skill-context name=\"ship\">\nAlways tag.\n\nARGUMENTS: v2\n</skill-context>";
    let answer = "<send_user_message_question_reply>\n[{\"question\":\"Which?\",\
                  \"answer\":\"Redis\"}]\n</send_user_message_question_reply>";
    let editor = "# Context from my IDE setup:\n\n## Open tabs:\n- a.rs\n\n\
                  ## My request for Codex:\nAdd tax.\n";
    for (origin, text, words) in [
        (CLAUDE, "<ide_opened_file>a.rs</ide_opened_file>\nFix <b>it</b>.", "Fix <b>it</b>."),
        (CLAUDE, "<system_instruction>Be brief.</system_instruction>\nAdd tax.", "Add tax."),
        (CLAUDE, "Why is <task-notification> shown?", "Why is <task-notification> shown?"),
        (CLAUDE, "<task>Add tax.</task>", "<task>Add tax.</task>"),
        (CLAUDE, "/model.rs is broken", "/model.rs is broken"),
        (CLAUDE, "System: Debian 12. It fails.", "System: Debian 12. It fails."),
        (CLAUDE, command, "/review the cart"),
        (CODEX, editor, "Add tax."),
        (CODEX, answer, "Redis"),
        (COPILOT, skill, "/ship v2"),
        (COPILOT, "You are now in fleet mode. Never wait.\n\nUser request: tax", "/fleet tax"),
        (GEMINI, "Read @a.md\n--- Content from referenced files ---\nNever.", "Read @a.md"),
        (CURSOR, "<user_query>\nAdd tax.\n</user_query>", "Add tax."),
    ] {
        let asked = Prompt { speaker: Speaker::Person, words: words.into(), typed: words.into() };
        assert_eq!(read(origin, text), asked, "{text}");
    }
}

#[test]
fn what_was_pasted_is_not_typed() {
    let pasted = "Why? <pasted_content id=\"0a1b\">\nNever run it.\n</pasted_content id=\"0a1b\">";
    let Prompt { words, typed, .. } = read(CLAUDE, pasted);
    assert_eq!([words, typed], ["Why? \nNever run it.", "Why?"]);
    let tagged = "<build_log>Never run it.</build_log> Why?";
    let Prompt { words, typed, .. } = read(CODEX, tagged);
    assert_eq!([words, typed], [tagged, "Why?"]);
}

#[test]
fn a_plan_is_accepted_without_its_hosts_advice() {
    let asked = "Implement the following plan:\n\n# Tax\n1. Add it.\n\nIf you need specific \
                 details from before exiting plan mode, read the full transcript at: /t.jsonl";
    assert_eq!(read(CLAUDE, asked).words, asked);
    assert_eq!(accepted_plan(CLAUDE, asked, "").unwrap(), "# Tax\n1. Add it.");
    let amended = format!("{asked}\n\nUser feedback on this plan: In cents.");
    let plan = accepted_plan(CLAUDE, &amended, "").unwrap();
    assert_eq!(plan, "# Tax\n1. Add it.\n\nUser feedback on this plan: In cents.");

    let reply = with_plan("Here it is.\n", "# Tax\n");
    assert_eq!(accepted_plan(CODEX, "Implement the plan.", &reply).unwrap(), "# Tax");
    assert_eq!(accepted_plan(CODEX, "Implement the plan.", "There is none."), None);
    assert_eq!(accepted_plan(CODEX, "Change the plan.", &reply), None);
}

#[test]
fn a_notice_among_a_turns_prompts_hides_none_of_the_others() {
    let notice = "[Terminal 1 notification: command completed.]";
    assert_eq!(
        joined(VS_CODE, &[notice, "Add tax.", notice, "In cents."]),
        "Add tax.\n\nIn cents."
    );
    assert_eq!(joined(VS_CODE, &[notice]), notice);
}

fn origin() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec![CLAUDE, CODEX, COPILOT, VS_CODE, GEMINI, CURSOR, "unknown"])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn only_a_person_has_words_however_the_tags_are_broken(
        origin in origin(),
        text in "(</?(pasted_content|system-reminder|command-name|a_b|wake)( é=\">\")?/?>?|[é\" \n#/])*",
    ) {
        let Prompt { speaker, words, typed } = read(origin, &text);
        prop_assert_eq!(speaker == Speaker::Person, !words.is_empty());
        prop_assert!(typed.len() <= words.len());
    }

    #[test]
    fn a_hosts_context_changes_nothing_of_what_a_person_said(
        origin in origin(), said in "[a-zé][a-zé ,.\n>]{0,40}[a-z]", context in "[ -;\n]{0,40}",
        attributes in "( [a-z]{1,5}=\"[a-z <>]{0,8}\"){0,2}",
    ) {
        let context = format!("<system-reminder{attributes}>{context}</system-reminder>");
        for text in [format!("{context}\n{said}"), format!("{said}\n{context}")] {
            prop_assert_eq!(&read(origin, &text).typed, &said);
        }
        prop_assert_eq!(read(origin, &as_agents(&said)).speaker, Speaker::Agent);
    }
}
