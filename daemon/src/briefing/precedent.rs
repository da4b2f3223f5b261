//! Chooses the one earlier decision that bears on a prompt, from a conversation or a commit, and
//! gives it in its current form.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::text::{estimate_tokens, one_line};
use ctxmgr_core::time;

use super::compose::Item;
use super::relevance;
use crate::analysis::language::{decision, disagreement, parts, subject};
use crate::error::Result;
use crate::features::conclusions::{AGENT, USER};
use crate::features::{commits, disagreements};
use crate::search::query::Query;
use crate::search::{self, Match, Ranking, SearchEngine};
use crate::store::filter::Filter;
use crate::store::memories::MemoryRow;
use crate::store::{Db, Visibility};

const KINDS: [Kind; 2] = [Kind::Conclusion, Kind::Commit];
/// A memory of one of these kinds may change what an earlier one says.
const AMENDING_KINDS: [Kind; 5] =
    [Kind::Conclusion, Kind::Commit, Kind::Decision, Kind::Card, Kind::Convention];
const MAX_JUDGED: usize = 3;
const MAX_AMENDMENTS: usize = 4;
/// A change is about an earlier text that has this share of its rare words, and this share of the
/// best earlier text's score.
const SAME_SUBJECT: f64 = 0.1;
const NEAR_BEST: f64 = 0.8;
/// A sentence is left alone by an amendment that has less than this share of its words.
const UNTOUCHED: f64 = 0.25;
const TOPIC_CHARS: usize = 70;

/// Where a precedent is looked for.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub engine: &'a SearchEngine,
    pub visibility: &'a Visibility,
    pub folder: Option<&'a Path>,
    /// How long git may take to say whether a commit is in the checkout.
    pub git_timeout: Duration,
}

/// A memory in its current form.
pub struct Current {
    pub row: MemoryRow,
    /// The memory that it has amended, if it stands in for one.
    pub amended: Option<Memory>,
}

