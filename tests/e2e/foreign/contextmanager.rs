use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{assert_second_import_changes_nothing, import, record, sample, utf16};
use crate::support::World;
use crate::support::stored::{assert_fields, assert_mentions, column, sorted};

const PROJECT: &str = "1798192562475-r0qw0fduon";
const CARD: &str = "1798192562488-xb32dtuqf";

fn storage(world: &World, root: &Path) -> PathBuf {
    for name in ["projects.json", "observations.json", "session-routing.json"] {
        world.file(&format!("old/{name}"), sample(&format!("contextmanager/{name}"), root));
    }
    world.path("old")
}

fn projects(root: &Path) -> Value {
    serde_json::from_str(&sample("contextmanager/projects.json", root)).unwrap()
}

#[test]
fn a_storage_folder_comes_over_whole() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    let old = storage(&world, &shop);
    let routing = std::fs::read_to_string(old.join("session-routing.json")).unwrap();
    world.file("old/session-routing.json", routing.replace("1798192562519", "1798192562"));
    let dry = import(&world, &old).arg("--dry-run").json();
    assert_eq!(world.export(), [Value::Null; 0]);
    let summary = import(&world, &old).json();
    assert_eq!((&dry["imported"], &dry["skipped"]), (&summary["imported"], &summary["skipped"]));
    assert_mentions(
        &summary.to_string(),
        &["1 workflow and 1 todo are kept", "backfilled already"],
    );

    let source = &projects(&shop)[0];
    let project = json!({
        "name": "shop", "goals": "Sell things without losing orders",
        "customInstruction": "Answer in French", "folders": ["Backend", "Backend/Payments", "Empty"],
        "kept": {"workflows": source["workflows"], "todos": source["todos"]},
    });
    assert_fields(&record(&world, "id", PROJECT), project);
    let first = json!({"selected": true, "pinned": false, "created": "2026-12-25T09:56:02.488Z"});
    assert_fields(&record(&world, "id", CARD), first);
    let second = record(&world, "id", "card-2");
    let marks = json!({
        "title": "Payment retries", "folder": "Backend/Payments", "pinned": true, "isGlobal": true,
        "selected": false, "files": ["docs/pay.md", "src/checkout.rs"],
    });
    assert_fields(&second, marks);
    assert_eq!(second["details"]["anchors"][0]["stubContent"], "fn charge()");
    assert_eq!(second["details"]["imported"], json!({"injectionCount": 7}));
    assert_fields(
        &world.candidates(&shop)[0],
        json!({"id": "queue-1", "suggestedTitle": "Coupons"}),
    );
    assert_eq!(world.titles_found(&shop, "reservation lapsed")[0], "Why is the cart empty?");

    let sessions = world.ctxmgr(&["session", "list", "--json"]).dir(&shop).json();
    let mut states = column(sessions["sessions"].as_array().unwrap(), "status");
    states.sort();
    assert_eq!(states, ["bound", "dismissed", "ended", "pending"]);
    assert_eq!(record(&world, "type", "stop")["at"], 1798192562000_i64);
    assert_second_import_changes_nothing(&world, &old);
    world.ctxmgr(&["session", "bind", "s-pending", "shop"]).ok();
    assert_eq!(world.titles_found(&shop, "invoices ledger")[0], "Where are invoices kept?");

    let told = world.agent("new", &shop).start();
    assert_mentions(&told, &["exponential backoff", "Answer in French", "rg OrderState src"]);
    let hint =
        json!({"toolName": "rg", "pattern": source["toolHints"][0]["pattern"], "example": "x"});
    assert_eq!(world.operate(&shop, "learn-tool-hint", hint)["id"], source["toolHints"][0]["id"]);
}

#[test]
fn what_was_done_here_outlasts_another_import() {
    let world = World::running();
    let shop = world.repository("shop");
    let old = storage(&world, &shop);
    import(&world, &old).ok();
    let run = |args: &[&str]| world.ctxmgr(args).dir(&shop).ok();
    run(&["card", "pin", "card-2", "--off"]);
    run(&["card", "edit", CARD, "--content", "Now four times."]);
    run(&["review", "reject", "queue-1"]);
    run(&["forget", "--matching", "Project Heron"]);
    run(&["forget", "--id", "obs-1"]);
    assert_second_import_changes_nothing(&world, &old);
    assert_eq!(world.files_containing("Heron"), Vec::<PathBuf>::new());
}

