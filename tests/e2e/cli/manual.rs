//! The reference pages name everything that the programs offer, and the manual's links hold.

use std::fs;
use std::path::Path;

use ctxmgr_core::{catalogue, settings};

const COMMANDS: &str = include_str!("../../../docs/commands.md");
const TOOLS: &str = include_str!("../../../docs/tools.md");
const SETTINGS: &str = include_str!("../../../docs/settings.md");

/// In a command's usage, each of these stands for options that its section describes once.
const OPTION_GROUPS: [&str; 4] = ["FIELD", "FILTER", "OPTION", "SELECTOR"];

/// Returns the text in which `page` gives the options of the command `name`, or `None` if the page
/// does not show that command. Other commands' lines and the examples do not count.
fn options_text(page: &str, name: &str, subcommands: &[&str]) -> Option<String> {
    let is_usage = |code: &&str| {
        let mut words = code.split(' ');
        name.split(' ').all(|word| words.next() == Some(word))
            && words.next().is_none_or(|next| !subcommands.contains(&next))
    };
    let mut found: Option<String> = None;
    for section in page.split("\n## ") {
        let lines: Vec<&str> = section.split("```").step_by(2).flat_map(str::lines).collect();
        let (definitions, prose): (Vec<&str>, Vec<&str>) =
            lines.iter().partition(|line| line.starts_with("- `ctxmgr"));
        let usages: Vec<&str> =
            definitions.iter().flat_map(|line| line.split('`')).filter(is_usage).collect();
        if usages.is_empty() {
            continue;
        }
        let has_group =
            usages.iter().any(|usage| OPTION_GROUPS.iter().any(|it| usage.contains(it)));
        let shared = prose.iter().filter_map(|line| {
            let for_all = line.split_once(" takes `").and_then(|(_, rest)| rest.split('`').next());
            if has_group { Some(*line) } else { for_all }
        });
        let text = usages.iter().copied().chain(shared).flat_map(|part| [part, " "]);
        found.get_or_insert_default().extend(text);
    }
    found
}

/// Returns each command, and each option of a command, that `page` does not give for it.
fn undocumented(page: &str) -> Vec<String> {
    let mut grammar = ctxmgr_cli::grammar();
    grammar.build();
    let (mut waiting, mut missing) = (vec![("ctxmgr".to_owned(), &grammar)], Vec::new());
    while let Some((name, command)) = waiting.pop() {
        let mut shown: Vec<_> = command.get_subcommands().collect();
        shown.retain(|it| !it.is_hide_set() && it.get_name() != "help");
        let subcommands: Vec<&str> = shown.iter().map(|it| it.get_name()).collect();
        waiting.extend(shown.into_iter().map(|it| (format!("{name} {}", it.get_name()), it)));
        if command.is_subcommand_required_set() {
            continue;
        }
        let Some(text) = options_text(page, &name, &subcommands) else {
            missing.push(name);
            continue;
        };
        let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
        let options = command.get_arguments().filter(|it| !it.is_hide_set());
        let options = options.filter_map(|it| it.get_long()).map(|long| format!("--{long}"));
        // The page's introduction gives these two for all commands.
        let options = options.filter(|option| option != "--json" && option != "--help");
        missing
            .extend(options.filter(|it| !words.contains(&&**it)).map(|it| format!("{name} {it}")));
    }
    missing
}

#[test]
fn every_command_and_option_is_documented() {
    assert_eq!(undocumented(COMMANDS), [""; 0], "docs/commands.md lacks these");
}

#[test]
fn an_option_is_missed_even_if_other_commands_have_it() {
    let page = COMMANDS.replace("[--archived] [--limit N]", "[--archived]");
    assert_eq!(undocumented(&page), ["ctxmgr card list --limit"]);
}

#[test]
fn every_tool_and_argument_is_documented() {
    for tool in catalogue::TOOLS {
        let row = TOOLS.lines().find(|line| line.starts_with(&format!("- `{}`", tool.name)));
        let row = row.unwrap_or_else(|| panic!("docs/tools.md lacks {}", tool.name));
        for argument in (tool.schema)()["properties"].as_object().unwrap().keys() {
            assert!(row.contains(&format!("`{argument}`")), "{} lacks {argument}", tool.name);
        }
    }
}

#[test]
fn every_setting_is_documented_with_its_default() {
    for setting in settings::ALL {
        let row = format!("| `{}` | `{}` |", setting.key, setting.default_value());
        assert!(SETTINGS.contains(&row), "docs/settings.md lacks {row}");
    }
}

fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_names_every_page() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let readme = fs::read_to_string(root.join("README.md")).unwrap();
    let mut pages = vec![root.join("README.md")];
    for page in fs::read_dir(root.join("docs")).unwrap().map(Result::unwrap) {
        let link = format!("(docs/{})", page.file_name().display());
        assert!(readme.contains(&link), "README.md lacks {link}");
        pages.extend(link.ends_with(".md)").then(|| page.path()));
    }
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{page:?} links to {link}");
            if !part.is_empty() {
                let target = fs::read_to_string(target).unwrap();
                let mut headings = target.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|it| anchor(it) == part), "{page:?} links to {link}");
            }
        }
    }
}
