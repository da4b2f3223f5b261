//! Fuzz targets for what reaches the daemon.

use std::path::Path;
use std::sync::Arc;

use ctxmgr_core::api::{self, Call, Caller, ImportReport};
use ctxmgr_core::queue::Entry;
use ctxmgr_core::{Home, text};
use ctxmgr_fuzz::{assert_no_secret, fixture_lines, run, samples, with_secrets};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::analysis::boilerplate::users_words;
use crate::analysis::{commands, shell, terms};
use crate::entry::app::App;
use crate::entry::queue::line;
use crate::features::instructions::block;

struct Daemon {
    app: Arc<App>,
    runtime: Runtime,
    _home: TempDir,
}

impl Daemon {
    fn new() -> Self {
        let (home, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
        let handle = runtime.handle().clone();
        let _inside = handle.enter();
        let app = runtime.block_on(App::open(Home::at(home.path()))).unwrap();
        // Operations wait for the queue's reader.
        tokio::spawn(crate::entry::queue::follow(app.clone()));
        Self { app, runtime, _home: home }
    }

    fn call(&self, operation: &str, args: Value) -> ctxmgr_core::Result<Value> {
        let call = Call::new(operation, Caller::default(), args);
        self.runtime.block_on(self.app.ops.run(call)).map_err(|error| error.0)
    }
}

/// Nothing is dropped in silence, and no damage costs the whole record that follows it.
#[test]
fn queue_lines() {
    let seeds = [fixture_lines("compat/hook-queue.jsonl", 1), samples("queue.txt")].concat();
    let whole = br#"{"hookType":"Stop","sessionId":"behind the damage","response":"Done"}"#;
    let entries = |bytes: &[u8]| -> Vec<Entry> {
        line::parse(bytes, &mut |_| "id".to_owned()).into_iter().map(|piece| piece.entry).collect()
    };
    run(&seeds, |input| {
        let found = entries(input);
        assert!(!found.is_empty() || !text::decode(input).contains(char::is_alphanumeric));
        for entry in &found {
            let again = entries(json!(entry).to_string().as_bytes());
            assert_eq!(again.len(), 1);
        }
        // UTF-16 would make other characters of the record.
        if found.len() < 20 && !matches!(input, [0xFE | 0xFF, ..]) {
            let last = entries(&[input, whole].concat()).pop();
            let is_whole =
                matches!(&last, Some(Entry::Event(e)) if e.session_id.starts_with("behind"));
            assert!(is_whole, "{last:?}");
        }
        found.iter().any(|entry| !matches!(entry, Entry::Unreadable { .. }))
    });
}

/// Every record is accounted for, no record fails the import, and no reason quotes a secret.
#[test]
fn export_records() {
    let daemon = Daemon::new();
    let seeds = fixture_lines("fuzz/export.jsonl", 1);
    let parse = |line: &[u8]| text::parse_json(line).ok();
    // Records refer to their project and session.
    let known: Vec<_> = seeds.iter().filter_map(|line| parse(line)).collect();
    let parents = known.iter().filter(|it| it["kind"] == "project" || it["kind"] == "session");
    daemon.call("import", json!({"records": parents.collect::<Vec<_>>()})).unwrap();
    run(&seeds, |input| {
        let Some(record) = parse(&with_secrets(input)) else { return false };
        let report = match daemon.call("import", json!({"records": [record], "dryRun": true})) {
            Err(error) if error.kind.is_refusal() => return false,
            outcome => outcome.unwrap(),
        };
        let report: ImportReport = api::from_json(&report).unwrap();
        report.rejected.iter().for_each(|rejected| assert_no_secret(&rejected.reason));
        let taken = report.imported + report.merged + report.unchanged + report.forgotten;
        let left_out = report.skipped.values().sum::<u64>() + report.rejected.len() as u64;
        assert!(taken + left_out > 0, "{report:?}");
        taken > 0
    });
}

/// Any text is a query, and its terms lie within it.
#[test]
fn queries() {
    let (daemon, seeds) = (Daemon::new(), samples("prose.txt"));
    let card = |(number, seed): (usize, &Vec<u8>)| {
        let content = text::decode(seed).repeat(8);
        json!({"kind": "card", "project": "shop", "title": number.to_string(), "content": content})
    };
    let records: Vec<_> = seeds.iter().enumerate().map(card).collect();
    daemon.call("import", json!({"records": records})).unwrap();
    run(&seeds, |input| {
        let query = String::from_utf8_lossy(input);
        let (mut whole, mut by_word) = (Vec::new(), Vec::new());
        terms::scan(&query, |term| {
            assert!(query.get(term.span.clone()).is_some() && !term.text.is_empty(), "{term:?}");
            whole.push(term.text);
        });
        terms::words(&query).for_each(|word| terms::scan(word, |term| by_word.push(term.text)));
        assert_eq!(whole, by_word);
        let found = daemon.call("search", json!({"query": query, "project": "shop"})).unwrap();
        found["results"] != json!([])
    });
}

/// Reads a command on the first line, and its output. Splitting takes room in proportion.
#[test]
fn shell_commands() {
    run(&samples("commands.txt"), |input| {
        let all = String::from_utf8_lossy(input);
        let (command, output) = all.split_once('\n').unwrap_or((&all, ""));
        assert!(shell::invocations(&all).len() <= 2 * all.len() + shell::EXPANDED_BYTES);
        let words = shell::split(&all).into_iter().flat_map(|simple| simple.words);
        assert!(words.map(|word| word.len()).sum::<usize>() <= all.len() + shell::EXPANDED_BYTES);
        commands::only_looks(&all);
        commands::commits(&all);
        commands::gist(output);
        let root = Path::new("/home/dev/shop");
        let judge = |command| {
            commands::judge(&commands::Run {
                command,
                output,
                exit: commands::Exit::Unknown,
                cwd: root,
                root,
            })
        };
        judge(command);
        judge(&all);
        let signature = crate::analysis::errors::signature::of(command, output);
        assert!(signature.is_none_or(|hash| hash < 1 << 53));
        let cause =
            crate::analysis::errors::cause::Cause::of(output).and_then(|cause| cause.hash());
        assert!(cause.is_none_or(|hash| hash < 1 << 53));
        signature.is_some()
    });
}

/// Reads prompts, notes and source files as rules and staleness do.
#[test]
fn prose() {
    run(&samples("prose.txt"), |input| {
        let given = String::from_utf8_lossy(input);
        let rules = crate::analysis::rules::stated::stated_in(&users_words("", &given));
        assert!(rules.len() <= 5 && rules.iter().all(|rule| rule.len() <= 300), "{rules:?}");
        crate::analysis::code::mentions::Mentions::of(&api::Memory {
            content: given.to_string(),
            ..Default::default()
        });
        for file in ["a.rs", "a.py", "a.md"] {
            crate::analysis::code::outline::blocks_of(Path::new(file), &given);
        }
        let framed = text::without_frame_tags(&given).to_lowercase();
        assert!(!framed.contains(text::RECALL_CLOSE));
        !given.trim().is_empty()
    });
}

/// Putting the block in is idempotent, and taking it out gives back every other byte.
#[test]
fn instructions_block() {
    run(&samples("instructions.txt"), |input| {
        let Ok(place) = block::find(input) else { return false };
        let written = block::put(input, place.clone(), "- A line\n");
        let found = block::find(&written).unwrap().expect("the block that was put");
        assert_eq!(block::put(&written, Some(found.clone()), "- A line\n"), written);
        let without = place.map_or(input.to_vec(), |place| block::take(input, place));
        assert_eq!(block::take(&written, found), without);
        true
    });
}
