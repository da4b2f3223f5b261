//! Lists the commands in groups, for `ctxmgr --help`.

use clap::Command;

/// Each heading with its commands, the everyday ones first.
const GROUPS: [(&str, &[&str]); 7] = [
    ("Every day", &["dashboard", "recap", "search", "review", "card", "rule", "why", "forget"]),
    ("Getting started", &["demo", "setup", "import", "status", "doctor"]),
    ("Past work", &["resume", "session", "decisions", "blame", "snapshot", "timeline", "pulse"]),
    ("What agents are told", &["context", "project", "instructions", "learn", "config"]),
    ("Other agents, people and machines", &["agents", "send", "team", "sync"]),
    (
        "Upkeep",
        &[
            "start",
            "stop",
            "service",
            "logs",
            "backup",
            "restore",
            "export",
            "model",
            "reindex",
            "drop-output",
            "set-aside",
            "uninstall",
        ],
    ),
    ("For other programs", &["mcp", "completions", "man"]),
];

/// Gives the top command a help text with the groups, which clap has no setting for.
pub fn grouped(top: Command) -> Command {
    let styles = top.get_styles().clone();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let mut list = String::new();
    for (title, names) in GROUPS {
        list += &format!("{heading}{title}:{heading:#}\n");
        for command in names.iter().filter_map(|name| top.find_subcommand(name)) {
            let (name, about) =
                (command.get_name(), command.get_about().cloned().unwrap_or_default());
            list += &format!("  {literal}{name:<12}{literal:#}  {about}\n");
        }
        list.push('\n');
    }
    let start = "{about-with-newline}\n{usage-heading} {usage}\n\n";
    top.help_template(format!(
        "{start}{list}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}

#[test]
fn every_command_is_in_one_group() {
    let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| names.to_vec()).collect();
    let grammar = crate::grammar();
    let mut all: Vec<&str> = grammar.get_subcommands().map(Command::get_name).collect();
    grouped.sort_unstable();
    all.sort_unstable();
    assert_eq!(grouped, all);
}