#[test]
fn the_project_that_a_session_made_takes_it_in_any_order() {
    let world = World::running();
    let checkout = world.repository("checkout");
    world.save_card(&checkout, "Earlier", "Saved before the import.", json!({}));
    let old = storage(&world, &checkout);
    for name in ["projects.json", "observations.json"] {
        import(&world, &old.join(name)).ok();
    }
    assert_eq!(column(&world.records("project"), "name"), ["shop"]);
    let found = world.ctxmgr(&["search", "--json", "--project", PROJECT, "earlier lapsed"]).json();
    let titles = sorted(column(found["results"].as_array().unwrap(), "title"));
    assert_eq!(titles, ["Earlier", "Why is the cart empty?"]);

    let fresh = World::running();
    for name in ["observations.json", "projects.json"] {
        import(&fresh, &old.join(name)).ok();
    }
    assert_eq!(column(&fresh.records("project"), "name"), ["shop"]);
    assert_eq!(record(&fresh, "id", "obs-1")["projectId"], PROJECT);
}

#[test]
fn exports_and_files_as_people_save_them_read_like_clean_ones() {
    let root = Path::new("/home/dev/shop");
    let (text, all) = (sample("contextmanager/projects.json", root), projects(root));
    let files = [
        text.clone().into_bytes(),
        format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into_bytes(),
        utf16(&text),
        format!("```json\n{text}```\n").into_bytes(),
        format!("// mine\n{}", text.replace("\"content\"", "\"Content\"")).into_bytes(),
        json!({"version": 1, "type": "full", "projects": all}).to_string().into_bytes(),
        json!({"version": 1, "type": "project", "project": all[0]}).to_string().into_bytes(),
    ];
    let exports = files.map(|bytes| {
        let world = World::running();
        let notes = import(&world, &world.file("copy.json", bytes)).json()["notes"].to_string();
        assert_mentions(&notes, &["no folder on this machine"]);
        let mut records = world.export();
        // The one without a time has that of its import.
        records.iter_mut().filter(|record| record["id"] == "card-2").for_each(|card| {
            for field in ["created", "updated", "lineage"] {
                card[field] = Value::Null;
            }
        });
        records
    });
    assert_eq!(exports[0].len(), 7);
    exports.iter().for_each(|export| assert_eq!(*export, exports[0]));
}

#[test]
fn missing_fields_and_windows_paths_are_made_good() {
    let world = World::running();
    let note =
        json!({"insight": "Stock is reserved.", "relatedFiles": [r"c:\dev\Shop\src\cart.rs"]});
    let file = json!([{"rootPaths": [r"C:\Dev\Shop"], "workingNotes": [note], "knowledgeCards": [{"title": "Bare"}]}]);
    let (file, shop) = (world.file("projects.json", file.to_string()), world.repository("shop"));
    let remap = format!(r"--remap=C:\Dev\Shop={}", shop.display());
    assert_eq!(import(&world, &file).arg(&remap).json()["imported"], 3);
    assert_eq!(world.titles_found(&shop, "stock"), ["Stock is reserved."]);
    assert_eq!(world.records("working-note")[0]["files"], json!(["src/cart.rs"]));
    assert_eq!(import(&world, &file).arg(&remap).json()["unchanged"], 3);
}

#[test]
fn a_damaged_file_gives_up_its_whole_records_and_names_the_place() {
    let text = sample("contextmanager/projects.json", Path::new("/home/dev/shop"));
    let at = text.find("stop at a declined").unwrap();
    let line = text[..at].lines().count();
    let cases = [
        (text[..at].to_owned(), line, 1, 0),
        (text.replace("stop at a declined", "\0\0\"\0"), line, 1, 1),
        (format!("{text}  }}\n]"), text.lines().count() + 1, 2, 1),
    ];
    for (damaged, line, cards, conventions) in cases {
        let world = World::running();
        let summary = import(&world, &world.file("projects.json", damaged)).exits(1).json();
        assert_eq!(summary["rejected"][0]["line"], line, "{summary}");
        let counts = (world.records("card").len(), world.records("convention").len());
        assert_eq!(counts, (cards, conventions), "{summary}");
    }
}

#[test]
fn the_registry_becomes_stopped_agents_with_their_metadata() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Known", "A project already.", json!({}));
    let registry = world.file("copy.json", sample("contextmanager/agent-registry.json", &shop));
    assert_eq!(import(&world, &registry).json()["imported"], 1);
    let listed = world.ctxmgr(&["agents", "--json", "--status", "stopped"]).dir(&shop).json();
    let meta = json!({"task": "checkout", "lastTerminal": {"type": "tmux", "paneId": "%3"}});
    let agent =
        json!({"sessionId": "cm-1798192562525-tznt6dh1m7", "status": "stopped", "meta": meta});
    assert_fields(&listed["agents"][0], agent);
    assert!(listed["agents"][0]["terminal"].is_null());
    assert_second_import_changes_nothing(&world, &registry);
}
