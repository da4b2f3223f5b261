//! Commands, their options, and what they print with `--json`.

use std::path::Path;

use super::{Day, REQUIRES, Surface};
use crate::support::HOOK;

/// They print no JSON, or need a service manager and print what `service status` does.
const NOT_RUN: [&str; 4] = ["completions", "mcp", "service install", "service uninstall"];

pub fn describe(surface: &mut Surface, day: &mut Day) {
    look(day);
    enforce(day);
    undo(day);
    maintain(day);
    for (command, output) in &day.printed {
        surface.add_shape(&format!("ctxmgr {command} --json"), "", output);
    }
    let failure = day.world.ctxmgr(&["status", "--json"]).exits(3).json();
    surface.add_shape("a failure with --json", "", &failure);

    let grammar = ctxmgr_cli::grammar();
    let mut waiting = vec![(String::new(), &grammar)];
    while let Some((words, command)) = waiting.pop() {
        let subject = format!("ctxmgr{words}");
        surface.add(&subject, "exists");
        command.get_all_aliases().for_each(|alias| surface.add(&subject, format!("alias {alias}")));
        let mut place = 0;
        for argument in command.get_arguments() {
            let name = match argument.get_long() {
                Some(long) => format!("--{long}"),
                None => {
                    place += 1;
                    format!("argument {place} {}", argument.get_id())
                }
            };
            let takes_value = argument.get_action().takes_values();
            surface.add(&subject, format!("{name}{}", if takes_value { " VALUE" } else { "" }));
            let short = argument.get_short().map(|short| format!("is -{short}"));
            let aliases = argument.get_all_aliases().into_iter().flatten();
            let values = argument.get_possible_values().into_iter().filter(|_| takes_value);
            let facts = short.into_iter().chain(aliases.map(|alias| format!("is --{alias}")));
            for fact in facts.chain(values.map(|value| format!("takes {}", value.get_name()))) {
                surface.add(&subject, format!("{name} {fact}"));
            }
            if argument.is_required_set() {
                surface.add(&subject, format!("{REQUIRES}{name}"));
            }
        }
        let name = words.trim();
        assert!(
            command.has_subcommands()
                || command.is_hide_set()
                || NOT_RUN.contains(&name)
                || day.printed.iter().any(|(ran, _)| ran == name),
            "Run `{subject}` in {}, so that its JSON is on record.",
            file!()
        );
        waiting
            .extend(command.get_subcommands().map(|it| (format!("{words} {}", it.get_name()), it)));
    }
}

fn look(day: &mut Day) {
    for command in [
        "agents",
        "agents collisions",
        "agents messages",
        "card list",
        "config check",
        "config list",
        "config path",
        "dashboard",
        "decisions",
        "decisions list",
        "instructions",
        "instructions list",
        "logs",
        "model status",
        "project list",
        "project show",
        "pulse",
        "recap",
        "resume",
        "review",
        "session list",
        "set-aside",
        "snapshot",
        "status",
        "team",
        "team status",
        "timeline",
        "timeline list",
    ] {
        day.run(command, if command == "dashboard" { &["--print"] } else { &[] });
    }
    std::fs::write(day.shop.join("blamed.txt"), "One.\n").unwrap();
    day.world.git(&day.shop, &["add", "blamed.txt"]);
    day.world.git(&day.shop, &["commit", "--quiet", "--message", "Add a line", "blamed.txt"]);
    day.run("blame", &["blamed.txt:1"]);
    day.run("agents show", &["first"]);
    day.run("card history", &["Money"]);
    day.run("config get", &["agents.maxHops"]);
    day.run("context", &["refund rounding"]);
    day.run("resume", &["--session", "first"]);
    day.run("search", &["refund queue parcels", "--limit", "50"]);
    day.run("session show", &["first"]);
    day.run("session steps", &["first"]);
    day.run("why", &["--session", "first"]);
    let noted = serde_json::json!({"title": "Noted", "content": "By an agent, in its session."});
    day.world.agent("first", &day.shop).operate("save-card", noted);
    for title in ["Money", "Refund rounding", "Mistaken", "Migration names", "Halving", "Noted"] {
        day.run("card show", &[title]);
    }
}

