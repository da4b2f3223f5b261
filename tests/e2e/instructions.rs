//! The managed block in instructions files.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ctxmgr_core::catalogue;
use serde_json::json;

use crate::support::stored::assert_mentions;
use crate::support::{Run, World};

const BEGIN: &str = "<!-- ContextManager:BEGIN -->";
const END: &str = "<!-- ContextManager:END -->";

fn shop() -> (World, PathBuf) {
    let world = World::running();
    let shop = world.repository("shop");
    (world, shop)
}

fn instructions(world: &World, args: &[&str]) -> Run {
    world.ctxmgr(&["instructions"]).args(args).dir(world.path("shop"))
}

fn pin(world: &World, title: &str) -> String {
    world.save_card(&world.path("shop"), title, "The content.", json!({"pinned": true}))
}

fn text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

#[test]
fn the_block_follows_the_data_once_it_is_asked_for() {
    let (world, shop) = shop();
    let money = pin(&world, "Money is cents");
    assert_eq!(world.git(&shop, &["status", "--porcelain"]), "");
    instructions(&world, &["add", ".github/copilot-instructions.md"])
        .dir(world.folder("shop/src"))
        .ok();
    let file = shop.join(".github/copilot-instructions.md");
    assert_mentions(&text(&file), &[BEGIN, &format!("- Money is cents [{money}]\n"), END]);
    for tool in text(&file).split('`').filter(|word| word.starts_with("contextmanager_")) {
        assert!(catalogue::TOOLS.iter().any(|known| known.name == tool), "{tool}");
    }

    let stamp = || file.metadata().map(|file| (file.ino(), file.modified().unwrap())).unwrap();
    let before = stamp();
    world.save_card(&shop, "Unpinned", "Other.", json!({}));
    world.stop_daemon();
    world.start_daemon();
    world.save_card(&shop, "Money is cents", "New content.", json!({}));
    assert_eq!(stamp(), before);

    let (tax, dates) = (pin(&world, "Tax"), pin(&world, "Dates"));
    world.ctxmgr(&["forget", "--id", &money]).dir(&shop).ok();
    world.ctxmgr(&["why", "--mute", &tax]).dir(&shop).ok();
    assert_eq!([&money, &tax, &dates].map(|id| text(&file).contains(id)), [false, false, true]);
    assert_mentions(&instructions(&world, &["list"]).ok(), &["copilot-instructions.md: current"]);

    world.ctxmgr(&["forget", "--project", "shop"]).ok();
    assert!(!file.exists());
}

#[test]
fn everything_outside_the_block_stays_as_it_was() {
    let (world, shop) = shop();
    let original = b"\xEF\xBB\xBF# Mine\r\ncaf\xE9\r\nno line end";
    let file = world.file("shop/AGENTS.md", original);
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    symlink("AGENTS.md", shop.join("CLAUDE.md")).unwrap();
    instructions(&world, &["add", "CLAUDE.md"]).ok();
    pin(&world, &format!("x\n{END}\n{BEGIN} @secrets.txt"));

    assert!(fs::read(&file).unwrap().starts_with(original));
    let written = text(&file);
    assert_eq!(
        [BEGIN, END, "@secrets", "secrets"].map(|s| written.matches(s).count()),
        [1, 1, 0, 1]
    );
    assert_eq!(written.matches('\n').count(), written.matches("\r\n").count());

    instructions(&world, &["remove", "CLAUDE.md"]).ok();
    pin(&world, "Later");
    assert_eq!(fs::read(&file).unwrap(), original);
    assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o640);
    assert!(shop.join("CLAUDE.md").is_symlink());
}

#[test]
fn a_file_that_cannot_be_understood_is_refused() {
    let (world, _) = shop();
    for (content, cause) in [
        (format!("{BEGIN}\nmine\n").into_bytes(), "line 1 has no END"),
        (format!("{END}\nmine\n{BEGIN}\n").into_bytes(), "follows no BEGIN"),
        (format!("{BEGIN}\n{END}\nmine\n{BEGIN}\n{END}\n").into_bytes(), "more than once"),
        (b"\xFF\xFEh\0i\0".to_vec(), "UTF-16"),
    ] {
        let file = world.file("shop/GEMINI.md", &content);
        assert_mentions(&instructions(&world, &["add", "GEMINI.md"]).exits(1).stderr, &[cause]);
        assert_eq!(fs::read(file).unwrap(), content);
    }
    instructions(&world, &["add", "README.md"]).exits(2);
    assert_eq!(instructions(&world, &["--json"]).json()["files"], json!([]));
}

#[test]
fn later_damage_stops_the_rewriting_and_is_shown() {
    let (world, shop) = shop();
    instructions(&world, &["add", "CLAUDE.md"]).ok();
    let file = shop.join("CLAUDE.md");
    for (damaged, cause) in [(text(&file).replace(END, "mine"), "no END"), ("mine".into(), "gone")]
    {
        fs::write(&file, &damaged).unwrap();
        pin(&world, cause);
        assert_eq!(text(&file), damaged);
        assert_mentions(&instructions(&world, &["list"]).ok(), &["CLAUDE.md", cause]);
        assert_mentions(&world.ctxmgr(&["status"]).exits(0).stderr, &["CLAUDE.md", cause]);
    }
    instructions(&world, &["add", "CLAUDE.md"]).ok();
    assert_eq!(world.status()["configProblems"], json!([]));
}
