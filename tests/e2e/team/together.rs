//! Pulls and branches.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{CARDS, Member, text_of};
use crate::support::stored::{assert_fields, assert_mentions, assert_omits};
use crate::support::{Run, World, wait_until};

fn clone_of(bare: &Path) -> Member {
    let world = World::unhurried();
    world.git(&world.path(""), &["clone", "-q", bare.to_str().unwrap(), "shop"]);
    Member { repo: world.path("shop"), world }
}

impl Member {
    #[track_caller]
    fn push(&self) {
        self.commit();
        self.git(&["push", "-q", "origin", "main"]);
    }

    #[track_caller]
    fn pull(&self) {
        self.git(&["pull", "-q", "--no-rebase", "--no-edit", "origin", "main"]);
    }
}

#[test]
fn two_homes_converge_through_edits_a_removal_and_a_conflict() {
    let server = World::new();
    server.repository("seed");
    server.git(&server.path(""), &["clone", "-q", "--bare", "seed", "shop.git"]);
    let one = clone_of(&server.path("shop.git"));
    let (retries, file) = one.share("Payment retries", "Three tries.\n\nThen we give up.");
    let (staging, _) = one.share("Staging", "It restarts on Sundays.");
    let decision = ["decisions", "add", "Cents", "--why", "Floats drift", "--alternative", "f64"];
    let decision = one.run(&decision).arg("--json").json()["decision"]["id"].clone();
    one.team(&["share", decision.as_str().unwrap()]);
    one.world.save_card(&one.repo, "Private", "Mine alone.", json!({}));
    one.team(&["sync"]);
    one.push();

    let two = clone_of(&server.path("shop.git"));
    let session = two.world.agent("s-1", &two.repo);
    let told = session.start() + &session.prompt("how many payment retries before we give up");
    assert_eq!(told.matches("3 team cards").count(), 1, "{told}");
    assert_omits(&told.to_lowercase(), &["payment", "three", "staging"]);
    assert_eq!((two.team(&["status"])["unread"].clone(), two.titles()), (json!(3), vec![]));
    assert_eq!(two.team(&["sync"])["added"], 3);
    assert_eq!(two.titles(), ["Payment retries", "Staging"]);
    let listed = two.run(&["decisions", "--json"]).json();
    assert_fields(
        &listed["decisions"][0],
        json!({"id": decision, "alternativesRejected": ["f64"]}),
    );
    let asked = two.world.agent("s-2", &two.repo).prompt("how many payment retries do we make");
    assert_mentions(&asked, &["Three tries", "team"]);
    assert_eq!(two.git(&["status", "--porcelain"]), "");

    // Edits of different lines merge, and a rename keeps the memory.
    one.edit(&retries, "Four tries.\n\nThen we give up.");
    one.push();
    two.edit(&retries, "Three tries.\n\nThen we write to the customer.");
    assert_eq!(two.git(&["diff", "--numstat"]).split('\t').take(2).collect::<String>(), "11");
    two.commit();
    two.pull();
    let name = format!("{CARDS}/{}", file.file_name().unwrap().to_str().unwrap());
    let renamed = format!("{CARDS}/retries.md");
    two.git(&["mv", &name, &renamed]);
    two.run(&["card", "remove", &staging]).ok();
    two.push();
    one.pull();
    for member in [&one, &two] {
        assert_eq!(
            member.card(&retries)["content"],
            "Four tries.\n\nThen we write to the customer."
        );
    }
    assert_eq!(one.titles(), ["Payment retries", "Private"]);

    one.edit(&retries, "Five tries.");
    one.push();
    two.edit(&retries, "Six tries.");
    two.commit();
    let pull = "-c user.name=T -c user.email=t@example.invalid pull --no-rebase origin main";
    Run::new(two.world.command("git")).args(pull.split(' ')).dir(&two.repo).exits(1);
    assert_mentions(&two.problems(), &["retries.md", "conflict marker"]);
    assert_mentions(&two.world.agent("s-3", &two.repo).start(), &["ctxmgr team status"]);
    assert_eq!(two.card(&retries)["content"], "Six tries.");
    assert_mentions(&two.run(&["card", "pin", &retries]).exits(0).stderr, &["conflict marker"]);
    assert_eq!(two.world.titles_found(&two.repo, "five"), [""; 0]);
    assert_mentions(&text_of(&two.repo.join(&renamed)), &["Five tries.", "Six tries."]);
    two.git(&["checkout", "--theirs", &renamed]);
    two.push();
    one.pull();
    for member in [&one, &two] {
        assert_eq!((member.problems(), member.git(&["status", "-s"])), ("[]".into(), "".into()));
        assert_eq!(member.card(&retries)["content"], "Five tries.");
    }
    assert_mentions(&two.run(&["card", "history", &retries]).ok(), &["Six tries."]);
    assert_eq!(one.team(&["status"])["cards"][1], two.team(&["status"])["cards"][1]);
}

