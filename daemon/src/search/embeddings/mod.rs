//! Semantic search. It loads the model once that is installed, and embeds memories in the
//! background.
//!
//! RTen runs its six layers with 8-bit weights. The table of tokens, which is nine tenths of the
//! file, stays on disk. The mean vector of random texts is taken off each embedding, without which
//! unrelated texts have a cosine of 0.5 or more.
//!
//! Memories are embedded on a low-priority thread, curated before captured and newest first;
//! `backlog` counts those still due. A text over 1,000 bytes is embedded in pieces and found by any
//! of them. A prompt has a thread of its own. If the model has not answered within two thirds of
//! the hook's wait, words alone decide.

mod encoder;
mod model;
mod quantized;
pub mod vectors;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockWriteGuard};
use std::time::{Duration, SystemTime};

use ctxmgr_core::api::{ModelState, ModelStatus};
use ctxmgr_core::model::{FILES, folder};
use ctxmgr_core::{Error, ids, text};
use tokio::sync::{Notify, watch};

use super::SearchEngine;
use crate::error::{DaemonError, Result};
use crate::store::embeddings::{self, Due};
use crate::store::{Db, Durability};
use crate::system::{clock, lock};
use encoder::Encoder;
pub use model::Embedding;
use quantized::{Quantized, Scan};
use vectors::{Compared, Comparison};

const MODEL_POLL: Duration = Duration::from_secs(5);
/// A query is cut to this length, which holds far more than the tokens that it may have.
const QUERY_BYTES: usize = 2_000;
const TITLE_CHARS: usize = 200;

/// When each of the model's files was changed.
type Stamp = Vec<SystemTime>;

#[derive(Clone, Default)]
enum Model {
    #[default]
    NotLoaded,
    Broken(Stamp, Error),
    Ready(Arc<Encoder>),
}

/// The embedding model, and a quantized copy of every memory's vectors.
pub struct Embeddings {
    folder: Option<PathBuf>,
    model: watch::Sender<Model>,
    vectors: RwLock<Quantized>,
    /// The digest and embedding of the latest query. A prompt is searched for more than once.
    last_query: Mutex<Option<(String, Embedding)>>,
    wake: Notify,
}

impl Embeddings {
    /// Makes the empty state. [`run`] loads the model and the vectors.
    pub fn new() -> Self {
        Self {
            folder: folder(),
            model: Default::default(),
            vectors: Default::default(),
            last_query: Mutex::default(),
            wake: Notify::new(),
        }
    }

    /// Returns the modification times of the model's files, or `None` while one is missing.
    fn stamp(&self) -> Option<Stamp> {
        let folder = self.folder.as_deref()?;
        FILES.iter().map(|file| file.find_in(folder)?.metadata().ok()?.modified().ok()).collect()
    }

    /// Returns the model's state, and wakes the background task if there is a model to load.
    pub fn status(&self) -> ModelStatus {
        let model = self.model.borrow().clone();
        let (state, problem) = match (model, self.stamp()) {
            (Model::Ready(_), _) => (ModelState::Ready, None),
            (_, None) => (ModelState::Missing, None),
            (Model::Broken(tried, error), Some(stamp)) if tried == stamp => {
                (ModelState::Broken, Some(error))
            }
            _ => {
                self.wake.notify_one();
                (ModelState::Loading, None)
            }
        };
        ModelStatus {
            state,
            folder: self.folder.as_ref().map(|folder| folder.display().to_string()),
            problem,
        }
    }

    /// Returns whether a query can be embedded, at once or shortly.
    pub fn is_expected(&self) -> bool {
        matches!(self.status().state, ModelState::Ready | ModelState::Loading)
    }

    /// Returns how many memories wait to be embedded. That is 0 without a usable model, and at
    /// least 1 while it loads.
    pub async fn backlog(&self, db: &mut Db) -> Result<u64> {
        Ok(match self.status().state {
            ModelState::Ready => embeddings::due_count(db).await?,
            ModelState::Loading => embeddings::due_count(db).await?.max(1),
            ModelState::Missing | ModelState::Broken => 0,
        })
    }

    /// Embeds a query. Returns `None` if there is no model, or if it fails or times out.
    pub async fn embed_query(&self, text: &str, timeout: Duration) -> Option<Embedding> {
        let digest = ids::digest(text);
        if let Some((_, embedding)) = lock(&self.last_query).as_ref().filter(|it| it.0 == digest) {
            return Some(*embedding);
        }
        let embed = async {
            let mut changes = self.model.subscribe();
            while self.status().state == ModelState::Loading {
                changes.changed().await.ok()?;
            }
            let Model::Ready(encoder) = self.model.borrow().clone() else { return None };
            let head = text.floor_char_boundary(QUERY_BYTES / 2);
            let tail =
                text.ceil_char_boundary(text.len().saturating_sub(QUERY_BYTES / 2)).max(head);
            encoder.query([&text[..head], &text[tail..]].concat()).await.ok()
        };
        let embedding = tokio::time::timeout(timeout, embed).await.ok()??;
        *lock(&self.last_query) = Some((digest, embedding));
        Some(embedding)
    }