impl Setting<'_> {
    async fn holds(&self, db: &mut Db, row: &MemoryRow) -> Result<bool> {
        Ok(disagreements::is_told(&row.memory)
            && (row.memory.kind != Kind::Commit
                || commits::holds(
                    &self.engine.services.gate(),
                    db,
                    row,
                    self.folder,
                    self.git_timeout,
                )
                .await?))
    }

    /// Returns the conclusion or commit that is close enough to a prompt, with the prompt's query
    /// and the reason for the choice.
    pub async fn closest(
        &self,
        db: &mut Db,
        prompt: &str,
        timeout: Duration,
        is_usable: impl Fn(&Memory) -> bool,
    ) -> Result<Option<(MemoryRow, String)>> {
        let filter = Filter { kinds: KINDS.into(), ..Filter::new(self.visibility) };
        let ranking = search::search(self.engine, db, &filter, prompt, MAX_JUDGED, timeout).await?;
        let usable = ranking.matches.into_iter().filter(|found| is_usable(&found.row.memory));
        for found in usable.take(MAX_JUDGED) {
            if let Some(reason) = relevance::close_precedent(&found, &ranking.query, prompt)
                && self.holds(db, &found.row).await?
            {
                return Ok(Some((found.row, reason)));
            }
        }
        Ok(None)
    }

    /// Follows a memory through what has later been said against it. `quoted` is the part of it that
    /// would be told, if not all would.
    pub async fn current(
        &self,
        db: &mut Db,
        row: MemoryRow,
        mut quoted: Option<&str>,
    ) -> Result<Current> {
        let mut current = Current { row, amended: None };
        for _ in 0..MAX_AMENDMENTS {
            let Some(later) = self.amendment(db, &current.row.memory, quoted.take()).await? else {
                break;
            };
            current.amended = Some(std::mem::replace(&mut current.row, later).memory);
        }
        Ok(current)
    }

    async fn amendment(
        &self,
        db: &mut Db,
        old: &Memory,
        quoted: Option<&str>,
    ) -> Result<Option<MemoryRow>> {
        let claimed = disagreements::claims(old);
        // Two saved memories are compared when one is saved, and a person may have let both stand.
        let kinds =
            if old.kind.is_curated() { vec![Kind::Conclusion] } else { AMENDING_KINDS.into() };
        let filter = Filter { kinds, since: Some(old.updated + 1), ..Filter::new(self.visibility) };
        let ranking = self.like(db, [&old.title, quoted.unwrap_or(&old.content)], &filter).await?;
        for Match { row, .. } in ranking.matches.into_iter().take(MAX_JUDGED) {
            let later = disagreements::claims(&row.memory);
            let mut said = later.lines().filter(|line| !line.starts_with(AGENT));
            let is_announced = KINDS.contains(&old.kind)
                && said.any(decision::announces_change)
                && self.is_subject_of(db, old, &row.memory).await?;
            if (is_announced || disagreement::between(&claimed, &later))
                && self.holds(db, &row).await?
            {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// Returns whether, of all that came before a change, this memory is what it speaks of.
    async fn is_subject_of(&self, db: &mut Db, old: &Memory, change: &Memory) -> Result<bool> {
        let until = Some(change.updated - 1);
        let filter = Filter { kinds: AMENDING_KINDS.into(), until, ..Filter::new(self.visibility) };
        let ranking = self.like(db, [&change.title, &change.content], &filter).await?;
        let overlap = ranking.query.overlap(&old.title, &old.content);
        let is_best = |found: &Match| found.row.memory.id == old.id && found.score >= NEAR_BEST;
        Ok(ranking.matches.iter().any(is_best)
            && overlap.shared.len() >= 2
            && overlap.rare_coverage >= SAME_SUBJECT)
    }

    /// Ranks memories by the words that they share with a title and a text. An agent's
    /// account is left out, since it lists all that was touched on the way.
    async fn like(
        &self,
        db: &mut Db,
        [title, text]: [&str; 2],
        filter: &Filter<'_>,
    ) -> Result<Ranking> {
        let said = text.lines().filter(|line| !line.starts_with(AGENT));
        let text = [title].into_iter().chain(said).collect::<Vec<_>>().join("\n");
        search::search(self.engine, db, filter, &text, MAX_JUDGED, Duration::ZERO).await
    }
}

impl Current {
    /// Makes the item, which takes at most `tokens` if any whole line or sentence fits in those.
    pub fn item(&self, query: &Query, mut reason: String, tokens: usize) -> Item {
        let (memory, mut title) = (&self.row.memory, heading(&self.row.memory));
        if let Some(old) = &self.amended {
            title += &format!(" (this changes what was said on {})", time::date(old.updated));
            reason += &format!("; amends {}", old.id);
        }
        let head = Memory { title, content: String::new(), ..memory.clone() };
        let item = |text: &str| Item::memory(&head, text, 2, reason.clone());
        let fits = |text: &str| estimate_tokens(&item(text).text) <= tokens;
        let mut text = match memory.kind {
            Kind::Conclusion => best_lines(&memory.content, query, fits),
            _ => first_sentences(&memory.content, fits),
        };
        let untouched = self.amended.as_ref().map(|old| untouched(old, memory)).unwrap_or_default();
        let with_rest = format!("{text}\nUnchanged from before: {untouched}");
        if !untouched.is_empty() && fits(&with_rest) {
            text = with_rest;
        }
        item(&text)
    }
}

fn heading(memory: &Memory) -> String {
    match (memory.kind, &memory.commit) {
        (Kind::Conclusion, _) if memory.content.contains(&memory.title) => {
            "Settled in a conversation".to_owned()
        }
        (Kind::Conclusion, _) => {
            format!("Settled in a conversation on \"{}\"", one_line(&memory.title, TOPIC_CHARS))
        }
        (Kind::Commit, Some(id)) => {
            format!("Commit {} \"{}\" says", id.get(..7).unwrap_or(id), memory.title)
        }
        _ => memory.title.clone(),
    }
}

/// Returns the item of a commit, of at most `tokens`.
pub fn commit_item(row: MemoryRow, reason: String, tokens: usize) -> Item {
    Current { row, amended: None }.item(&Query::default(), reason, tokens)
}

/// Returns the whole lines that fit, in their order. The closing account and the person's last
/// words come first, and then the words that have most in common with the prompt.
fn best_lines(content: &str, query: &Query, fits: impl Fn(&str) -> bool) -> String {
    let lines: Vec<&str> = content.lines().collect();
    let last_words = lines.iter().rposition(|line| line.starts_with(USER));
    let worth = |place: usize| match place {
        _ if Some(place) == last_words => 3.0,
        _ if lines[place].starts_with(AGENT) => 2.0,
        _ => query.share(query.found_in(lines[place])) + 0.1 * place as f64 / lines.len() as f64,
    };
    let mut ranked: Vec<usize> = (0..lines.len()).collect();
    ranked.sort_by(|a, b| worth(*b).total_cmp(&worth(*a)));
    let joined = |chosen: &[usize]| {
        let kept = lines.iter().enumerate().filter(|(place, _)| chosen.contains(place));
        kept.map(|(_, line)| *line).collect::<Vec<_>>().join("\n")
    };
    let mut chosen = Vec::new();
    for place in ranked {
        chosen.push(place);
        if !fits(&joined(&chosen)) {
            chosen.pop();
        }
    }
    if chosen.is_empty() { first_sentences(content, fits) } else { joined(&chosen) }
}

fn first_sentences(content: &str, fits: impl Fn(&str) -> bool) -> String {
    if fits(content) {
        return content.to_owned();
    }
    let cuts = parts(content).into_iter().map(|part| format!("{} …", &content[..part.span.end]));
    cuts.take_while(|text| fits(text)).last().unwrap_or_else(|| content.to_owned())
}

/// Returns the person's earlier sentences that an amendment does not speak of.
fn untouched(old: &Memory, amendment: &Memory) -> String {
    let spoken: HashSet<String> = subject(&disagreements::claims(amendment)).into_iter().collect();
    let is_untouched = |sentence: &String| {
        let stems = subject(sentence);
        let shared = stems.iter().filter(|stem| spoken.contains(*stem)).count();
        stems.len() >= 2 && (shared as f64) < UNTOUCHED * stems.len() as f64
    };
    let said = old.content.lines().filter_map(|line| line.strip_prefix(USER));
    let sentences =
        said.flat_map(parts).filter(|part| !part.is_question()).map(|part| part.plain());
    sentences.filter(is_untouched).collect::<Vec<_>>().join(" ")
}
