//! Input that is damaged, huge or not to be captured.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::stored::column;
use crate::support::{World, wait_for};

#[test]
fn damaged_text_is_repaired() {
    let world = World::running();
    let prompts: [(&[u8], &[u8]); 3] =
        [(b"\xEF\xBB\xBF", b"marked"), (b"", b"bad \xFF byte"), (b"", br"half \ud83d pair")];
    for (start, prompt) in prompts {
        let payload = [start, br#"{"session_id":"s","prompt":""#, prompt, b"\"}\r\n"].concat();
        world.patient_hook("claude-code", "UserPromptSubmit").stdin(payload).json();
    }
    let expected = ["marked", "bad \u{FFFD} byte", "half \u{FFFD} pair"];
    assert_eq!(column(&world.events(), "text"), expected);
}

fn nested_call(depth: usize) -> String {
    let input = format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    format!(r#"{{"session_id":"s","tool_name":"T","tool_input":{input}}}"#)
}

#[test]
fn an_unusable_payload_is_set_aside_and_the_host_goes_on() {
    let world = World::running();
    let oversized = format!(r#"{{"prompt":"{}"}}"#, "a".repeat(64 << 20));
    for payload in ["".into(), "{\"cut".into(), "[1]".into(), nested_call(5_000), oversized] {
        assert_eq!(world.hook("claude-code", "PostToolUse").stdin(payload).json(), json!({}));
    }
    let reasons = column(&world.lines_set_aside(), "reason");
    assert_eq!(reasons.len(), 4, "{reasons:?}");
    for cause in ["64 MiB", "recursion limit", "not a JSON object", "not valid JSON"] {
        assert!(reasons.iter().any(|reason| reason.contains(cause)), "{cause}: {reasons:?}");
    }
    assert!(world.events().is_empty());
}

#[test]
fn a_payload_just_within_the_nesting_limit_is_stored_and_can_be_exported() {
    let world = World::new();
    let send = || {
        for depth in 123..=126 {
            world.patient_hook("claude-code", "PostToolUse").stdin(nested_call(depth)).json();
        }
    };
    send();
    world.start_daemon();
    send();
    assert_eq!(world.events().len(), 8);
}

#[test]
fn wrong_arguments_do_not_fail_the_host() {
    let world = World::running();
    for (host, event) in [("no-such-host", "Stop"), ("claude-code", "NoSuchEvent")] {
        let output = world.hook(host, event).stdin(r#"{"session_id":"s"}"#).ok();
        assert!(matches!(output.trim(), "" | "{}"), "{output}");
    }
    assert!(world.events().is_empty());
}

#[test]
fn a_host_that_writes_late_and_never_closes_its_pipe_is_captured() {
    let world = World::running();
    let mut command = world.hook("claude-code", "UserPromptSubmit").into_command();
    let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(300));
    let mut input = hook.stdin.take().unwrap();
    input.write_all(br#"{"session_id":"s","prompt":"late"}"#).unwrap();
    assert!(wait_for("the hook to exit", || hook.try_wait().unwrap()).success());
    assert_eq!(column(&world.events(), "text"), ["late"]);
}

#[test]
fn long_fields_keep_their_ends_and_base64_becomes_a_marker() {
    let world = World::new();
    let shop = world.repository("shop");
    world.keep_all_output();
    let long = format!("first line\n{}last line", "a línea of output\n".repeat(40_000));
    let base64 = "iVBORw0KGgoAAAANSUhEUgAA+/9j4AQSkZJRg7xQ".repeat(200);
    let send = || {
        world.agent("s", &shop).run_command(&long, &long);
        world.agent("s", &shop).run_command("cat logo", &format!("before {base64} after"));
    };
    send();
    world.start_daemon();
    world.wait_until_drained();
    send();
    let events = world.events();
    assert_eq!(events.len(), 4);
    for pair in events.chunks(2) {
        for field in [&pair[0]["output"], &pair[0]["input"]["command"]] {
            let text = field.as_str().unwrap();
            assert!((8 << 10..=16 << 10).contains(&text.len()), "{} bytes", text.len());
            assert!(text.starts_with("first line") && text.ends_with("last line"));
        }
        let image = pair[1]["output"].as_str().unwrap();
        assert!(
            image.len() < 100 && image.contains("base64") && image.ends_with("after"),
            "{image}"
        );
    }
}

#[test]
fn a_session_off_the_record_leaves_only_its_mark() {
    let world = World::new().with_autostart().with_env("CONTEXTMANAGER_DISABLE", "1");
    let reply = world.agent("s", &world.repository("shop")).send("SessionStart", json!({}));
    assert_eq!(reply, json!({}));
    let left = ctxmgr_core::recovery::entries(world.home().root());
    assert_eq!(left, [world.path("cm/off-the-record")]);
}
