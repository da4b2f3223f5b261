//! Whatever the order of writes and batches, the index ranks as SQLite's FTS5 does.

use ctxmgr_core::Home;
use ctxmgr_core::api::{Kind, Memory};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::store::filter::Filter;
use crate::store::sql::{Queries, params};
use crate::store::{Durability, Store, Visibility, memories};

const WORDS: [&str; 6] = ["cart", "tax", "refund", "stock", "queue", "price"];

#[derive(Clone, Debug)]
enum Step {
    Save(usize, Vec<usize>),
    Remove(usize),
    /// Some steps of a batch, which begins if none is under way.
    Index(usize),
    Crash,
    Erase,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let words = prop::collection::vec(0..WORDS.len(), 1..6);
    let step = prop_oneof![
        6 => (0..16usize, words).prop_map(|(number, words)| Step::Save(number, words)),
        2 => (0..16usize).prop_map(Step::Remove),
        5 => (1..4usize).prop_map(Step::Index),
        1 => Just(Step::Crash),
        1 => Just(Step::Erase),
    ];
    prop::collection::vec(step, 1..60)
}

async fn stored(tx: &mut Tx, number: usize) -> Result<Option<memories::MemoryRow>> {
    memories::by_id(tx, &Visibility::Everything, &number.to_string()).await
}

async fn save(tx: &mut Tx, number: usize, words: &[usize]) -> Result<()> {
    let content = words.iter().map(|word| WORDS[*word]).collect::<Vec<_>>().join(" ");
    let memory = Memory { id: number.to_string(), kind: Kind::Card, content, ..Memory::default() };
    match stored(tx, number).await? {
        Some(old) => {
            let sql = "UPDATE memories SET content = ? WHERE seq = ?";
            tx.run(sql, params![memory.content, old.seq]).await.map(drop)
        }
        None => {
            // Far apart, so that several blocks are in use.
            let sql = "INSERT INTO memories (seq, id, kind, title_key, fields, content)
                       VALUES (?, ?, 'card', '', ?, ?)";
            let fields = serde_json::to_string(&memory)?;
            tx.run(sql, params![1 + number as i64 * 1_500, memory.id, fields, memory.content])
                .await
                .map(drop)
        }
    }
}

async fn compare(tx: &mut Tx, cache: &UnindexedCache) -> Result<()> {
    tx.script(
        "DROP TABLE IF EXISTS temp.reference; CREATE VIRTUAL TABLE temp.reference USING fts5 (body);
         INSERT INTO reference (rowid, body) SELECT seq, content FROM memories",
    ).await?;
    for word in WORDS {
        let sql =
            "SELECT rowid, -bm25(reference, 2) FROM reference WHERE reference MATCH ? ORDER BY 1";
        let expected: Vec<(i64, f64)> = tx.all(sql, params![word]).await?;
        let mut view = View::open(tx, cache).await?;
        let frequency = view.frequencies(tx, &[word]).await?.remove(word).unwrap_or_default();
        let among = view.eligible(tx, &Filter::new(&Visibility::Everything)).await?;
        let mut found = view.matches(&among, &[(word, frequency)], 100);
        found.sort_by_key(|(seq, _)| *seq);
        let agree =
            |(a, b): (&(i64, f64), &(i64, f64))| a.0 == b.0 && (a.1 / b.1 - 1.0).abs() < 1e-4;
        assert!(
            found.len() == expected.len() && found.iter().zip(&expected).all(agree),
            "{found:?} {expected:?}"
        );
    }
    assert_eq!(problem(tx).await?, None);
    Ok(())
}

async fn play(steps: Vec<Step>) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&Home::at(folder.path())).await?;
    let tx = &mut store.begin(Durability::Logged).await?;
    // The checks begin transactions of their own.
    tx.commit().await?;
    let (cache, mut batch) = (UnindexedCache::default(), None);
    for step in steps {
        match step {
            Step::Save(number, words) => save(tx, number, &words).await?,
            Step::Remove(number) => {
                if let Some(row) = stored(tx, number).await? {
                    memories::remove(tx, &row).await?;
                }
            }
            Step::Index(count) => {
                for _ in 0..count {
                    if batch.is_none() {
                        batch = Batch::read(tx).await?;
                    }
                    if let Some(mut going) = batch.take() {
                        batch = going.write_some(tx).await?.then_some(going);
                    }
                }
            }
            Step::Crash => batch = None,
            Step::Erase => erase_outdated(tx).await?,
        }
        compare(tx, &cache).await?;
    }
    tx.script("DELETE FROM memories").await?;
    erase_outdated(tx).await?;
    if let Some(mut batch) = batch {
        while batch.write_some(tx).await? {}
    }
    assert_eq!(tx.value::<i64>("SELECT count(*) FROM postings", params![]).await?, 0);
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn ranking_is_exact_and_erasing_leaves_nothing(steps in steps()) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(play(steps)).unwrap();
    }
}

#[tokio::test]
async fn a_long_querys_rare_terms_are_counted_and_its_common_ones_estimated() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&Home::at(folder.path())).await?;
    let tx = &mut store.begin(Durability::Logged).await?;
    tx.commit().await?;
    // Two blocks, of which the fuller has `common` in 30 of 60 memories and the other in 10 of 20.
    tx.script(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 80)
         INSERT INTO memories (seq, id, kind, title_key, fields, content)
         SELECT iif(i <= 60, i, 9000 + i), i, 'card', '', json_object('title', ''),
                concat('rare', i, iif(i % 2, ' common', '')) FROM n",
    )
    .await?;
    while let Some(mut batch) = Batch::read(tx).await? {
        while batch.write_some(tx).await? {}
    }
    let words: Vec<String> =
        (41..=80).map(|n| format!("rare{n}")).chain(["common".into()]).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut view = View::open(tx, &UnindexedCache::default()).await?;
    let frequencies = view.frequencies(tx, &words).await?;
    assert_eq!(["rare41", "rare80", "common"].map(|word| frequencies[word]), [1, 1, 40]);
    let among = view.eligible(tx, &Filter::new(&Visibility::Everything)).await?;
    assert_eq!(view.matches(&among, &[("rare80", 1), ("common", 40)], 100).len(), 1);
    Ok(())
}
