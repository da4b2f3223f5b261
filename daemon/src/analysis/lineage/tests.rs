use std::collections::BTreeSet;

use ctxmgr_core::api::{FormerText, Memory, Profile, ProfileField, Wrong};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn card(content: &str) -> Replica {
    let memory = Memory { id: "a".into(), content: content.into(), ..Memory::default() };
    Replica { lineage: Lineage::implied(&[], &memory), current: Some(memory), history: Vec::new() }
}

/// Changes a copy as the store does.
fn changed(copy: &Replica, change: impl FnOnce(&mut Memory)) -> Replica {
    let (mut copy, Some(old)) = (copy.clone(), copy.current.clone()) else { return copy.clone() };
    let mut new = old.clone();
    change(&mut new);
    if wording_of(&new) != wording_of(&old) {
        new.revision += 1;
        copy.history.push(old.clone());
    }
    copy.lineage.note(&old, &new);
    Replica { current: Some(new), ..copy }
}

fn edited(copy: &Replica, content: &str, at: i64) -> Replica {
    changed(copy, |memory| (memory.content, memory.updated) = (content.into(), at))
}

fn removed(copy: &Replica) -> Replica {
    let mut lineage = copy.lineage.clone();
    lineage.note_removal();
    Replica { lineage, ..Replica::default() }
}

fn texts(copy: &Replica) -> Vec<&str> {
    copy.history.iter().chain(&copy.current).map(|memory| memory.content.as_str()).collect()
}

#[test]
fn an_edit_replaces_what_it_was_made_on_whatever_its_time() {
    let first = edited(&card("x"), "y", 9_000);
    let merged = first.merge(&edited(&first, "z", 5));
    assert_eq!((texts(&merged), merged.rivals().len()), (vec!["x", "y", "z"], 0));
}

#[test]
fn of_concurrent_edits_the_later_is_current_and_the_other_a_rival() {
    let base = card("x");
    let (here, there) =
        (edited(&edited(&base, "a", 1), "b", 4), edited(&edited(&base, "c", 2), "d", 3));
    let merged = here.merge(&there);
    assert_eq!(texts(&merged), ["x", "a", "c", "d", "b"]);
    assert_eq!(merged.rivals()[0].content, "d");
    assert_eq!(there.merge(&edited(&merged, "d", 0)).rivals().len(), 0);
}

#[test]
fn a_mark_survives_a_concurrent_edit_unless_it_is_about_the_old_text() {
    let wrong: Wrong = serde_json::from_value(json!({"at": 1, "note": "no"})).unwrap();
    let marked = changed(&card("x"), |it| {
        (it.pinned, it.tags, it.wrong) = (true, vec!["t".into()], Some(wrong))
    });
    let merged = marked.merge(&edited(&card("x"), "y", 0));
    assert!(merged.rivals().is_empty());
    let Memory { content, pinned, tags, wrong, .. } = merged.current.unwrap();
    assert_eq!((&*content, pinned, tags.len(), wrong), ("y", true, 1, None));
}

#[test]
fn a_concurrent_edit_survives_a_removal_but_not_forgetting() {
    let (mut gone, edit) = (removed(&card("x")), edited(&card("x"), "y", 1));
    assert_eq!(gone.merge(&card("x")).current, None);
    assert_eq!(texts(&gone.merge(&edit)), ["x", "y"]);
    gone.lineage.note_forgetting();
    assert!(texts(&edit.merge(&gone)).is_empty());
}

#[test]
fn a_change_of_any_field_travels() {
    let full = json!({
        "id": "a", "kind": "convention", "title": "t", "content": "c", "category": "k", "tags": ["t"],
        "folder": "f", "source": "s", "created": 1, "updated": 2, "revision": 1, "pinned": true,
        "selected": true, "archived": true, "muted": true, "wrong": {"at": 1, "note": "n"},
        "blocking": {"command": "npm"}, "includeInContext": false, "isGlobal": true,
        "confidence": "observed", "useCount": 3, "files": ["f"], "ties": [{"path": "f"}],
        "details": {"replacedBy": "b", "block": true, "example": "e"}, "draft": {"title": "d"},
        "origin": "o", "sessionId": "s", "branch": "b", "commit": "c",
    });
    // A new field must be named here, and so be given to a mark or to the text.
    let Memory {
        id: _,
        kind: _,
        title: _,
        content: _,
        category: _,
        tags: _,
        folder: _,
        source: _,
        created: _,
        updated: _,
        revision: _,
        pinned: _,
        selected: _,
        archived: _,
        muted: _,
        wrong: _,
        blocking: _,
        include_in_context: _,
        is_global: _,
        confidence: _,
        use_count: _,
        files: _,
        ties: _,
        details: _,
        draft: _,
        origin: _,
        session_id: _,
        branch: _,
        commit: _,
    } = Memory::default();
    let base = card("x");
    for (field, value) in full.as_object().unwrap() {
        let there = changed(&base, |memory| {
            let mut fields = json!(memory);
            fields[field] = value.clone();
            *memory = serde_json::from_value(fields).unwrap();
        });
        assert_eq!(base.merge(&there).current, there.current, "{field}");
    }
}

