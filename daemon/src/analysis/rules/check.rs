//! Makes the check that a rule's words plainly have. Where they could mean several, it makes none.

use std::sync::LazyLock;

use ctxmgr_core::api::Check;
use regex::{Captures, Regex};

use crate::analysis::shell::listed;

/// A phrase that starts with one of these is a command, even without backticks.
const PROGRAMS: &str = "npm npx pnpm yarn bun pip pip3 uv poetry conda cargo go git gh make just \
    mise docker kubectl terraform rm sudo curl pytest ruff eslint prettier tsc mvn gradle";
/// A command without backticks ends before one of these.
const ENDS: &str = "here in on to for with without before after when unless if and or but again \
    anymore ever directly please it this that the a any because since instead first always use";
/// Each group has tools that do one job, with the command that shows that one of them is in use.
const RIVALS: [&[(&str, &str)]; 2] = [
    &[
        ("npm", "npm install"),
        ("yarn", "yarn install"),
        ("pnpm", "pnpm install"),
        ("bun", "bun install"),
    ],
    &[("pip", "pip install"), ("uv", "uv add"), ("poetry", "poetry add")],
];
const NEVER: &str =
    r"(?i)\b(?:never|don't|dont|do not|stop|avoid|no more|must not|no)\s+(?:ever\s+)?";
/// With one of these, a rule has exceptions that a check would not know.
const HEDGES: &str = r"(?i)\b(?:unless|except|only (?:when|if)|without asking|if|when)\b";

fn pattern(parts: &[&str]) -> Regex {
    Regex::new(&parts.concat()).expect("the patterns are constant")
}

/// Returns the check of a rule, if its words plainly have one.
pub fn of(words: &str) -> Option<Check> {
    static HEDGED: LazyLock<Regex> = LazyLock::new(|| pattern(&[HEDGES]));
    let words = ctxmgr_core::text::one_line(words, 400).replace('’', "'");
    let forbidden = || {
        let kinds = [forbidden_path, forbidden_command, rival_tool, forbidden_text];
        kinds.iter().find_map(|find| find(&words)).filter(|_| !HEDGED.is_match(&words))
    };
    before_stop(&words).or_else(forbidden).filter(|it| ctxmgr_calls::rules::validate(it).is_ok())
}

fn rest<'a>(found: &Captures<'a>) -> &'a str {
    found.name("rest").map_or("", |rest| rest.as_str())
}

fn code_at(text: &str) -> Option<&str> {
    Some(text.strip_prefix('`')?.split_once('`')?.0)
}

/// Returns the first word or backticked phrase of a text.
fn name_at(text: &str) -> &str {
    let word = || {
        text.split(' ').next().unwrap_or_default().trim_end_matches([',', '.', ';', '!', '?', ':'])
    };
    code_at(text).unwrap_or_else(word)
}

/// Returns the command that a text starts with.
fn command_at(text: &str) -> Option<String> {
    let is_program = |word: &str| listed(PROGRAMS, word) || word.starts_with("./");
    if let Some(code) = code_at(text) {
        return is_program(code.split(' ').next()?).then(|| code.to_owned());
    }
    let clause = [", ", ". ", "; ", "! ", " (", " - "]
        .iter()
        .fold(text, |text, end| text.split(end).next().unwrap_or(text));
    let words = clause.trim_end_matches(['.', '!', '?']).split(' ');
    let words: Vec<&str> = words.take_while(|word| !listed(ENDS, word)).collect();
    (is_program(words.first()?) && words.len() <= 4).then(|| words.join(" "))
}

/// Returns whether a name is all that its clause forbids, as it is not in "`rm -rf` on the data".
fn is_unqualified(text: &str, name: &str) -> bool {
    const IDLE: &str = "here again anymore ever directly manually please by hand in this repo \
        repository project folder directory file";
    let after = text.split_once(name).map_or("", |(_, after)| after);
    let clause = after.split([',', ';', ':', '.', '!', '(']).next().unwrap_or_default();
    clause.split([' ', '`']).all(|word| word.is_empty() || listed(IDLE, word))
}

fn commands(list: impl IntoIterator<Item = impl Into<String>>) -> Option<Check> {
    Check { command: list.into_iter().map(Into::into).collect(), ..Check::default() }.filled()
}

fn before_stop(words: &str) -> Option<Check> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"(?i)\brun (?<rest>.+)"]));
    static FORBIDDEN: LazyLock<Regex> = LazyLock::new(|| pattern(&[NEVER, "run"]));
    static AT_THE_END: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"(?i)\b(?:before [\w' ]{0,24}\b(?:finish|stop|done|end|hand|commit)",
            r"|after (?:every|each|any|making|you make) (?:code )?(?:change|edit)|when you(?:'re| are) done)",
        ])
    });
    let is_required = AT_THE_END.is_match(words) && !FORBIDDEN.is_match(words);
    let named = rest(&RUN.captures(words).filter(|_| is_required)?);
    let command = code_at(named).map(Into::into).or_else(|| command_at(named))?;
    Some(Check { before_stop: Some(command), ..Check::default() })
}

fn as_path(name: &str) -> Option<String> {
    let has_extension = name.rsplit_once('.').is_some_and(|(_, end)| {
        (1..=5).contains(&end.len()) && end.chars().all(|c| c.is_ascii_alphabetic())
    });
    (!name.contains([' ', '(']) && (name.contains(['/', '*']) || has_extension))
        .then(|| name.to_owned())
}

