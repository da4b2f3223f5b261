//! Several worktrees and clones of one project, in one home.

use std::path::{Path, PathBuf};
use std::{fs, thread};

use serde_json::json;

use super::{CARDS, Member, text_of};
use crate::support::stored::{assert_fields, assert_mentions, assert_omits};
use crate::support::wait_until;

/// Commits and follows a card on `tax.rs`. Returns a second worktree, where it reads otherwise.
fn disagree_on_tax(me: &Member) -> PathBuf {
    me.world.file("shop/tax.rs", "fn tax() {}");
    me.write("tax.md", "---\nid: tax\nfiles: [tax.rs]\n---\n# Tax\nRound the total.\n");
    me.commit();
    me.team(&["sync"]);
    let other = me.world.path("shop-fix");
    me.git(&["worktree", "add", "-qb", "fix", other.to_str().unwrap()]);
    let there = tax_card(&other);
    fs::write(&there, text_of(&there).replace("the total", "each line")).unwrap();
    other
}

fn tax_card(checkout: &Path) -> PathBuf {
    checkout.join(CARDS).join("tax.md")
}

/// Adds a card to the mirrored checkout and waits until the watcher has read it, and so has
/// finished its earlier passes too. An export compares no files itself.
fn wait_for_watcher(me: &Member, checkout: &Path, title: &str) {
    fs::write(checkout.join(CARDS).join(format!("{title}.md")), format!("# {title}\nSeen.\n"))
        .unwrap();
    let is_read = || me.world.records("card").iter().any(|card| card["title"] == title);
    wait_until("the watcher to read a new card", is_read);
}

/// Runs `act`, and waits until the checkout's folder of cards has been listed `times` times since.
#[cfg(target_os = "linux")]
fn wait_for_listings<T>(checkout: &Path, times: usize, act: impl FnOnce() -> T) -> T {
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    let watch = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
    // Equal events in a row would be merged, so the openings are watched too.
    let flags = WatchFlags::OPEN | WatchFlags::CLOSE_NOWRITE;
    inotify::add_watch(&watch, checkout.join(CARDS), flags).unwrap();
    let outcome = act();
    let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
    let (mut events, mut listings) = (inotify::Reader::new(&watch, &mut buffer), 0);
    wait_until("the daemon to list the cards", || {
        while let Ok(event) = events.next() {
            let is_listing = event.events().contains(ReadFlags::CLOSE_NOWRITE | ReadFlags::ISDIR);
            listings += usize::from(is_listing);
        }
        listings >= times
    });
    outcome
}

#[test]
fn each_worktree_is_told_its_own_text_once() {
    let me = Member::new();
    let other = disagree_on_tax(&me);

    let reader = me.world.agent("reader", &me.repo);
    reader.start();
    me.world.agent("elsewhere", &other).start();
    assert_omits(&reader.before_reading("tax.rs"), &["each line"]);
    reader.prompt("go on");
    assert_mentions(&reader.before_reading("tax.rs"), &["the total"]);

    me.run(&["card", "pin", "tax"]).ok();
    let (here, away) = (me.world.agent("s-1", &me.repo), me.world.agent("s-2", &other));
    assert_mentions(&here.start(), &["the total"]);
    assert_mentions(&away.start(), &["each line"]);
    for _ in 0..3 {
        assert_omits(&(here.prompt("go on") + &away.prompt("go on")), &["Round"]);
    }
    let history = me.run(&["card", "history", "--json", "tax"]).json();
    assert_eq!(history["revisions"].as_array().unwrap().len(), 2);

    me.world.ctxmgr(&["card", "edit", "tax", "--content", "Never round."]).dir(&other).ok();
    assert_mentions(&text_of(&tax_card(&other)), &["Never round."]);
    assert_eq!(me.git(&["status", "-s"]), "");
}

