//! What a session is told, and how often.

use std::path::PathBuf;

use serde_json::json;

use crate::support::World;

fn shop() -> (World, PathBuf) {
    let world = World::running();
    let shop = world.repository("shop");
    (world, shop)
}

/// The number that the text says were left out.
fn left_out(context: &str) -> usize {
    let Some((before, _)) = context.split_once(" more left out") else { return 0 };
    before.rsplit_once('(').unwrap().1.parse().unwrap()
}

#[test]
fn a_session_starts_with_every_tier_1_source_and_nothing_else() {
    let (world, shop) = shop();
    let profile = json!({"customInstruction": "given-instruction", "goals": "given-goal"});
    world.operate(&shop, "update-project", profile);
    world.save_card(&shop, "A", "given-pinned", json!({"pinned": true}));
    world.save_card(&shop, "B", "given-selected", json!({"selected": true}));
    world.save_card(&shop, "C", "withheld", json!({"includeInContext": true}));
    world.save_card(&shop, "D", "withheld", json!({"pinned": true, "archived": true}));
    let global = json!({"pinned": true, "isGlobal": true});
    world.save_card(&world.repository("blog"), "E", "given-global", global);
    let mut mcp = world.mcp(&shop);
    for (confidence, content) in [("confirmed", "given-convention"), ("observed", "withheld")] {
        let convention = json!({"category": "naming", "title": confidence, "content": content, "confidence": confidence});
        mcp.call("contextmanager_learn_convention", convention);
    }
    let hint = json!({"toolName": "rg", "pattern": "types", "example": "given-hint"});
    mcp.call("contextmanager_learn_tool_hint", hint);

    let context = world.agent("s", &shop).start();
    for source in ["instruction", "goal", "pinned", "selected", "global", "convention", "hint"] {
        assert!(context.contains(&format!("given-{source}")), "{source}: {context}");
    }
    assert!(!context.contains("withheld"), "{context}");
    assert!(context.contains("current instructions override"), "{context}");
    let card = &world.operate(&shop, "get-memory", json!({"title": "A"}))["card"];
    let date = ctxmgr_core::time::date(card["updated"].as_i64().unwrap());
    let source = format!("card {}, {date}", card["id"].as_str().unwrap());
    assert!(context.contains(&source), "{context}");

    world.ctxmgr(&["project", "update", "--context", "off"]).dir(&shop).ok();
    assert_eq!(world.agent("later", &shop).start(), "");
}

#[test]
fn budgets_cut_between_items_keep_the_newest_and_count_the_rest() {
    let (world, shop) = shop();
    for n in 0..25 {
        let content = format!("Rule number {n} says to keep things tidy. End.");
        world.save_card(&shop, &format!("Rule {n}"), &content, json!({"pinned": true}));
    }
    let mut counts = Vec::new();
    for (tokens, cards) in [(100, 10), (1000, 3), (1000, 20)] {
        world.write_config(format!(
            "maxKnowledgeCardsInContext = {cards}\nintelligence.tier1MaxTokens = {tokens}"
        ));
        let context = world.agent(&format!("{tokens}-{cards}"), &shop).start();
        let given = context.matches("\n- ").count();
        assert!(context.len() <= tokens * 4 && context.contains("number 24"), "{context}");
        let (whole, named) =
            (context.matches("End.").count(), context.matches("read by id").count());
        assert_eq!(whole + named, given, "{context}");
        assert_eq!(given + left_out(&context), 25);
        counts.push((whole, named));
    }
    assert_eq!(counts[1..], [(3, 22), (20, 5)]);
}

#[test]
fn every_pinned_card_is_given_or_named_and_what_does_not_fit_is_reported() {
    let (world, shop) = shop();
    let titles: Vec<String> = (10..28).map(|n| format!("Pinned note {n}")).collect();
    for title in &titles {
        world.save_card(&shop, title, &"Some words. ".repeat(12), json!({"pinned": true}));
    }
    let instruction = "Answer in plain words. ".repeat(200);
    world.operate(&shop, "update-project", json!({"customInstruction": instruction}));
    let context = world.agent("s", &shop).start();
    assert!(context.len() <= 1_600 && titles.iter().all(|it| context.contains(it)), "{context}");
    assert!(context.contains("plain words. [cut to fit"), "{context}");
    let warned = world.ctxmgr(&["context"]).dir(&shop).exits(0).stderr;
    assert!(warned.contains("is cut") && warned.contains("only named"), "{warned}");
}

