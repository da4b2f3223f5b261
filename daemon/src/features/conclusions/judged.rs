//! Keeps a stated rule out of what is told of its conversation, once a person has judged it. From
//! then on the convention says it, or nothing does.

use std::collections::HashSet;

use ctxmgr_core::api::Memory;

use super::discussion::{AGENT, USER};
use crate::analysis::language::{parts, subject};
use crate::error::Result;
use crate::store::{Tx, conclusions, memories};

/// A sentence repeats a rule if the shorter of the two has this share of its subject in the other.
const REPEATED: f64 = 0.8;

fn repeats(sentence: &str, rule: &str) -> bool {
    let [said, ruled] = [sentence, rule].map(|text| HashSet::<String>::from_iter(subject(text)));
    let fewest = said.len().max(2).min(ruled.len());
    fewest > 0 && said.intersection(&ruled).count() as f64 >= REPEATED * fewest as f64
}

/// Returns a text without the sentences that repeat one of the rules.
pub fn without(text: &str, rules: &[String]) -> String {
    let mut kept = text.to_owned();
    for part in parts(text).into_iter().rev() {
        if rules.iter().any(|rule| repeats(part.text, rule)) {
            kept.replace_range(part.span, "");
        }
    }
    kept.trim().to_owned()
}

/// Does the same for a conclusion's lines. None is left if none of the person's is.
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