fn enforce(day: &mut Day) {
    let rule = "No yarn.";
    day.run("rule add", &[rule, "--command", "yarn"]);
    day.run("rule block", &[rule]);
    let call = serde_json::json!({"tool_name": "Bash", "tool_input": {"command": "yarn"}});
    day.world.agent("first", &day.shop).send("PreToolUse", call);
    for command in ["rule", "rule list"] {
        day.run(command, &[]);
    }
    for command in ["rule show", "rule test", "rule lift", "rule remove"] {
        day.run(command, &[rule]);
    }
}

fn undo(day: &mut Day) {
    day.world.stop_daemon();
    day.run("card add", &["Money", "Mine."]);
    let file = super::super::entries(&day.shop.join(".contextmanager/cards")).remove(0);
    let theirs = super::read(&file).replace("Always integer cents.", "Theirs.");
    std::fs::write(file, theirs).unwrap();
    day.world.start_daemon();
    let conflict = day.world.ctxmgr(&["team", "sync", "--json"]).dir(&day.shop).exits(1);
    day.printed.push(("team sync".into(), conflict.json()));
    day.run("team resolve", &["Money", "--keep", "mine"]);
    day.run("team unshare", &["Money"]);
    day.run("team off", &[]);
    day.run("instructions remove", &["AGENTS.md"]);
    for goals in ["Sell tea.", "Sell coffee."] {
        day.run("project update", &["--goals", goals]);
    }
    day.run("project history", &[]);
    day.run("project restore", &["1"]);
    day.run("card add", &["Carts", "Carts expire after 30 days."]);
    day.run("card add", &["Cart lifetime", "Carts expire after 14 days."]);
    let question = || {
        let candidates = day.world.candidates(&day.shop);
        let asked = candidates.iter().find(|it| it["question"]["older"]["title"] == "Carts");
        asked.and_then(|it| it["id"].as_str().map(str::to_owned))
    };
    crate::support::wait_until("the question", || question().is_some());
    let question = question().unwrap();
    day.run("review keep-older", &[&question]);
    day.run("review undo", &[]);
    day.run("card remove", &["Carts"]);
    day.run("card undo", &[]);
    day.run("review clear", &[]);
    day.run("session done", &["first"]);
    day.run("set-aside", &["--clear"]);
}

fn maintain(day: &mut Day) {
    let [export, backup, pages] = ["all.jsonl", "all.db", "man"].map(|name| day.world.path(name));
    day.run_with("export", |run| run.arg("--output").arg(&export));
    day.run_with("import", |run| run.arg(&export));
    day.run("import", &["--history"]);
    let remote = day.world.folder("memory.git");
    day.world.git(&remote, &["init", "--quiet", "--bare"]);
    day.run_with("sync init", |run| run.arg(&remote));
    for command in ["sync", "sync key", "sync status", "sync off"] {
        day.run(command, &[]);
    }
    day.run("reindex", &[]);
    day.run("drop-output", &[]);
    day.run_with("man", |run| run.arg(&pages));
    day.run("demo", &["--no-dashboard"]);
    day.run("backup", &[]);
    day.run("backup", &["--list"]);
    day.run_with("backup", |run| run.arg(&backup));
    day.run("stop", &[]);
    day.run_with("restore", |run| run.arg(&backup).arg("--yes"));
    day.run("start", &[]);
    // With only our programs on PATH, no agent or service manager of this machine is found.
    let ours = Path::new(HOOK).parent().unwrap();
    day.world.folder("user/.cursor");
    day.run_with("setup", |run| {
        run.env("PATH", ours).args(["--yes", "--no-model", "--no-service"])
    });
    day.run_with("service status", |run| run.env("PATH", ours));
    day.run_with("doctor", |run| run.env("PATH", ours).arg("--fix"));
    day.run_with("uninstall", |run| run.env("PATH", ours).arg("--yes"));
    day.fetch_model();
}