#[test]
fn an_edit_on_both_sides_loses_neither() {
    for (keep, kept, other) in [("mine", "Mine.", "Theirs."), ("file", "Theirs.", "Mine.")] {
        let me = Member::new();
        let (id, file) = me.share("Retries", "First.");
        me.team(&["sync"]);
        me.world.stop_daemon();
        me.run(&["card", "add", "Retries", "Mine."]).ok();
        fs::write(&file, text_of(&file).replace("First.", "Theirs.")).unwrap();
        me.world.start_daemon();

        let sync = me.run(&["team", "sync"]).exits(1).stdout;
        assert_mentions(&sync, &["edited both", &format!("ctxmgr team resolve {id} --keep mine")]);
        assert_eq!(me.card(&id)["content"], "Mine.");
        me.run(&["card", "remove", &id]).exits(1);
        assert_mentions(&text_of(&file), &["Theirs."]);

        me.team(&["resolve", &id, "--keep", keep]);
        assert_eq!((me.card(&id)["content"].clone(), me.problems()), (json!(kept), "[]".into()));
        assert_mentions(&text_of(&file), &[kept]);
        assert_mentions(&me.run(&["card", "history", &id]).ok(), &[other]);
    }
}

#[test]
fn cards_follow_the_branch_and_keep_their_marks() {
    let me = Member::new();
    me.git(&["checkout", "-qb", "feature"]);
    let (id, _) = me.share("Checks", "Run just lint.");
    me.edit(&id, "Run just check.");
    me.run(&["card", "pin", &id]).ok();
    me.team(&["sync"]);
    me.commit();

    me.git(&["checkout", "-q", "main"]);
    assert_omits(&me.world.agent("s-1", &me.repo).start(), &["just check"]);
    assert_eq!(me.world.titles_found(&me.repo, "checks"), [""; 0]);
    me.git(&["checkout", "-q", "feature"]);
    assert_mentions(&me.world.agent("s-2", &me.repo).start(), &["just check"]);
    assert_fields(&me.card(&id), json!({"pinned": true, "archived": false, "revision": 2}));

    me.run(&["card", "archive", &id]).ok();
    for branch in ["main", "feature"] {
        me.git(&["checkout", "-q", branch]);
        assert_eq!(me.card(&id)["archived"], true);
    }
}

#[test]
fn a_change_arrives_with_nobody_asking() {
    let me = Member::new();
    me.team(&["sync"]);
    for (word, count) in [("heron", 1), ("egret", 2)] {
        let _ = fs::remove_dir_all(me.repo.join(".contextmanager"));
        me.write(&format!("deep/{word}.md"), format!("The bucket is {word}."));
        wait_until("the card", || me.world.status()["counts"]["memories"] == count);
    }
}

#[test]
fn unsharing_and_turning_off_keep_what_is_ones_own() {
    let me = Member::new();
    let (id, file) = me.share("Mine", "Shared from here.");
    let (kept, kept_file) = me.share("Kept", "Also from here.");
    me.write("theirs.md", "# Theirs\nFrom a teammate.");
    me.edit(&kept, "Edited before any sync.");
    assert_mentions(&text_of(&kept_file), &["Edited before any sync."]);
    assert_eq!(me.titles(), ["Kept", "Mine"]);
    me.team(&["sync"]);
    me.commit();

    me.team(&["unshare", &id]);
    assert!(!file.exists());
    me.edit(&id, "Now private.");
    me.git(&["checkout", "."]);
    assert_eq!(me.card(&id)["content"], "Now private.");
    assert_omits(&text_of(&file), &["private"]);

    me.team(&["off"]);
    me.edit(&kept, "Edited while off.");
    assert_eq!(
        (me.titles(), me.git(&["status", "-s"])),
        (vec!["Kept".into(), "Mine".into()], "".into())
    );
    assert_omits(&me.world.agent("s-1", &me.repo).start(), &["team"]);
    assert_fields(&me.team(&["sync"]), json!({"added": 1, "written": 1}));
}
