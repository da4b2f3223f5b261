//! A memory as the index sees it: its terms, and how much each one counts.

use std::collections::HashMap;

use ctxmgr_core::api::Kind;
use ctxmgr_core::hosts::payload::readable;
use ctxmgr_core::{details, time};

use super::layout::{self, DocumentInfo, Term};
use crate::analysis::inflection::Signs;
use crate::analysis::terms;
use crate::error::Result;
use crate::store::{Db, postings};

/// The weights are high, so that a word's first occurrence counts for most.
const TITLE_WEIGHT: u8 = 4;
const BODY_WEIGHT: u8 = 2;
const NEIGHBOUR_WEIGHT: u8 = 1;
const NEIGHBOUR_BYTES: usize = 600;
/// A memory's language is told from this much of its content.
const SAMPLE_BYTES: usize = 600;
const MAX_KNOWN_WORDS: usize = 30_000;

/// The weighted terms of a memory. A deleted memory has none.
#[derive(Default)]
pub struct Document {
    pub info: DocumentInfo,
    /// The terms, sorted. Each is packed as `term << 8 | weight`.
    weighted: Box<[u64]>,
}

impl Document {
    /// Returns each distinct term with its weight.
    pub fn terms(&self) -> impl ExactSizeIterator<Item = (Term, u8)> {
        self.weighted.iter().map(|packed| (packed >> 8, *packed as u8))
    }

    /// Returns a term's weight, or `None` if the memory lacks it.
    pub fn weight(&self, term: Term) -> Option<u8> {
        let at = self.weighted.binary_search_by_key(&term, |packed| packed >> 8);
        at.ok().map(|at| self.weighted[at] as u8)
    }
}

/// Turns memories into documents. It caches each word's terms, since stemming is most of the work.
#[derive(Default)]
pub struct Analyzer {
    known: HashMap<Box<str>, Box<[Term]>, foldhash::fast::RandomState>,
    found: Vec<u64>,
}

impl Analyzer {
    /// Gives the documents of these memories to `take`, in this order, until it answers false.
    pub async fn read(
        &mut self,
        db: &mut Db,
        seqs: &[i64],
        mut take: impl FnMut(i64, Document) -> bool,
    ) -> Result<()> {
        postings::sources(db, seqs, NEIGHBOUR_BYTES, |source| {
            take(source.seq, self.document(source))
        })
        .await
    }

    fn document(&mut self, source: postings::Source) -> Document {
        let postings::Source { project, memory: Some(memory), content, neighbours, .. } = source
        else {
            return Document::default();
        };
        self.found.clear();
        self.add(&memory.title, TITLE_WEIGHT);
        for text in [&content, &memory.folder].into_iter().chain(&memory.tags).chain(&memory.files)
        {
            self.add(text, BODY_WEIGHT);
        }
        let details = [
            details::RELATED_SYMBOLS.name,
            details::ALTERNATIVES_REJECTED.name,
            details::WHAT.name,
            details::PROMPT.name,
        ];
        let details = details.iter().filter_map(|key| memory.details.get(*key)).map(readable);
        // A short prompt is its observation's title already.
        details.filter(|text| *text != memory.title).for_each(|text| self.add(&text, BODY_WEIGHT));
        if memory.kind == Kind::Observation {
            self.add(&time::format_utc(memory.created, "%-d %B %Y"), BODY_WEIGHT);
            for text in neighbours {
                self.add(&text[..text.floor_char_boundary(NEIGHBOUR_BYTES)], NEIGHBOUR_WEIGHT);
            }
        }

        let info = DocumentInfo::new(
            self.found.len(),
            memory.kind,
            project,
            memory.is_global,
            memory.archived,
        );
        // These are the same words again, so they do not add to the length.
        for language in Signs::in_text(
            &[&memory.title, &content[..content.floor_char_boundary(SAMPLE_BYTES)]].join(" "),
        )
        .indexed()
        {
            for (text, weight) in [(&memory.title, TITLE_WEIGHT), (&content, BODY_WEIGHT)] {
                let stems = terms::words(text).filter_map(|word| language.term(word));
                self.found.extend(stems.map(|stem| layout::hash(&stem) << 8 | u64::from(weight)));
            }
        }
        self.found.sort_unstable();
        let summed = |same: &[u64]| {
            let weight = same.iter().fold(0, |sum, packed| (*packed as u8).saturating_add(sum));
            same[0] >> 8 << 8 | u64::from(weight)
        };
        let weighted = self.found.chunk_by(|a, b| a >> 8 == b >> 8).map(summed).collect();
        Document { info, weighted }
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
            if self.known.len() < MAX_KNOWN_WORDS && word.len() <= terms::LONGEST_WORD {
                self.known.insert(word.into(), hashes.into());
            }
        }
    }
}