    /// Compares a query with the memories that `among` marks. Returns the closeness of the
    /// `nearest` of them and of those in `also`, as far as they are embedded.
    pub async fn compare(
        &self,
        db: &mut Db,
        query: &Embedding,
        (among, also): (&[bool], &[i64]),
        nearest: usize,
    ) -> Result<Compared> {
        let vectors = || self.vectors.read().unwrap_or_else(PoisonError::into_inner);
        let Scan { nearest, common, spread } = vectors().scan(query, among, nearest);
        let comparison = Comparison::new(query, &common);
        let stored = embeddings::of(db, &[&nearest, also].concat()).await?.into_iter();
        let close = stored.filter_map(|(seq, parts)| Some((seq, comparison.closeness(&parts)?)));
        Ok(Compared { close: close.collect(), spread })
    }

    fn vectors(&self) -> RwLockWriteGuard<'_, Quantized> {
        self.vectors.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has the background task look for memories to embed.
    pub fn wake(&self) {
        self.wake.notify_one();
    }

    /// Drops the vectors of a memory that is new, changed or deleted, and wakes the background
    /// task. The caller must hold the writer.
    pub fn outdate(&self, seq: i64) {
        self.vectors().set(seq, &[]);
        self.wake.notify_one();
    }
}

/// Loads the model and embeds memories as they arrive. It reports errors and never returns.
pub async fn run(engine: Arc<SearchEngine>) {
    loop {
        match step(&engine).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => {
                engine.services.report(&error);
                tokio::time::sleep(MODEL_POLL).await;
                continue;
            }
        }
        let woken = engine.embeddings.wake.notified();
        if matches!(*engine.embeddings.model.borrow(), Model::Ready(_)) {
            woken.await;
        } else {
            clock::timeout(MODEL_POLL, woken).await;
        }
    }
}

/// Loads the model or embeds one memory. Returns false if there is nothing to do.
async fn step(engine: &SearchEngine) -> Result<bool> {
    let embeddings = &engine.embeddings;
    let model = embeddings.model.borrow().clone();
    let Model::Ready(encoder) = model else {
        let (ModelState::Loading, Some(stamp)) = (embeddings.status().state, embeddings.stamp())
        else {
            return Ok(false);
        };
        let loaded = load(engine).await.inspect_err(|error| engine.services.report(error));
        embeddings.model.send_replace(
            loaded.map_or_else(|DaemonError(error)| Model::Broken(stamp, error), Model::Ready),
        );
        return Ok(true);
    };
    let Some(due) = embeddings::next_due(&mut *engine.services.store.read().await?).await? else {
        return Ok(false);
    };
    // A text that the model fails on is stored with no parts, so that it holds up no other.
    let parts = embed(&encoder, &due)
        .await
        .inspect_err(|error| engine.services.report(error))
        .unwrap_or_default();
    let mut tx = engine.services.store.begin_in_background().await?;
    if embeddings::save(&mut tx, &due, &parts).await? {
        embeddings.vectors().set(due.memory, &parts);
    }
    engine.services.store.commit_unpublished(&mut tx).await?;
    Ok(true)
}

async fn load(engine: &SearchEngine) -> Result<Arc<Encoder>> {
    let folder = engine.embeddings.folder.clone().unwrap_or_default();
    let encoder = tokio::task::spawn_blocking(move || Encoder::load(&folder))
        .await
        .map_err(Error::internal)??;
    crate::system::heap::trim();
    encoder.query("ready".to_owned()).await?;
    let mut after = 0;
    loop {
        // With the writer held, no memory changes between being read and being kept.
        let mut tx = engine.services.store.begin(Durability::Logged).await?;
        let page = embeddings::page(&mut tx, after).await?;
        tx.commit().await?;
        let Some((last, _)) = page.last() else { return Ok(Arc::new(encoder)) };
        after = *last;
        let mut vectors = engine.embeddings.vectors();
        page.into_iter().for_each(|(seq, parts)| vectors.set(seq, &parts));
    }
}

async fn embed(encoder: &Encoder, due: &Due) -> Result<Vec<u8>> {
    let title = text::truncate(&due.title, TITLE_CHARS);
    let mut parts = Vec::new();
    for piece in vectors::pieces(&due.content, due.curated) {
        let embedding =
            encoder.document(format!("{title}: {}", &due.content[piece.clone()])).await?;
        vectors::append_part(&mut parts, &piece, &embedding);
    }
    if let Some(opening) = &due.opening {
        vectors::append_part(&mut parts, &(0..0), &encoder.document(opening.clone()).await?);
    }
    Ok(parts)
}
