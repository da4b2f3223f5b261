//! The reference pages name everything that the programs offer, and the manual's links hold.

use std::fs;
use std::path::Path;

use ctxmgr_core::{catalogue, settings};

use crate::support::World;

const COMMANDS: &str = include_str!("../../../docs/commands.md");
const TOOLS: &str = include_str!("../../../docs/tools.md");
const SETTINGS: &str = include_str!("../../../docs/settings.md");

/// The lines under a heading of `--help`.
fn section<'a>(help: &'a str, heading: &str) -> impl Iterator<Item = &'a str> {
    help.lines()
        .skip_while(move |line| *line != heading)
        .skip(1)
        .take_while(|line| !line.is_empty())
}

#[test]
fn every_command_and_option_is_documented() {
    let world = World::new();
    let mut waiting = vec![Vec::<String>::new()];
    let mut seen = 0;
    while let Some(words) = waiting.pop() {
        let help = world.ctxmgr(&[]).args(&words).arg("-h").ok();
        let name = format!("ctxmgr {}", words.join(" "));
        assert!(COMMANDS.contains(&name), "docs/commands.md lacks `{name}`");
        let options = section(&help, "Options:")
            .chain(section(&help, "Selectors:"))
            .filter_map(|line| line.split_whitespace().find(|word| word.starts_with("--")));
        for option in options {
            assert!(COMMANDS.contains(option), "docs/commands.md lacks {option} of `{name}`");
        }
        let commands =
            section(&help, "Commands:").filter_map(|line| line.split_whitespace().next());
        let commands = commands.filter(|command| *command != "help");
        waiting.extend(commands.map(|command| [&words[..], &[command.to_owned()]].concat()));
        seen += 1;
    }
    assert!(seen > 30, "only {seen} commands were found in the help");
}

#[test]
fn every_tool_and_argument_is_documented() {
    for tool in catalogue::TOOLS {
        // The last, because `getCard` is a mode of `ctx` too.
        let row = TOOLS.lines().rfind(|line| line.starts_with(&format!("| `{}`", tool.name)));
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
