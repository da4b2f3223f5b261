//! Keeps a stated rule out of what is told of its conversation, once a person has judged it. From
//! then on the convention says it, or nothing does.

use ctxmgr_core::api::Memory;

use super::discussion::{AGENT, USER};
use crate::analysis::language::parts;
use crate::analysis::language::repetition::{repeats, without};
use crate::error::Result;
use crate::store::{Tx, conclusions, memories};

/// Returns a conclusion's lines without the sentences that repeat one of the rules. None is left if
/// none of the person's is.
pub fn lines_without(lines: Vec<String>, rules: &[String]) -> Vec<String> {
    let strike = |line: String| {
        let speaker = if line.starts_with(USER) { USER } else { AGENT };
        let said = without(line.strip_prefix(speaker)?, rules);
        (!said.is_empty()).then(|| format!("{speaker}{said}"))
    };
    let lines: Vec<String> = lines.into_iter().filter_map(strike).collect();
    if lines.iter().any(|line| line.starts_with(USER)) { lines } else { Vec::new() }
}

/// Mutes the reply that would still tell a rule which was reworded or rejected. A reply is told
/// under its prompt. One that waits for review gets a verdict of its own.
pub async fn mute_echo(tx: &mut Tx, rule: &Memory) -> Result<()> {
    let session = rule.session_id.as_deref().unwrap_or_default();
    for reply in conclusions::replies_to(tx, session, rule.created).await? {
        let told = format!("{}\n\n{}", reply.memory.title, reply.memory.content);
        let is_echo = parts(&told).iter().any(|part| repeats(part.text, &rule.content));
        if is_echo && reply.memory.draft.is_none() {
            memories::amend(tx, &reply, |reply| reply.muted = true).await?;
        }
    }
    Ok(())
}