#[test]
fn a_look_at_the_status_elsewhere_does_not_bring_that_text_to_a_tool_call() {
    let me = Member::new();
    let other = disagree_on_tax(&me);
    let reader = me.world.agent("reader", &me.repo);
    reader.start();
    for marker in ["First", "Second"] {
        me.world.ctxmgr(&["team", "status"]).dir(&other).ok();
        assert_omits(&reader.before_reading("tax.rs"), &["each line"]);
        wait_for_watcher(&me, &other, marker);
    }
    reader.prompt("go on");
    assert_mentions(&reader.before_reading("tax.rs"), &["the total"]);
}

#[test]
#[cfg(target_os = "linux")]
fn the_watcher_does_not_go_back_to_the_checkout_that_a_caller_has_left() {
    let me = Member::new();
    let other = disagree_on_tax(&me);
    me.world.agent("elsewhere", &other).start();
    wait_for_watcher(&me, &other, "Before");

    // The lock lines up the caller and then the watcher, both while the other is mirrored.
    let mut database = crate::support::Database::open(&me.world.home().database());
    database.run("BEGIN IMMEDIATE");
    let show = me.run(&["card", "show", "--json", "tax"]);
    // Each lists the folder just before it waits. The watcher first does so to renew its watches.
    let shown = wait_for_listings(&me.repo, 1, || thread::spawn(move || show.json()));
    let edited = text_of(&tax_card(&other)) + "\nAlways.\n";
    wait_for_listings(&other, 2, || fs::write(tax_card(&other), edited).unwrap());
    database.run("ROLLBACK");

    assert_eq!(shown.join().unwrap()["card"]["content"], "Round the total.");
    wait_for_watcher(&me, &me.repo, "After");
    let outside = me.world.ctxmgr(&["card", "show", "--json", "--project", "shop", "tax"]);
    assert_eq!(outside.json()["card"]["content"], "Round the total.");
}

#[test]
fn worktrees_at_work_together_read_and_write_their_own_files() {
    let me = Member::new();
    let other = disagree_on_tax(&me);
    let work = |checkout: &Path, word: &str| {
        let run = |args: &[&str]| me.world.ctxmgr(args).dir(checkout);
        for round in 0..15 {
            let text = format!("Round {word}, rule {round}.");
            run(&["card", "edit", "tax", "--content", &text]).ok();
            assert_mentions(&text_of(&tax_card(checkout)), &[&text]);
            assert_eq!(run(&["card", "show", "--json", "tax"]).json()["card"]["content"], text);
            let session = me.world.agent(&format!("{word}-{round}"), checkout);
            assert_mentions(&session.start(), &[&text]);
        }
    };
    me.run(&["card", "pin", "tax"]).ok();
    thread::scope(|threads| {
        threads.spawn(|| work(&other, "down"));
        work(&me.repo, "up");
    });
}

#[test]
fn a_second_clone_shares_the_memory_and_a_fork_has_its_own() {
    let me = Member::new();
    me.write("tax.md", "---\nid: tax\n---\n# Tax\nRound the total.\n");
    me.commit();
    me.git(&["remote", "add", "origin", "https://example.invalid/acme/shop"]);
    me.team(&["sync"]);
    me.run(&["card", "pin", "tax"]).ok();
    let [second, fork] = [("second", "acme"), ("fork", "other")].map(|(name, owner)| {
        me.world.git(&me.world.path(""), &["clone", "-q", "shop", name]);
        let (clone, url) = (me.world.path(name), format!("https://example.invalid/{owner}/shop"));
        me.world.git(&clone, &["remote", "set-url", "origin", &url]);
        let file = clone.join(CARDS).join("tax.md");
        fs::write(&file, text_of(&file).replace("the total", &format!("as the {name} does")))
            .unwrap();
        clone
    });
    assert_mentions(&me.world.agent("s-1", &second).start(), &["as the second does"]);
    let told = me.world.agent("s-2", &fork).start();
    assert_mentions(&told, &["1 team card"]);
    assert_omits(&told, &["Round"]);

    let synced = me.world.ctxmgr(&["team", "sync", "--json"]).dir(&fork).json();
    assert_ne!(synced["cards"][0]["id"].as_str().unwrap(), "tax");
    assert_fields(&me.card("tax"), json!({"content": "Round the total.", "pinned": true}));
}
