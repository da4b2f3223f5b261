//! What a tool call changed, in a line.

use ctxmgr_core::api::EntryType;
use ctxmgr_core::event::ToolCall;
use ctxmgr_core::text::one_line;

use crate::continuity::shell::{self, program};
use crate::store::timeline::Entry;

const EXCERPT_CHARS: usize = 100;

pub fn is_change(entry: &Entry) -> bool {
    match entry.kind {
        EntryType::FileEdit | EntryType::FileWrite => true,
        kind => kind.is_pass() && shell::split(&entry.summary).iter().any(|c| is_remedy(&c.words)),
    }
}

/// A command that alters files, packages or services. Others may have run without any bearing.
fn is_remedy(words: &[String]) -> bool {
    const PROGRAMS: &str = "rm mv cp ln mkdir touch chmod chown patch kill pkill createdb black";
    const VERBS: &str = "install i ci add remove uninstall update upgrade sync restore tidy get \
        clean rebuild generate migrate fmt format fix up start restart use";
    const GIT_VERBS: &str = "checkout restore revert reset stash pull merge rebase apply submodule";
    let Some((name, rest)) = words.split_first() else { return false };
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let mut operands = rest.iter().filter(|word| !word.starts_with('-')).take(3);
    match program(name) {
        "git" => operands.next().is_some_and(|verb| is_in(GIT_VERBS, verb)),
        "sed" | "perl" => rest.iter().any(|word| word.starts_with("-i") || word == "-pi"),
        "echo" | "grep" | "rg" | "cat" | "ls" | "find" | "which" | "man" | "curl" | "kubectl" => {
            false
        }
        name => {
            is_in(PROGRAMS, name)
                || operands.any(|word| word.split(':').any(|part| is_in(VERBS, part)))
                || rest.iter().any(|word| word == "--fix" || word == "--write")
        }
    }
}

/// Made from the stored call, which is redacted already.
pub fn describe(entry: &Entry, call: &ToolCall) -> String {
    if entry.files.is_empty() {
        return format!("Ran `{}`", one_line(&entry.summary, 160));
    }
    let summary = one_line(&entry.summary, 160);
    let input = ["edits", "replacements"].iter().find_map(|list| call.input.get(list)?.get(0));
    let input = input.unwrap_or(&call.input);
    let text = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
    let (old, new) = match text(&["input", "patch", "command"]).or(input.as_str()) {
        Some(patch) => {
            let marked = |mark| patch.lines().filter_map(|l| l.strip_prefix(mark)).collect();
            (marked('-'), marked('+'))
        }
        None => {
            let old = text(&["old_string", "old_str", "oldString"]).unwrap_or_default();
            let new = text(&["new_string", "new_str", "newString", "content", "file_text"])
                .unwrap_or_default();
            (lines_only_in(old, new), lines_only_in(new, old))
        }
    };
    let short = |lines: Vec<&str>| one_line(&lines.join(" "), EXCERPT_CHARS);
    match (short(old).as_str(), short(new).as_str()) {
        ("", "") => summary,
        ("", new) => format!("{summary}: added `{new}`"),
        (old, "") => format!("{summary}: removed `{old}`"),
        (old, new) => format!("{summary}: `{old}` became `{new}`"),
    }
}

fn lines_only_in<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    text.lines().filter(|line| !other.lines().any(|kept| kept == *line)).take(8).collect()
}