#[test]
fn the_preview_is_what_the_hooks_give() {
    let (world, shop) = shop();
    for n in 0..12 {
        world.save_card(&shop, &format!("Pinned {n}"), "Tidy.", json!({"pinned": true}));
    }
    world.save_card(&shop, "Payment retries", "Three, with backoff.", json!({}));
    world.file("shop/.contextmanager/cards/tone.md", "# Tone\n\nPlain.");
    let busy = world.agent("busy", &shop);
    busy.prompt("Tidy the cart module");
    busy.fail_command("cargo test", "test cart ... FAILED");
    let question = "How do payment retries work?";
    let from =
        |folder: &std::path::Path, args| world.operate(folder, "context", args)["text"].take();
    let previews = [
        from(&shop, json!({"prompt": question})),
        from(&world.user_home(), json!({"prompt": question, "project": "shop"})),
    ];
    let agent = world.agent("new", &shop);
    let told = format!("{}\n{}", agent.start(), agent.prompt(question));
    for part in ["with backoff", "Also working", "team card", "Unfinished work"] {
        assert!(told.contains(part), "{part}: {told}");
    }
    assert_eq!(previews, [told.as_str(); 2]);
    // A host without a start hook is told both at once.
    assert!(world.agent("late", &shop).prompt(question).contains("with backoff"));
}

#[test]
fn close_matches_keep_to_their_own_budget() {
    let (world, shop) = shop();
    for (payer, rule) in [("cards", "back off"), ("wallets", "stop"), ("banks", "wait")] {
        let content = format!("For {payer}, retries {rule}. ").repeat(60);
        world.save_card(&shop, &format!("Payment retries for {payer}"), &content, json!({}));
    }
    let told = |session| world.agent(session, &shop).prompt("How do payment retries work?");
    assert!((401..=1_600).contains(&told("default").len()));
    world.write_config("intelligence.tier2MaxTokens = 100");
    assert!((1..=400).contains(&told("least").len()));
}

#[test]
fn five_thousand_notes_and_a_huge_one_fit_the_host() {
    let (world, shop) = shop();
    world.write_config("intelligence.tier1MaxTokens = 1000\nintelligence.tier2MaxTokens = 1000");
    world.save_card(
        &shop,
        "Huge",
        &"Eighty kilobytes of text. ".repeat(3_100),
        json!({"pinned": true}),
    );
    world.import_records((1..5_000).map(|n| {
        json!({"kind": "convention", "project": "shop", "title": format!("Rule {n}"),
               "content": "Keep tidy.", "confidence": "confirmed"})
    }));
    let context = world.agent("s", &shop).start();
    assert!(context.len() <= 4_000, "{}", context.len());
    assert!(context.find("Huge").unwrap() < context.find("Rule").unwrap());
    assert_eq!(context.matches("\n- ").count() + left_out(&context), 5_000);
    let both_tiers = world.agent("t", &shop).prompt("eighty kilobytes, keep tidy");
    assert!((1..=9_000).contains(&both_tiers.chars().count()));
}

#[test]
fn nothing_is_repeated_until_the_session_compacts_or_the_text_changes() {
    let (world, shop) = shop();
    world.save_card(&shop, "Money", "Integer cents.", json!({"pinned": true}));
    world.save_card(&shop, "Payment retries", "Three, with backoff.", json!({}));
    let (agent, question) = (world.agent("s", &shop), "How do payment retries work?");
    assert!(agent.start().contains("Integer cents"));
    let matched = agent.prompt(question);
    assert!(matched.contains("backoff") && !matched.contains("Integer cents"), "{matched}");
    world.kill_daemon();
    world.start_daemon();
    assert_eq!(agent.prompt(question), "");
    assert!(world.agent("other", &shop).prompt(question).contains("backoff"));

    assert!(agent.compact().contains("Integer cents"));
    assert!(agent.prompt(question).contains("backoff"));
    world.save_card(&shop, "Money", "Decimal strings.", json!({}));
    assert!(agent.prompt("go on").contains("Decimal strings"));
}

