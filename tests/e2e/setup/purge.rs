//! `ctxmgr uninstall --purge`.

use serde_json::json;

use super::{assert_says, read, setup, uninstall, world};
use crate::support::World;

fn use_for_a_while(world: &World) {
    let shop = world.folder("shop");
    world.folder("user/.cursor");
    setup(world).ok();
    world.ctxmgr(&["card", "add", "Refunds", "A refund needs its order."]).dir(&shop).ok();
    let start = json!({"session_id": "s1", "cwd": shop, "source": "startup"}).to_string();
    world.hook("claude-code", "SessionStart").stdin(start).ok();
    world.write_config("");
}

#[test]
fn deletes_the_whole_home_but_only_when_asked() {
    let world = world().with_autostart();
    use_for_a_while(&world);
    assert_says(&world.ctxmgr(&["uninstall", "--purge"]).exits(1).stderr, &["terminal", "--yes"]);
    assert_eq!(world.records("card").len(), 1);
    assert_eq!(uninstall(&world).args(["--purge", "--json"]).json()["kept"], json!([]));
    assert!(!world.home().root().exists());
    uninstall(&world).arg("--purge").ok();
    assert!(!world.home().root().exists());
}

#[test]
fn spares_everything_else_in_a_folder_that_was_named_by_mistake() {
    let world = world().with_autostart();
    let names = [
        "notes.txt",
        "projects/site/index.html",
        "logs/app.log",
        "backups/2024.db",
        "marketplace/a",
    ];
    let theirs = names.map(|name| world.file(&format!("cm/{name}"), "mine"));
    let config = world.file("cm/config.toml", "");
    assert_says(&uninstall(&world).arg("--purge").ok(), &["holds no ContextManager data"]);
    assert!(config.exists());

    use_for_a_while(&world);
    assert_says(&uninstall(&world).arg("--purge").ok(), &["not ours", "notes.txt"]);
    assert!(world.files_containing("refund").is_empty() && !world.home().database().exists());
    assert!(theirs.iter().all(|path| read(path) == "mine"));
}
