//! A real Chromium. Each test sets the scene, and a scenario in `tests/browser` plays and checks it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde_json::json;

use super::stocked;
use crate::support::agent::explanation;
use crate::support::{CTXMGR, HOOK, Run, World};

#[track_caller]
pub(super) fn play((world, project): &(World, PathBuf), script: &str, scenario: &str) {
    // A browser is a dozen processes, and the other tests have deadlines.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser");
    assert!(folder.join("node_modules").exists(), "Playwright is missing; tests/run fetches it");
    let run = Run::new(world.command("node")).arg(folder.join(script)).dir(project);
    run.args([scenario, CTXMGR, HOOK]).ok();
}

#[test]
fn a_card_is_written_with_a_preview_edited_and_restored() {
    play(&stocked(), "knowledge.js", "write");
}

#[test]
fn an_edit_that_meets_another_asks_and_keeps_both() {
    play(&stocked(), "knowledge.js", "conflict");
}

#[test]
fn ticked_memories_are_changed_deleted_and_merged() {
    play(&stocked(), "knowledge.js", "bulk");
}

#[test]
fn a_memory_is_confirmed_marked_shared_merged_and_deleted_on_its_page() {
    play(&stocked(), "knowledge.js", "correct");
}

#[test]
fn the_chosen_project_holds_from_page_to_page() {
    let scene @ (world, _) = &stocked();
    world.save_card(&world.repository("blog"), "Tone", "Plain.", json!({}));
    play(scene, "knowledge.js", "project");
}

#[test]
fn the_list_follows_the_search_box() {
    play(&stocked(), "knowledge.js", "search");
}

#[test]
fn candidates_are_approved_as_they_are_and_after_an_edit() {
    let world = World::unhurried();
    let shop = world.repository("shop");
    for topic in ["refunds", "icons"] {
        world.agent("talk", &shop).turn(&format!("How do {topic} work?"), &explanation(topic));
    }
    play(&(world, shop), "work.js", "review");
}

#[test]
fn a_double_click_gives_one_verdict_which_can_be_undone() {
    let scene @ (world, shop) = &stocked();
    for topic in ["refunds", "icons", "stocks"] {
        world.agent("talk", shop).turn(&format!("How do {topic} work?"), &explanation(topic));
    }
    play(scene, "review.js", "once");
}

#[test]
fn a_rule_that_is_approved_in_the_list_keeps_its_check() {
    play(&stocked(), "review.js", "check");
}

#[test]
fn a_disagreement_and_a_conflict_show_both_texts_and_either_is_kept() {
    let scene @ (world, shop) = &stocked();
    let other = World::running();
    other.import_records(world.export());
    let edit = |world: &World, text| {
        world.ctxmgr(&["card", "edit", "Taxes", "--project", "shop", "--content", text]).ok()
    };
    edit(&other, "Rounded per invoice.");
    edit(world, "Rounded per order.");
    world.import_records(other.export());
    world.save_card(shop, "Carts", "Carts expire after 30 days.", json!({}));
    world.save_card(shop, "Cart lifetime", "Carts expire after 14 days.", json!({}));
    play(scene, "review.js", "questions");
}

#[test]
fn every_page_of_a_list_is_ticked_counted_and_undone() {
    let scene @ (world, _) = &stocked();
    world.import_records((0..75).map(|n| {
        json!({"kind": "card", "project": "shop", "title": format!("Note {n}"), "content": "Text."})
    }));
    play(scene, "lists.js", "all");
}

#[test]
fn a_memory_shows_its_use_its_whole_history_and_what_it_replaced() {
    let scene @ (world, shop) = &stocked();
    for n in 0..55 {
        world.save_card(shop, "Taxes", &format!("Rate {n}."), json!({}));
    }
    let first = world.operate(shop, "log-decision", json!({"what": "Use MySQL", "why": "Known."}));
    let next =
        json!({"what": "Use SQLite", "why": "One file.", "replaces": first["decision"]["id"]});
    world.operate(shop, "log-decision", next);
    play(scene, "lists.js", "story");
}

#[test]
fn a_rule_is_tested_created_and_lifted() {
    let scene @ (world, shop) = &stocked();
    world.agent("past", shop).run_command("cd web && npm install dayjs", "");
    play(scene, "rules.js", "lifetime");
}

#[test]
fn a_stated_rule_gets_its_check_and_a_proposed_block_is_approved() {
    let scene @ (world, shop) = &stocked();
    world.agent("talk", shop).prompt("From now on, never run npm install here.");
    let proposal = ["rule", "add", "No yarn.", "--command", "yarn", "--block"];
    world.ctxmgr(&proposal).dir(shop).env("GEMINI_CLI", "1").ok();
    play(scene, "rules.js", "review");
}

