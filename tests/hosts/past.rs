//! Importing the transcripts that the real agents write.

use std::fs;

use ctxmgr_core::text::{RECALL_CLOSE, RECALL_OPEN};
use serde_json::Value;

use crate::rig::{Agent, Run, Step, Turn, in_sandbox};

#[test]
fn four_agents_transcripts_fill_an_empty_home_and_a_fix_reaches_a_new_session() {
    in_sandbox(|sandbox| {
        let problems = ["region", "locale", "currency", "timezone"];
        for (agent, key) in Agent::ALL.into_iter().zip(problems) {
            let script = format!(
                "grep -q {key} {key}.ini || {{ echo 'error: the {key} is not configured'; exit 1; }}\n"
            );
            sandbox.write(format!("shop/{key}.sh"), &script);
            let check = || agent.shell(&format!("sh {key}.sh"));
            let file = sandbox.project.join(format!("{key}.ini"));
            let write = agent.write_file(&file, &format!("{key} = north-7\n"));
            let reply = Step::say(&format!("The {key} is set."));
            sandbox.turn(agent, &format!("Get {key} going."), [check(), write, check(), reply]);
        }
        assert!(!sandbox.home.join(".contextmanager").exists());

        sandbox.installer().run().succeeded();
        assert!(sandbox.stored("event").is_empty());
        let import = || sandbox.ctxmgr(&["import", "--history", "--json"]).run().succeeded().json();
        assert_eq!(import()["imported"], 4 * 5);
        let (fixes, observations) = (sandbox.stored("fix"), sandbox.stored("observation"));
        for (agent, key) in Agent::ALL.into_iter().zip(problems) {
            for (memories, words) in [(&fixes, " = north-7"), (&observations, " is set.")] {
                let own = memories.iter().filter(|memory| {
                    memory["origin"] == format!("{}-plugin", agent.id())
                        && memory["project"] == "shop"
                        && memory["content"].as_str().unwrap().contains(&format!("{key}{words}"))
                });
                assert_eq!(own.count(), 1, "{agent:?}: {memories:#?}");
            }
        }

        // Each meets the error that another agent once fixed.
        for (agent, key) in Agent::ALL.into_iter().zip(problems.into_iter().rev()) {
            fs::remove_file(sandbox.project.join(format!("{key}.ini"))).unwrap();
            let steps = [agent.shell(&format!("sh {key}.sh")), Step::say("It fails.")];
            let turn = sandbox.turn(agent, "Go on.", steps);
            let fix = format!("{key} = north-7");
            assert!(!turn.first_request().contains(&fix), "{agent:?}");
            assert!(turn.last_request().contains(&fix), "{agent:?}");
        }
        // Hooks have reported these sessions, so their transcripts add nothing.
        let again = import();
        assert_eq!([&again["transcripts"], &again["imported"]], [8, 0], "{again}");
    });
}

#[test]
fn turns_that_gemini_cli_wrote_again_when_it_compacted_count_once() {
    in_sandbox(|sandbox| {
        let gemini = Agent::GeminiCli;
        let turn = |options: &[&str], n: usize, padding: usize| {
            let prompt = format!("Question {n}.{}", " Take care.".repeat(padding));
            let steps = [gemini.shell("true"), Step::say(&format!("Answer {n}."))];
            sandbox.turn_with(gemini, options, &prompt, steps)
        };
        turn(&[], 1, 4_000);
        turn(&["--resume", "latest"], 2, 0);
        let file = sandbox.home.join(".gemini/settings.json");
        let mut settings: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        settings["model"]["compressionThreshold"] = 0.001.into();
        fs::write(file, settings.to_string()).unwrap();
        let request = turn(&["--resume", "latest"], 3, 0).first_request();
        assert!(request.contains("Answer 2.") && !request.contains("Take care."), "no compaction");

        let report = sandbox.ctxmgr(&["import", "--history", "--json"]).run().succeeded().json();
        let observations = sandbox.stored("observation");
        let replies: Vec<&Value> = observations.iter().map(|memory| &memory["content"]).collect();
        assert_eq!(replies, ["Answer 1.", "Answer 2.", "Answer 3."]);
        let mut events = sandbox.stored("event");
        events.retain(|event| !event["type"].as_str().unwrap().ends_with("-compact"));
        assert_eq!(events.len(), 3 * 3, "{report}: {events:#?}");
    });
}