#[test]
fn context_that_could_not_be_printed_is_offered_again() {
    let (world, shop) = shop();
    world.save_card(&shop, "Money", "Integer cents.", json!({"pinned": true}));
    let agent = world.agent("s", &shop);
    let payload = world.file("payload", agent.payload(json!({})).to_string());
    let (host, output) = std::os::unix::net::UnixStream::pair().unwrap();
    output.shutdown(std::net::Shutdown::Write).unwrap();
    drop(host);
    let mut hook = agent.hook("SessionStart", json!({})).into_command();
    hook.stdin(std::fs::File::open(payload).unwrap()).stdout(std::os::fd::OwnedFd::from(output));
    assert!(hook.status().unwrap().success());
    crate::support::wait_until("the context", || agent.prompt("go on").contains("Integer cents"));
}

#[test]
fn a_one_shot_selection_reaches_one_session_and_a_preview_does_not_use_it_up() {
    let (world, shop) = shop();
    world.save_card(&shop, "Handover", "Finish the cart.", json!({"selected": true}));
    world.ctxmgr(&["project", "update", "--one-shot", "on"]).dir(&shop).ok();
    let preview = world.ctxmgr(&["context", "--json", "hello"]).dir(&shop).json();
    assert_eq!(preview["items"][0]["reason"], "selected");
    assert!(world.agent("first", &shop).start().contains("Finish the cart"));
    assert!(!world.agent("second", &shop).start().contains("Finish the cart"));
}

#[test]
fn chatter_and_passing_mentions_get_nothing() {
    let (world, shop) = shop();
    let content = "Failed card charges are retried. Please make sure that this works, thanks.";
    world.save_card(&shop, "Payment retries", content, json!({}));
    let agent = world.agent("s", &shop);
    for prompt in ["ok", "thanks!", "yes please, make sure it works", "draw a birthday card", ""] {
        assert_eq!(agent.prompt(prompt), "", "{prompt}");
    }
    assert!(agent.prompt("why was the failed charge retried?").contains("Payment retries"));
}

#[test]
fn our_own_output_fed_back_is_not_captured_again() {
    let (world, shop) = shop();
    world.save_card(&shop, "Exports", "Exports go to bucket heron.", json!({"pinned": true}));
    world.save_card(&shop, "Buckets", "Each bucket has one owner.", json!({}));
    let ranking = || world.operate(&shop, "search", json!({"query": "bucket"}));
    let (agent, before) = (world.agent("s", &shop), ranking());
    let block = agent.start();
    let own_search = json!({
        "tool_name": "mcp__plugin_contextmanager_cm__contextmanager_search_knowledge",
        "tool_response": before.to_string(),
    });
    for _ in 0..100 {
        assert_eq!(agent.prompt(&format!("{block}\ngo on")), "");
        agent.send("PostToolUse", own_search.clone());
    }
    agent.run_command(&format!("echo '{block}'"), &block);
    assert_eq!(world.status()["counts"]["memories"], 2);
    assert_eq!(ranking(), before);
    let events = world.events();
    assert_eq!(events.len(), 202);
    assert_eq!(events.iter().find(|event| event.to_string().contains("heron")), None);
}

#[test]
fn the_change_that_overfills_the_budget_warns() {
    let (world, shop) = shop();
    let warning = |args: &[&str]| world.ctxmgr(args).dir(&shop).exits(0).stderr;
    let long = "Amounts are whole cents. ".repeat(200);
    assert_eq!(warning(&["card", "add", "Short", "Cents.", "--pin"]), "");
    assert!(warning(&["card", "add", "Long", &long, "--pin"]).contains("only named"));
    assert_eq!(warning(&["card", "pin", "Long", "--off"]), "");
    assert!(warning(&["project", "update", "--instruction", &long]).contains("is cut"));
}

#[test]
fn a_search_for_an_id_finds_that_memory() {
    let (world, shop) = shop();
    let id = world.save_card(&shop, "Money", "Cents.", json!({}));
    let found = world.ctxmgr(&["search", &id, "--json"]).dir(&shop).json();
    assert_eq!(found["results"][0]["title"], "Money");
}

#[test]
fn one_pinned_card_too_many_leaves_out_few() {
    let (world, shop) = shop();
    for n in 10..50 {
        let content = "Some words. ".repeat(15);
        world.save_card(
            &shop,
            &format!("Pinned topic number {n}"),
            &content,
            json!({"pinned": true}),
        );
    }
    let context = world.agent("s", &shop).start();
    assert!(context.matches("Pinned topic").count() > 20, "{context}");
}
