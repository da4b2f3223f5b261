//! What goes out, where the key goes, and what forgetting reaches.

use std::thread;

use super::server::refuse;
use super::*;

#[track_caller]
fn assert_nowhere(shop: &Shop, text: &str) {
    assert_eq!(shop.world.files_containing(text), Vec::<PathBuf>::new());
    assert_omits(&shop.world.daemon_stderr(), &[text]);
}

#[test]
fn only_redacted_text_goes_out_even_under_a_newer_pattern() {
    let shop = Shop::learning(APIS[0]);
    let agent = shop.world.agent("one", &shop.folder);
    agent.prompt("Deploy it <private>for Initech</private> with ticket ACME-12345678");
    agent.run_command("PGPASSWORD=hunter2x9 psql shop", "a row of output");
    agent.reply("Deployed under ACME-12345678.");
    shop.set("redaction.patterns", "ACME-[0-9]{8}");
    shop.learn([one_note()]);
    let sent = shop.model.requests()[0].body.to_string();
    assert_mentions(&sent, &["Deploy it", "psql shop", "Deployed under"]);
    assert_omits(&sent, &["Initech", "hunter2x9", "12345678", "a row of output", KEY]);
}

#[test]
fn a_turn_is_not_sent_once_its_project_is_excluded() {
    let shop = Shop::learning(APIS[0]);
    shop.turn("refunds");
    assert_eq!(shop.state()["waitingTurns"], 1);
    shop.set("capture.excludeProjects", "shop");
    assert_fields(&shop.learn([]), json!({"turns": 0, "waitingTurns": 0}));
    assert_eq!(shop.model.requests().len(), 0);
}

#[test]
fn a_key_that_the_server_echoes_is_kept_nowhere() {
    let shop = Shop::learning(APIS[0]);
    shop.turn("refunds");
    for status in [401, 404] {
        let error = shop.fail([refuse(status, "", &format!("{KEY} is unknown"))]);
        assert_omits(&(error + &shop.world.status().to_string()), &[KEY]);
    }
    shop.learn([say(json!({"workingNotes": [note("Echo", &format!("It said {KEY}."), "t1")]}))]);
    assert_eq!(shop.candidates()[0]["suggestedContent"], "It said [redacted].");
    assert_nowhere(&shop, KEY);
}

#[test]
fn a_key_may_come_from_a_variable_but_never_from_the_settings() {
    let mut shop = Shop::learning(APIS[1]);
    for key in ["learning.keyFile", "learning.keyVariable", "learning.apiKey"] {
        assert_omits(&shop.ctxmgr(&["config", "set", key, KEY]).exits(1).stderr, &[KEY]);
    }
    shop.ctxmgr(&["config", "set", "learning.url", &shop.model.url.replace("//", "//me:pw@")])
        .exits(1);
    shop.ctxmgr(&["config", "unset", "learning.keyFile"]).ok();
    shop.set("learning.keyVariable", "SHOP_KEY");
    shop.turn("refunds");
    assert_mentions(&shop.fail([]), &["no variable SHOP_KEY"]);

    shop.world.stop_daemon();
    shop.world = shop.world.with_env("SHOP_KEY", KEY);
    shop.world.start_daemon();
    shop.learn([one_note()]);
    assert_eq!(shop.model.requests()[0].headers["x-api-key"], KEY);
    assert_nowhere(&shop, KEY);
}

#[test]
fn nothing_is_sent_while_the_settings_have_a_fault() {
    let shop = Shop::learning(APIS[0]);
    shop.turn("refunds");
    let config = std::fs::read_to_string(shop.world.home().config()).unwrap();
    shop.world.write_config(format!("{config}\napiKey = '{KEY}'\n"));
    let error = shop.fail([]);
    assert_mentions(&error, &["settings have a fault", "apiKey"]);
    assert_omits(&(error + &shop.world.daemon_stderr()), &[KEY]);
    assert_eq!(shop.model.requests().len(), 0);
}

#[test]
fn a_proposal_is_forgotten_with_its_turn_whatever_its_wording() {
    for selector in ["--id", "--session", "--matching", "--project"] {
        let shop = Shop::learning(APIS[0]);
        let turn = shop.turn("refunds");
        shop.learn([one_note()]);
        assert!(!shop.world.files_containing("pennies").is_empty());
        let value = match selector {
            "--id" => &turn,
            "--project" => "shop",
            _ => "refunds",
        };
        shop.ctxmgr(&["forget", selector, value]).ok();
        assert_nowhere(&shop, "pennies");
    }
}

#[test]
fn an_answer_about_a_turn_that_was_forgotten_meanwhile_is_dropped() {
    let shop = Shop::learning(APIS[0]);
    shop.turn("refunds");
    shop.turn("taxes");
    thread::scope(|scope| {
        let call = scope.spawn(|| shop.fail([]));
        shop.model.wait_for_requests(1);
        shop.ctxmgr(&["forget", "--matching", "taxes"]).ok();
        shop.model.follow([one_note()]);
        assert_mentions(&call.join().unwrap(), &["forgotten during the call"]);
    });
    assert_nowhere(&shop, "pennies");
    shop.learn([one_note()]);
    assert_omits(&shop.model.requests()[1].body.to_string(), &["taxes"]);
}
