//! What one agent learns, the next agent is told.

use std::path::Path;
use std::time::Duration;
use std::{env, iter};

use serde_json::json;

use crate::rig::Agent::{ClaudeCode, CopilotCli};
use crate::rig::{REPOSITORY, Run, Sandbox, in_sandbox};

const CONVENTION: &str = "Prices are whole cents, never floats.";

#[test]
fn a_convention_saved_in_claude_code_reaches_copilot_cli() {
    in_sandbox(|sandbox| {
        install(sandbox);

        let convention = json!({
            "category": "patterns", "title": "Money", "content": CONVENTION, "confidence": "confirmed",
        });
        let mut steps = ClaudeCode.mcp("contextmanager_learn_convention", convention);
        steps.push(ClaudeCode.shell("echo passed $((40 + 2)) tests"));
        steps.push(ClaudeCode.shell("echo error: broke $((6 * 9)) carts >&2; exit 3"));
        sandbox.turn(ClaudeCode, "Fix the cart total.", steps);

        let card = json!({"title": "Refunds", "content": "A refund needs the id of its order."});
        let steps = CopilotCli.mcp("contextmanager_save_card", card);
        let copilot = sandbox.turn(CopilotCli, "How should prices be stored for refunds?", steps);
        assert_eq!(copilot.first_request().matches(CONVENTION).count(), 1);
        assert_eq!(copilot.last_request().matches(CONVENTION).count(), 1);

        let (conventions, cards) = (sandbox.stored("convention"), sandbox.stored("card"));
        assert_eq!((conventions.len(), cards.len()), (1, 1));
        assert_eq!(conventions[0]["project"], "shop");
        assert_eq!(cards[0]["project"], "shop");

        let events = json!(sandbox.stored("event")).to_string();
        assert!(events.contains("broke 54 carts"), "{events}");
        assert!(events.contains("echo passed") && !events.contains("passed 42 tests"), "{events}");

        let page =
            sandbox.command("curl").args(["-sSf", "127.0.0.1:4717/status"]).run().succeeded();
        assert_eq!(count_on(&page.stdout, "sessions"), Some(2), "{page}");
        assert_eq!(count_on(&page.stdout, "projects"), Some(1), "{page}");

        assert_eq!(sandbox.git(&["status", "--ignored", "--porcelain"]), "");
    });
}

/// Plain `./install.sh` when `tests/run` asks for it; otherwise without the release build.
fn install(sandbox: &Sandbox) {
    if env::var_os("CONTEXTMANAGER_TEST_RELEASE").is_none() {
        sandbox.installer().run().succeeded();
        return;
    }
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    let path =
        iter::once(&*sandbox.path_dir).chain([toolchain, "/usr/bin".as_ref(), "/bin".as_ref()]);
    let own_home = env::home_dir().unwrap();
    let folder = |variable, default| env::var_os(variable).unwrap_or(own_home.join(default).into());
    sandbox
        .command("./install.sh")
        .args(["--no-model", "--no-service"])
        .current_dir(REPOSITORY)
        .env("PATH", env::join_paths(path).unwrap())
        .env("CARGO_HOME", folder("CARGO_HOME", ".cargo"))
        .env("RUSTUP_HOME", folder("RUSTUP_HOME", ".rustup"))
        .env("CARGO_TARGET_DIR", Sandbox::built_dir().parent().unwrap())
        .env("CARGO_NET_OFFLINE", "true")
        .run_within(Duration::from_secs(20 * 60))
        .succeeded();
}

/// The number on the line of the status page that starts with `label`.
fn count_on(page: &str, label: &str) -> Option<u64> {
    let line = page.lines().find(|line| line.trim().to_lowercase().starts_with(label))?;
    line.split_whitespace().last()?.parse().ok()
}
