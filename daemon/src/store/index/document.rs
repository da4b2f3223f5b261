//! A memory as the index sees it: its terms, and how much each one counts.

use std::collections::HashMap;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::hosts::payload::readable;
use ctxmgr_core::time;

use super::layout::{self, Entry, Term};
use crate::fault::Result;
use crate::store::sql::{Json, params};
use crate::store::{Db, projects};
use crate::terms;

/// High, so that a word's first occurrence counts for most.
const TITLE_WEIGHT: u8 = 4;
const BODY_WEIGHT: u8 = 2;
const NEIGHBOUR_WEIGHT: u8 = 1;
const NEIGHBOUR_BYTES: usize = 600;
const MOST_KNOWN_WORDS: usize = 30_000;

/// Empty for a memory that is gone.
#[derive(Default)]
pub struct Document {
    pub entry: Entry,
    /// In order, each a term above a byte of weight.
    weighted: Box<[u64]>,
}

impl Document {
    pub fn terms(&self) -> impl ExactSizeIterator<Item = (Term, u8)> {
        self.weighted.iter().map(|packed| (packed >> 8, *packed as u8))
    }

    pub fn weight(&self, term: Term) -> Option<u8> {
        let at = self.weighted.binary_search_by_key(&term, |packed| packed >> 8);
        at.ok().map(|at| self.weighted[at] as u8)
    }
}

/// Remembers each word's terms, since stemming is most of the work.
#[derive(Default)]
pub struct Analyst {
    known: HashMap<Box<str>, Box<[Term]>, foldhash::fast::RandomState>,
    found: Vec<u64>,
}

impl Analyst {
    pub fn document(&mut self, db: &mut Db, seq: i64) -> Result<Document> {
        let sql = "SELECT project_id, fields, content FROM memories WHERE seq = ?";
        let row: Option<(Option<String>, Json<Memory>, String)> = db.first(sql, [seq])?;
        let Some((project, Json(memory), content)) = row else { return Ok(Document::default()) };
        self.found.clear();
        self.add(&memory.title, TITLE_WEIGHT);
        for text in [&content, &memory.folder].into_iter().chain(&memory.tags).chain(&memory.files)
        {
            self.add(text, BODY_WEIGHT);
        }
        let details = ["relatedSymbols", "alternativesRejected", "what", "prompt"];
        let details = details.iter().filter_map(|key| memory.details.get(*key)).map(readable);
        // A short prompt is its observation's title already.
        details.filter(|text| *text != memory.title).for_each(|text| self.add(&text, BODY_WEIGHT));
        if memory.kind == Kind::Observation {
            self.add(&time::format_utc(memory.created, "%-d %B %Y"), BODY_WEIGHT);
            for text in neighbours(db, seq, &project, &memory)? {
                self.add(&text[..text.floor_char_boundary(NEIGHBOUR_BYTES)], NEIGHBOUR_WEIGHT);
            }
        }
        let project = projects::number(db, project.as_deref())?.unwrap_or_default();
        let entry =
            Entry::new(self.found.len(), memory.kind, project, memory.is_global, memory.archived);
        self.found.sort_unstable();
        let summed = |same: &[u64]| {
            let weight = same.iter().fold(0, |sum, packed| (*packed as u8).saturating_add(sum));
            same[0] >> 8 << 8 | u64::from(weight)
        };
        let weighted = self.found.chunk_by(|a, b| a >> 8 == b >> 8).map(summed).collect();
        Ok(Document { entry, weighted })
    }

    fn add(&mut self, text: &str, weight: u8) {
        for word in terms::words(text) {
            let weighted = |term: &Term| term << 8 | u64::from(weight);
            if let Some(known) = self.known.get(word) {
                self.found.extend(known.iter().map(weighted));
                continue;
            }
            let mut hashes = Vec::new();
            terms::scan(word, |term| hashes.push(layout::hash(&term.text)));
            self.found.extend(hashes.iter().map(weighted));
            if self.known.len() < MOST_KNOWN_WORDS && word.len() <= terms::LONGEST_WORD {
                self.known.insert(word.into(), hashes.into());
            }
        }
    }
}

/// A turn often makes sense only with the one before or after it.
fn neighbours(
    db: &mut Db,
    seq: i64,
    project: &Option<String>,
    turn: &Memory,
) -> Result<Vec<String>> {
    let sql = "SELECT substr(content, 1, ?4) FROM memories WHERE +project_id IS ?3 AND seq IN (
            (SELECT max(seq) FROM memories WHERE session_id = ?1 AND kind = 'observation' AND seq < ?2),
            (SELECT min(seq) FROM memories WHERE session_id = ?1 AND kind = 'observation' AND seq > ?2))";
    db.all(sql, params![turn.session_id, seq, project, NEIGHBOUR_BYTES])
}
