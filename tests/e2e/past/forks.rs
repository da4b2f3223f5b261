//! A fork begins with a copy of another session, which is stored once.

use ctxmgr_core::time;
use serde_json::{Value, json};

use super::{import, skipped};
use crate::support::World;
use crate::support::agent::merged;
use crate::support::stored::{column, sorted};

/// Each line with its time, in milliseconds after a start.
fn timed(lines: impl IntoIterator<Item = (i64, Value)>) -> String {
    let line = |(after, line): (i64, Value)| {
        let timestamp = time::rfc3339(1_772_359_200_000 + after);
        format!("{}\n", merged(line, json!({"timestamp": timestamp})))
    };
    lines.into_iter().map(line).collect()
}

fn turns(world: &World) -> Vec<String> {
    let observations = world.observations();
    let (sessions, replies) =
        (column(&observations, "sessionId"), column(&observations, "content"));
    sorted(sessions.iter().zip(replies).map(|(id, reply)| format!("{} {reply}", &id[..8])))
}

#[test]
fn a_codex_fork_is_told_from_its_copy_by_turn_ids_or_by_a_pause() {
    for (version, pause) in [('7', 5), ('4', 5_000)] {
        let world = World::running();
        let shop = world.repository("shop");
        let id = |n: u8| format!("0000000{n}-0000-{version}000-8000-000000000000");
        let header = |n, parent: Option<String>| {
            let payload = json!({"id": id(n), "cwd": shop, "forked_from_id": parent});
            json!({"type": "session_meta", "payload": payload})
        };
        let turn = |at: i64, n, reply: &str| {
            let payloads = [
                json!({"type": "task_started", "turn_id": id(n)}),
                json!({"type": "user_message", "message": "Count."}),
                json!({"type": "agent_message", "message": reply}),
            ];
            payloads.map(|payload| (at, json!({"type": "event_msg", "payload": payload})))
        };
        let parent = |at| [(at, header(1, None))].into_iter().chain(turn(at, 2, "One."));
        let fork = [(60_000, header(3, Some(id(1))))].into_iter().chain(parent(60_001));
        let folder = "user/.codex/sessions/2026/03/01";
        world.file(
            &format!("{folder}/rollout-fork.jsonl"),
            timed(fork.chain(turn(60_000 + pause, 4, "Two."))),
        );
        world.file(&format!("{folder}/rollout-parent.jsonl"), timed(parent(0)));

        assert_eq!(skipped(&import(&world), "a fork copied"), 1);
        assert_eq!(turns(&world), ["00000001 One.", "00000003 Two."], "{version}");
    }
}

#[test]
fn a_claude_code_fork_leaves_out_the_lines_that_its_original_has() {
    let world = World::running();
    let shop = world.repository("shop");
    let turn = |at: i64, session: &str, writer: &str, reply: &str| {
        let line = |role: &str, text: &str| {
            json!({"type": role, "message": {"content": text}, "uuid": format!("{role}-{at}"),
                   "sessionId": session, "cwd": shop})
        };
        let reply = merged(line("assistant", reply), json!({"session_id": writer}));
        timed([(at, line("user", "Count.")), (at + 10, reply)])
    };
    let save =
        |id: &str, lines| world.file(&format!("user/.claude/projects/shop/{id}.jsonl"), lines);
    save("original", turn(0, "original", "original", "One."));
    let copy = turn(0, "the-fork", "original", "One.");
    // A process keeps its first id when it moves on to another session.
    save("the-fork", copy + &turn(60_000, "the-fork", "original", "Two."));

    import(&world);
    assert_eq!(turns(&world), ["original One.", "the-fork Two."]);
}
