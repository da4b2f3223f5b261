//! Importing the transcripts that the real agents write.

use std::fs;

use serde_json::Value;

use crate::rig::{Agent, Run, Step, in_sandbox};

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
        assert_eq!(report["imported"], 3 * 3, "{:#?}", sandbox.stored("event"));
    });
}