#[test]
fn sessions_are_bound_dismissed_and_forgotten() {
    let scene @ (world, _) = &stocked();
    world.save_card(&world.repository("blog"), "Tone", "Plain.", json!({}));
    for (id, prompt) in [("cart", "Tidy the cart"), ("sale", "Plan the sale")] {
        world.agent(id, &world.user_home()).prompt(prompt);
    }
    play(scene, "work.js", "sessions");
}

#[test]
fn messages_reach_the_chosen_agent() {
    let scene @ (world, shop) = &stocked();
    for id in ["first", "second"] {
        world.agent(id, shop).prompt("Tidy the cart module");
    }
    play(scene, "work.js", "messages");
}

#[test]
fn the_context_preview_is_what_the_hooks_give() {
    play(&stocked(), "settings.js", "context");
}

#[test]
fn saving_the_context_leaves_what_was_changed_elsewhere() {
    play(&stocked(), "settings.js", "untouched");
}

#[test]
fn an_error_is_in_plain_words_and_goes_with_its_cause() {
    play(&stocked(), "settings.js", "errors");
}

#[test]
fn a_wide_table_scrolls_by_itself() {
    play(&stocked(), "settings.js", "table");
}

#[test]
fn a_setting_is_changed_beside_its_comments() {
    let scene @ (world, _) = &stocked();
    world.write_config("# Small model.\nmaxKnowledgeCardsInContext = 4 # for now\n");
    play(scene, "settings.js", "settings");
}

#[test]
fn typed_text_outlasts_signing_out_and_in() {
    play(&stocked(), "work.js", "signing");
}

#[test]
fn another_server_on_this_host_is_not_sent_the_cookie() {
    play(&stocked(), "work.js", "neighbours");
}

#[test]
fn events_arrive_without_a_reload() {
    play(&stocked(), "live.js", "events");
}

#[test]
fn news_takes_away_no_text_tick_or_focus() {
    play(&stocked(), "live.js", "input");
}

#[test]
fn a_page_carries_on_after_a_restart() {
    play(&stocked(), "live.js", "restart");
}

#[test]
fn the_keyboard_is_enough() {
    play(&stocked(), "keyboard.js", "keys");
}

const MARKUP: &str = "\"'><img src=x data-injected>";

/// Markup and a long word in everything that a user or an agent can name or write.
fn unruly() -> (World, PathBuf) {
    let world = World::unhurried();
    let project = world.repository(MARKUP);
    let word = "Wide".repeat(15);
    world.git(&project, &["switch", "--quiet", "-c", &format!("\"'><img/data-injected>{word}")]);
    let text = format!("{MARKUP} {word}");
    let content =
        format!("</textarea></pre>{text}\n\n<script>{MARKUP}</script>\n\n    {word}{word}");
    let labels =
        json!({"tags": [MARKUP, word], "folder": MARKUP, "category": text, "source": text});
    world.save_card(&project, &text, &text, labels);
    world.save_card(&project, &text, &content, json!({"pinned": true}));
    let profile = json!({"goals": content, "customInstruction": content, "keyFiles": [text]});
    world.operate(&project, "update-project", profile);
    world.write_config(format!("[redaction]\npatterns = ['''never{MARKUP}''']\n"));

    let ids = ["first", "second"].map(|name| format!("{name}{MARKUP}"));
    for id in &ids {
        let agent = world.agent(id, &project);
        agent.start();
        agent.prompt(&text);
        agent.edit(&text);
        for _ in 0..3 {
            agent.fail_command(&format!("make {text}"), &text);
        }
        agent.operate("log-decision", json!({"what": format!("Use {text}"), "why": text}));
        agent.reply(&format!("{content}\n\nBy design, {text} stays. {}", explanation(id)));
    }
    world.operate(&project, "add-rule", json!({"words": text, "check": {"command": "make"}}));
    let call = json!({"tool_name": "Bash", "tool_input": {"command": format!("make {text}")}});
    world.agent(&ids[0], &project).send("PreToolUse", call);
    let snapshot = ["snapshot", &text, "--blocker", &text, "--next", &text, "--notes", &text];
    world.ctxmgr(&snapshot).dir(&project).ok();
    world.ctxmgr(&["send", &ids[0], &text]).ok();
    (world, project)
}

#[test]
fn markup_is_shown_as_text_on_every_page() {
    play(&unruly(), "tour.js", "markup");
}

#[test]
fn no_page_scrolls_sideways_in_a_narrow_window() {
    play(&unruly(), "tour.js", "narrow");
}