#[test]
fn what_a_fork_has_from_its_parent_is_stored_once() {
    in_sandbox(|sandbox| {
        let claude = Agent::ClaudeCode;
        sandbox.turn(claude, "First?", [claude.shell("true"), Step::say("One.")]);
        sandbox.turn_with(
            claude,
            &["--continue", "--fork-session"],
            "Second?",
            [Step::say("Two.")],
        );

        let report = sandbox.ctxmgr(&["import", "--history", "--json"]).run().succeeded().json();
        assert_eq!([&report["transcripts"], &report["imported"]], [2, 5], "{report}");
        let [first, second] = &sandbox.stored("observation")[..] else { panic!("{report}") };
        assert_eq!([&first["content"], &second["content"]], ["One.", "Two."]);
        assert_ne!(first["sessionId"], second["sessionId"]);
    });
}

/// Our blocks in the first request of a turn.
fn told(turn: &Turn) -> Vec<String> {
    let request = turn.first_request();
    let blocks =
        request.split(RECALL_OPEN).skip(1).filter_map(|rest| rest.split_once(RECALL_CLOSE));
    blocks.map(|(block, _)| block.to_owned()).collect()
}

#[test]
fn after_an_import_agents_are_told_the_task_and_the_recap_and_nothing_else() {
    const VAT: &str = "Make the cart total include VAT.";
    const EXPORT: &str = "Write an export of invoices as CSV for the accountants.";
    in_sandbox(|sandbox| {
        let (claude, codex) = (Agent::ClaudeCode, Agent::Codex);
        sandbox.git(&["config", "user.name", "Test"]);
        sandbox.git(&["config", "user.email", "test@example.invalid"]);
        sandbox.replace_program("pytest", "[ -e cart.py ] || { echo 'FAILED test_vat'; exit 1; }");
        let write = |agent: Agent, name| agent.write_file(&sandbox.project.join(name), "x = 1\n");
        let steps = [
            claude.shell("pytest -k vat"),
            write(claude, "cart.py"),
            claude.shell("pytest"),
            Step::say("The total now has VAT. All tests pass."),
        ];
        sandbox.turn(claude, VAT, steps);
        let commit = claude.shell("git add -A && git commit -m 'Add VAT'");
        let steps = [commit, Step::say("Committed. Push it with --force-with-lease.")];
        sandbox.turn_with(claude, &["--continue"], "commit and push", steps);
        let steps = [write(codex, "export.py"), Step::say("The export writes a row per invoice.")];
        sandbox.turn(codex, EXPORT, steps);
        sandbox.installer().run().succeeded();
        sandbox.ctxmgr(&["import", "--history"]).run().succeeded();

        for agent in [claude, codex] {
            let [start] = &told(&sandbox.turn(agent, "commit and push", []))[..] else {
                panic!("{agent:?} was told something about a chore")
            };
            for part in ["Last finished tasks", VAT, "Add VAT", EXPORT] {
                assert!(start.contains(part), "{agent:?} was not told {part:?}: {start}");
            }
            for part in ["Blocked", "Unfinished", "test_vat", "--force-with-lease"] {
                assert!(!start.contains(part), "{agent:?} was told {part:?}: {start}");
            }
            let blocks = told(&sandbox.turn(agent, "Where did we leave off?", []));
            let [_, recap] = &blocks[..] else { panic!("{agent:?}: {blocks:#?}") };
            for part in ["Recap of the tasks", VAT, EXPORT, "a row per invoice"] {
                assert!(recap.contains(part), "{agent:?} was not told {part:?}: {recap}");
            }
        }

        // An imported session goes on live, with a new task, and compacts.
        let tasks = sandbox.ctxmgr(&["recap", "--json"]).run().succeeded().json();
        let resume = ["--resume", tasks["tasks"][0]["sessionId"].as_str().unwrap()];
        let limit = "Add rate limiting to the login endpoint.";
        sandbox.turn_with(claude, &resume, limit, [Step::say("1. By address\n2. By account")]);
        sandbox.turn_with(claude, &resume, "do option 2", [write(claude, "login.py")]);
        sandbox.turn_with(claude, &resume, "/compact", []);
        let state = told(&sandbox.turn_with(claude, &resume, "go on", [])).concat();
        for part in [&format!("Goal: {limit}"), "Chose: By account", "login.py"] {
            assert!(state.contains(part), "{part:?} is missing from: {state}");
        }
        assert!(!state.contains("Failing"), "{state}");
    });
}