/// Has every copy merge every other, until none changes. Fails if they never come to rest.
fn settle<T: Clone + PartialEq + std::fmt::Debug>(copies: &mut [T; 3], merge: fn(&T, &T) -> T) {
    for (to, from) in [(0, 1), (0, 2), (1, 0), (2, 1), (0, 2), (1, 0), (2, 1)] {
        copies[to] = merge(&copies[to], &copies[from]);
    }
    assert!(copies[0] == copies[1] && copies[1] == copies[2], "{copies:#?}");
    assert_eq!(merge(&copies[0], &copies[1]), copies[0]);
}

fn steps() -> impl Strategy<Value = Vec<(u8, usize, usize, i64)>> {
    prop::collection::vec((0..10_u8, 0..3_usize, 0..3_usize, 0..6_i64), 0..30)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(11), failure_persistence: None, cases: 400, ..ProptestConfig::default()
    })]

    #[test]
    fn copies_of_a_memory_converge_and_lose_no_text(steps in steps()) {
        let mut copies = [card("x"), card("x"), card("x")];
        let (mut written, mut has_removal) = (BTreeSet::from(["x".to_owned()]), false);
        let mut earlier = Vec::new();
        for (step, (action, here, there, at)) in steps.into_iter().enumerate() {
            let copy = &copies[here];
            copies[here] = match action {
                0 | 1 => edited(copy, &format!("text {step}"), at),
                2 => edited(copy, texts(copy).get(there).unwrap_or(&"x"), at),
                3 => changed(copy, |it| it.pinned ^= true),
                4 => changed(copy, |it| (it.tags, it.updated) = (vec![there.to_string()], at)),
                5 if at == 0 => {
                    has_removal = true;
                    removed(copy)
                }
                5 | 6 => {
                    let mut settled = copy.clone();
                    copy.rivals().iter().for_each(|it| settled.lineage.texts.replace(&text_of(it)));
                    settled
                }
                _ => {
                    prop_assert_eq!(copy.merge(&copies[there]), copies[there].merge(copy));
                    copy.merge(&copies[there])
                }
            };
            written.extend(texts(&copies[here]).into_iter().map(str::to_owned));
            earlier.push(copies[here].clone());
        }
        settle(&mut copies, Replica::merge);
        let kept: BTreeSet<String> = texts(&copies[0]).into_iter().map(str::to_owned).collect();
        prop_assert!(has_removal || kept == written, "{kept:?} of {written:?}");
        // A rolled-back remote offers an earlier copy again.
        let said = |copy: &Replica| copy.current.as_ref().map(|it| (it.content.clone(), it.pinned));
        for copy in earlier.iter().filter(|_| !has_removal) {
            prop_assert_eq!(said(&copies[0].merge(copy)), said(&copies[0]));
        }
    }

    #[test]
    fn copies_of_a_profile_converge_and_lose_no_text(steps in steps()) {
        type Copy = (ProfileLineage, Profile);
        let merge = |a: &Copy, b: &Copy| a.0.merge(&a.1, &b.0, &b.1);
        let (mut copies, mut written): ([Copy; 3], _) = (Default::default(), BTreeSet::new());
        for (step, (action, here, there, at)) in steps.into_iter().enumerate().take(KEPT_TEXTS) {
            if action > 4 {
                copies[here] = merge(&copies[here], &copies[there]);
                continue;
            }
            let (lineage, profile) = &mut copies[here];
            let old = profile.clone();
            if action == 0 {
                profile.context_enabled ^= true;
            } else {
                let number = old.history.last().map_or(1, |last| last.number + 1);
                let (field, text) = (ProfileField::Goals, old.goals.clone());
                let former = FormerText { number, field, text, replaced_at: at, replaced_by: "cli".into() };
                profile.history.extend(Some(former).filter(|it| !it.text.is_empty()));
                profile.goals = format!("goal {step}");
                written.insert(profile.goals.clone());
            }
            lineage.note(&old, profile, at);
        }
        settle(&mut copies, merge);
        let Profile { goals, history, .. } = copies[0].1.clone();
        let kept = history.into_iter().map(|former| former.text).chain([goals]);
        prop_assert_eq!(kept.filter(|text| !text.is_empty()).collect::<BTreeSet<_>>(), written);
    }
}
