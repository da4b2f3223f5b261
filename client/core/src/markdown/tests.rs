use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn read(text: &str) -> Memory {
    Document::parse(text.as_bytes()).unwrap().memory("api/some-file.md")
}

#[test]
fn values_read_as_people_mean_them() {
    let card = read(
        "\n---\nID: 007\nTags: a, b\nsource: PR #12: the fix\ncreatedAt: 2026-02-15\n\
         pinned: true\nfiles:\n- src\\a.rs\n---\nTitle\n=====\n\n  text\n",
    );
    assert_eq!((&*card.id, &*card.source, &*card.title), ("007", "PR #12: the fix", "Title"));
    assert_eq!((card.tags, card.files), (vec!["a".into(), "b".into()], vec!["src/a.rs".into()]));
    assert_eq!((card.updated, &*card.folder, &*card.content), (1771113600000, "api", "  text"));
    assert!(!card.pinned);
    assert_eq!(read("Just text").title, "some-file");
    assert_eq!(read("---\n\nText under a rule\n").content, "---\n\nText under a rule");
    let titled = read("---\ntitle: Real\n---\n# Overview\ntext");
    assert_eq!((&*titled.title, &*titled.content), ("Real", "# Overview\ntext"));
}

#[test]
fn faults_name_their_line() {
    let fault = |bytes: &[u8]| Document::parse(bytes).unwrap_err();
    assert!(fault(b"# T\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n").starts_with("line 2 "));
    assert!(fault(b"\n---\nid: a\n# T\n").contains("line 2 has no closing"));
    assert!(fault(b"# T\ncaf\xE9\n").starts_with("line 2 is not UTF-8"));
}

#[test]
fn an_edit_changes_nothing_else() {
    let before =
        "\u{FEFF}---\r\n# why\r\nowner:   {team: pay}\r\nTags:\r\n  - a\r\n---\r\n# T\r\nold";
    let mut document = Document::parse(before.as_bytes()).unwrap();
    assert_eq!(document.bytes(), before.as_bytes());
    let old = document.memory("t.md");
    document.edit(&old, &Memory { tags: vec!["b c".into()], ..old.clone() });
    assert_eq!(document.bytes(), before.replace("\r\n  - a", " [b c]").as_bytes());
}

fn memories() -> impl Strategy<Value = Memory> {
    let word = || "[a-c0-9 #:,'\"\\[\\]{}*&!|>%@`~é退\t\n-]{0,8}|null|true|1e3";
    let content = "(# a\n|---\n|a: b\n|\n|\r\n| |===\n|text){0,6}";
    let title = "[a-c#:=é-][a-c #:=é-]{0,6}";
    (title, content, word(), word(), prop::collection::vec(word(), 0..3), "[ab]{0,2}").prop_map(
        |(title, content, category, source, tags, folder)| Memory {
            title,
            content,
            category,
            source,
            tags,
            folder,
            ..Memory::default()
        },
    )
}

fn files() -> impl Strategy<Value = String> {
    "(---\n|title: a\n|tags: \\[x|# a\n|  - b\n|\n|\r\n|folder: é\n|: |===\n|x: &a \\*a\n|text){0,9}"
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_written_is_read_back(memory in memories()) {
        let bytes = Document::of(&memory).bytes();
        let document = Document::parse(&bytes).unwrap();
        prop_assert_eq!(wording(&document.memory("a.md")), wording(&memory));
        prop_assert_eq!(document.bytes(), bytes);
    }

    #[test]
    fn any_readable_file_takes_any_edit(file in files(), new in memories()) {
        if let Ok(mut document) = Document::parse(file.as_bytes()) {
            document.edit(&document.memory("d/a.md"), &new);
            let bytes = document.bytes();
            let again = Document::parse(&bytes).map(|document| wording(&document.memory("d/a.md")));
            prop_assert_eq!(again, Ok(wording(&new)), "{}", String::from_utf8_lossy(&bytes));
        }
    }
}
