//! Proposes as a rule what a person keeps asking for, in one session after another.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use crate::analysis::language::{Intent, Request, is_chore_stem};
use crate::analysis::rules::prose;
use crate::error::Result;
use crate::features::rules;
use crate::features::tasks::Turn;
use crate::policy::Gate;
use crate::store::sessions::SessionRow;
use crate::store::{Db, Tx, conclusions};

/// A request is proposed once this many other sessions have had it.
const OTHER_SESSIONS: usize = 2;
/// Two requests are the same if this share of all their words is in both.
const SAME: f64 = 0.7;
const LONGEST_BYTES: usize = 200;
const MIN_SUBJECT: usize = 3;

/// One sentence in which the person has asked for something.
pub struct Asked {
    at: i64,
    sentence: String,
    prompt: String,
    /// The sorted hashes of its subject's stems.
    terms: Vec<u32>,
    recurs: bool,
}

/// Returns the requests in some turns of a session, and says of each whether it recurs.
pub async fn find(db: &mut Db, session: &SessionRow, turns: &[Turn]) -> Result<Vec<Asked>> {
    let mut found: Vec<Asked> = turns.iter().flat_map(requests).collect();
    if found.is_empty() || session.project_id.is_none() {
        return Ok(Vec::new());
    }
    let earlier = conclusions::requests_elsewhere(db, session).await?;
    for asked in &mut found {
        let same = earlier.iter().filter(|(_, terms)| is_same(terms, &asked.terms));
        asked.recurs =
            same.map(|(session, _)| session).collect::<HashSet<_>>().len() >= OTHER_SESSIONS;
    }
    Ok(found)
}

/// Records the requests, and puts those that recur up for review.
pub async fn store(
    gate: &Gate<'_>,
    tx: &mut Tx,
    session: &SessionRow,
    found: Vec<Asked>,
) -> Result<()> {
    if found.is_empty() {
        return Ok(());
    }
    let hashed: Vec<(i64, &[u32])> =
        found.iter().map(|asked| (asked.at, &asked.terms[..])).collect();
    conclusions::note_requests(tx, session, &hashed).await?;
    for Asked { at, sentence, prompt, .. } in found.into_iter().filter(|asked| asked.recurs) {
        rules::put_up(gate, tx, session, (at, &prompt), vec![sentence]).await?;
    }
    Ok(())
}

fn requests(turn: &Turn) -> Vec<Asked> {
    let asked = |sentence: &str| {
        let request = Request::of(sentence);
        let particular = request.subject.iter().filter(|stem| !is_chore_stem(stem)).count();
        let is_request = matches!(request.intent, Intent::Standalone | Intent::FollowUp)
            && !request.is_question
            && request.subject.len() >= MIN_SUBJECT
            && particular >= 2;
        let mut terms: Vec<u32> =
            request.subject.iter().map(|stem| xxh3_64(stem.as_bytes()) as u32).collect();
        terms.sort_unstable();
        let (sentence, prompt) = (sentence.to_owned(), turn.request.text.clone());
        is_request.then_some(Asked { at: turn.at, sentence, prompt, terms, recurs: false })
    };
    let lines =
        if turn.plan.is_some() { Vec::new() } else { prose::typed_lines(&turn.request.text) };
    let sentences = lines.iter().flat_map(|line| prose::sentences(line));
    sentences.filter(|sentence| sentence.len() <= LONGEST_BYTES).filter_map(asked).collect()
}

fn is_same(one: &[u32], other: &[u32]) -> bool {
    let shared = one.iter().filter(|term| other.binary_search(term).is_ok()).count();
    shared as f64 >= SAME * (one.len() + other.len() - shared) as f64
}
