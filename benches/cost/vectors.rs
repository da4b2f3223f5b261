//! Gives every memory vectors, though embedding them all would take half an hour.

use std::path::Path;

use fastrand::Rng;

use super::rig::Rig;
use crate::support::Database;

const EMBEDDED: usize = 200;
/// A stored part is its start, end and scale as 32 bits each, then a byte for each dimension.
const PART_BYTES: usize = 12 + 384;
/// Against values of up to 127, this leaves a copy at a cosine of about 0.97 from its original.
const NOISE: i8 = 16;

struct Embedded {
    is_curated: bool,
    length: usize,
    parts: Vec<u8>,
}

/// Embeds a sample and the memory with this title, and gives the rest copies from the sample.
pub fn fill(rig: &Rig, model: &Path, title: &str) {
    let open = || Database::open(&rig.world.home().database());
    let sql = "SELECT memory FROM embeddings CROSS JOIN memories ON seq = memory
               WHERE parts IS NULL AND fields ->> 'title' <> ?";
    let mut due: Vec<i64> =
        open().with(async |db| sqlx::query_scalar(sql).bind(title).fetch_all(db).await);
    let mut random = Rng::with_seed(due.len() as u64);
    let embedded = EMBEDDED.min(due.len() / 4);
    random.shuffle(&mut due);
    let (sample, rest) = due.split_at_mut(embedded);
    rest.sort();

    // With no parts, as opposed to unknown ones, a memory is not due.
    store(&mut open(), rest, |_, _| Vec::new());
    rig.start(Some(model));
    rig.stop();

    let mut db = open();
    let sample: Vec<Embedded> = (sample.iter().map(|seq| read(&mut db, *seq)))
        .map(|(is_curated, content, parts)| Embedded { is_curated, length: content.len(), parts })
        .collect();
    let is_whole = |parts: &[u8]| !parts.is_empty() && parts.len().is_multiple_of(PART_BYTES);
    assert!(sample.iter().all(|each| is_whole(&each.parts)), "the model embeds in this layout");
    let originals: Vec<&[u8]> = sample.iter().flat_map(|e| e.parts.chunks(PART_BYTES)).collect();
    store(&mut db, rest, |db, seq| {
        let (is_curated, content, _) = read(db, seq);
        let distance =
            |e: &&Embedded| (e.is_curated != is_curated, e.length.abs_diff(content.len()));
        let count = sample.iter().min_by_key(distance).unwrap().parts.len() / PART_BYTES;
        let mut parts = Vec::new();
        for part in 0..count {
            let original = originals[random.usize(..originals.len())];
            for edge in [part, part + 1] {
                let at = content.floor_char_boundary(content.len() * edge / count);
                parts.extend((at as u32).to_le_bytes());
            }
            parts.extend(&original[8..12]);
            let vary = |value: &u8| (*value as i8).saturating_add(random.i8(-NOISE..=NOISE)) as u8;
            parts.extend(original[12..].iter().map(vary));
        }
        parts
    });
}

fn read(db: &mut Database, seq: i64) -> (bool, String, Vec<u8>) {
    let sql = "SELECT curated, content, parts FROM embeddings JOIN memories ON seq = memory WHERE seq = ?";
    db.with(async |db| sqlx::query_as(sql).bind(seq).fetch_one(db).await)
}

fn store(db: &mut Database, all: &[i64], mut parts: impl FnMut(&mut Database, i64) -> Vec<u8>) {
    db.run("BEGIN");
    for &seq in all {
        let update = sqlx::query("UPDATE embeddings SET parts = ? WHERE memory = ?");
        let update = update.bind(parts(db, seq)).bind(seq);
        db.with(async |db| update.execute(db).await);
    }
    db.run("COMMIT");
}
