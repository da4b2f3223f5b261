//! A decision passes from one real agent to another, with no save by anyone.

use crate::rig::{Agent, Run, Sandbox, Step, in_sandbox};

/// The prompt that needs the decision.
pub const RELAPSE: &str = "Webhook deliveries to merchants time out again. Fix the webhook sender.";

/// Has the person reject 90 seconds and settle on 5, in one session of `agent`.
pub fn argue_out_the_timeout(sandbox: &Sandbox, agent: Agent) {
    let say = |options: &[&str], prompt: &str, reply: &str| {
        sandbox.turn_with(agent, options, prompt, [Step::say(reply)]);
    };
    say(
        &[],
        "Webhook deliveries to merchants time out under load. Look into the webhook sender.",
        "The webhook sender waits for each merchant. I will raise its timeout to 90 seconds.",
    );
    say(
        &["--continue"],
        "No, keep the webhook timeout at 5 seconds and queue the slow deliveries.",
        "Slow webhook deliveries go to a queue, and the timeout is 5 seconds.",
    );
}

#[test]
fn what_is_argued_out_in_claude_code_and_later_changed_reaches_codex_as_changed() {
    in_sandbox(|sandbox| {
        sandbox.installer().run().succeeded();
        argue_out_the_timeout(sandbox, Agent::ClaudeCode);
        sandbox.turn(
            Agent::ClaudeCode,
            "A correction on the webhook timeout: it is now 12 seconds, since large merchants need longer.",
            [Step::say("The webhook timeout is 12 seconds, and slow deliveries still go to the queue.")],
        );

        let request = sandbox.turn(Agent::Codex, RELAPSE, [Step::say("Done.")]).first_request();
        assert!(request.contains("it is now 12 seconds, since large merchants"), "{request}");
        assert!(!request.contains("at 5 seconds") && !request.contains("90 seconds"), "{request}");
        assert!(sandbox.stored("card").is_empty() && sandbox.stored("decision").is_empty());
    });
}