fn forbidden_path(words: &str) -> Option<Check> {
    static EDIT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            NEVER,
            r"(?:manually |hand-?)?(?:edit|touch|modify|chang|writ)\w* (?:to )?",
            r"(?:(?:any|the) )?(?:(?:generated )?(?:files|anything|code) (?:in|under|inside) (?:the )?)?(?<rest>.+)",
        ])
    });
    let named = rest(&EDIT.captures(words)?);
    let is_folder =
        named.split(' ').nth(1).is_some_and(|it| it.starts_with("folder") || it.starts_with("dir"));
    let path = as_path(name_at(named)).or(is_folder.then(|| format!("{}/", name_at(named))))?;
    // In `console.log`, a dot does not make a file.
    let is_written = words.to_lowercase().contains("writ") && !path.contains('/');
    (!is_written && is_unqualified(named, name_at(named)))
        .then(|| Check { path: vec![path], ..Check::default() })
}

fn forbidden_command(words: &str) -> Option<Check> {
    static FORCE: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[NEVER, r"force[- ]push\w*(?: here)?[.!]?$"]));
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            NEVER,
            r"(?:(?:run|running|use|using|call|calling|do|doing|pass|passing) )?(?<rest>.+)",
        ])
    });
    static CONTRAST: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"(?i)(?:,? not|instead of|rather than) (?<rest>.+)"]));
    if FORCE.is_match(words) {
        return commands(["git push --force"]);
    }
    let named = [&RUN, &CONTRAST].into_iter().filter_map(|it| it.captures(words));
    named.map(|it| rest(&it)).find_map(|named| match name_at(named) {
        // These programs are also English words.
        "make" | "go" | "just"
            if !named.starts_with('`') && !words.contains(&format!("run {named}")) =>
        {
            None
        }
        "--no-verify" => commands(["git commit --no-verify", "git push --no-verify"]),
        _ => commands(command_at(named).filter(|it| is_unqualified(named, it))),
    })
}

/// A rule for one tool is against the others that do its job.
fn rival_tool(words: &str) -> Option<Check> {
    static USE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[r"(?i)^(?:please |always |only |we )*use (?:only )?(?<rest>.+)"])
    });
    let chosen = name_at(rest(&USE.captures(words)?));
    let group = RIVALS.iter().find(|group| group.iter().any(|(tool, _)| *tool == chosen))?;
    commands(group.iter().filter(|(tool, _)| *tool != chosen).map(|(_, command)| *command))
}

fn forbidden_text(words: &str) -> Option<Check> {
    static USE: LazyLock<Regex> = LazyLock::new(|| {
        let verb = r"(?:(?:use|using|add|adding|write|writing|call|calling|leave|leaving) )?";
        pattern(&["(?:", NEVER, verb, "|,? not |instead of |rather than )", "(?<rest>.+)"])
    });
    static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(&[r" (?:in|under) (?<rest>.+)"]));
    let named = rest(&USE.captures(words)?);
    let name = name_at(named);
    // A plain word would be found in comments and in other words.
    let code = Some(name.strip_suffix("()").map_or(name.to_owned(), |called| format!("{called}(")))
        .filter(|it| it.len() > 3 && it.contains(['.', '(', '@', '!']) && !it.contains('/'))?;
    let boundary = if code.starts_with(char::is_alphanumeric) { r"\b" } else { "" };
    let text = Some(format!("{boundary}{}", regex::escape(&code)));
    match PLACE.captures(named).map(|place| as_path(name_at(rest(&place)))) {
        // It holds for a place that has no path, such as "in production code".
        Some(None) => None,
        path => Some(Check { text, path: Vec::from_iter(path.flatten()), ..Check::default() }),
    }
}

#[test]
fn a_plain_rule_has_a_check_and_a_vague_one_has_none() {
    for (words, expected) in [
        ("Never run npm install here.", "running `npm install`"),
        ("please don't use `git add -A`, stage files by name", "running `git add -A`"),
        ("Use pnpm, not npm.", "running `npm`"),
        ("Always use uv for dependencies", "running `pip install` or `poetry add`"),
        ("Never force-push.", "running `git push --force`"),
        ("Don't use --no-verify", "running `git commit --no-verify` or `git push --no-verify`"),
        ("Never edit files in gen/, change the schema.", "editing `gen/`"),
        ("don't touch the vendor folder", "editing `vendor/`"),
        ("Do not modify `Cargo.lock` by hand", "editing `Cargo.lock`"),
        ("Use the logger instead of console.log in src/.", r"adding `\bconsole\.log` to `src/`"),
        ("never write `.unwrap()`", r"adding `\.unwrap\(`"),
        ("Always run make lint before you finish.", "finishing before `make lint` has passed"),
        ("Before committing, run `bin/check -q`", "finishing before `bin/check -q` has passed"),
        ("We use British spelling in the docs.", ""),
        ("Stop putting helpers in utils.", ""),
        ("Never force-push to main.", ""),
        ("Don't run git push unless I ask.", ""),
        ("Never use `unwrap()` in library code.", ""),
        ("Never run `cargo test` without --release.", ""),
        ("Never run `rm -rf` on the data folder.", ""),
        ("Never edit `package.json` version by hand.", ""),
        ("Don't make assumptions.", ""),
        ("Never go around the queue", ""),
        ("Don't run make lint before you finish", ""),
    ] {
        assert_eq!(
            of(words).map(|check| check.to_string()).unwrap_or_default(),
            expected,
            "{words}"
        );
    }
}
