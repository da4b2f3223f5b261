//! What a turn was about, from its words and whether it changed files.

/// Cues for each type, as word beginnings. A space ends one that must be the whole word.
const CUES: [(&str, &[&str]); 5] = [
    (
        "bugfix",
        &[
            "fix ",
            "fixed",
            "fixes",
            "fixing",
            "bug",
            "broke",
            "crash",
            "regression",
            "root cause",
            "fail",
            "error",
        ],
    ),
    (
        "decision",
        &[
            "decid",
            "decision",
            "chose",
            "choose",
            "go with",
            "going with",
            "opted",
            "trade off",
            "tradeoff",
            "should we",
            "instead of",
            "recommend",
        ],
    ),
    (
        "refactor",
        &[
            "refactor",
            "renam",
            "extract",
            "restructur",
            "reorgani",
            "clean up",
            "cleaned up",
            "simplif",
            "deduplicat",
        ],
    ),
    (
        "feature",
        &[
            "add ",
            "added",
            "adds ",
            "adding",
            "implement",
            "creat",
            "introduc",
            "feature",
            "support for",
            "new ",
        ],
    ),
    (
        "discovery",
        &[
            "how do",
            "how is",
            "where ",
            "what is",
            "what does",
            "explain",
            "found ",
            "discover",
            "turns out",
            "investigat",
        ],
    ),
];

/// Returns the type whose cues a turn matches best, such as `bugfix`. The default is `change`.
pub fn observation_type(prompt: &str, reply: &str, changed_files: bool) -> &'static str {
    let spaced = |text: &str| {
        let start = &text[..text.floor_char_boundary(1500)];
        format!(" {} ", start.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "))
    };
    let (prompt_words, reply_words) = (spaced(prompt), spaced(reply));
    let hits = |text: &str, cues: &[&str]| {
        let begins_word = |(at, _): (usize, &str)| text[..at].ends_with(' ');
        cues.iter()
            .filter(|cue| text.contains(**cue) && text.match_indices(**cue).any(begins_word))
            .count()
    };
    // The prompt states the intent, while a reply also mentions things in passing.
    let scores = CUES.map(|(name, cues)| {
        (3 * hits(&prompt_words, cues).min(2) + 2 * hits(&reply_words, cues).min(3), name)
    });
    let possible = scores
        .into_iter()
        .filter(|(score, name)| *score > 0 && !(changed_files && *name == "discovery"));
    match possible.rev().max_by_key(|(score, _)| *score) {
        Some((_, name)) => name,
        None if !changed_files && prompt.contains('?') => "discovery",
        None => "change",
    }
}

/// Returns the category of a card that is made from an observation of this type.
pub fn card_category(observation_type: &str) -> &'static str {
    match observation_type {
        "decision" => "architecture",
        "discovery" | "bugfix" => "explanation",
        "refactor" => "pattern",
        _ => "note",
    }
}

#[rustfmt::skip]
const EXTENSIONS: [&str; 46] = [
    "rs", "py", "js", "jsx", "mjs", "cjs", "ts", "tsx", "go", "java", "kt", "kts", "cs", "csproj",
    "c", "h", "cc", "cpp", "hpp", "rb", "php", "swift", "scala", "sh", "ps1", "sql", "html", "css",
    "scss", "vue", "svelte", "json", "jsonl", "toml", "yaml", "yml", "xml", "ini", "md", "txt",
    "lock", "gradle", "proto", "tf", "csv", "mod",
];

/// Returns the file paths that a text mentions, without line numbers.
pub fn paths(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "`'\"()[]{}<>,;*|=".contains(c));
    words.filter(|word| !word.contains("://")).filter_map(|word| {
        let word = word.trim_start_matches('@').trim_end_matches(['.', '!', '?', ':']);
        // A colon in second place belongs to a drive.
        let end = word.match_indices([':', '#']).map(|(at, _)| at).find(|at| *at != 1);
        let path = word[..end.unwrap_or(word.len())].trim_start_matches("./");
        let name = path.rsplit(['/', '\\']).next()?;
        let is_file = match name.rsplit_once('.') {
            _ if matches!(name, "Makefile" | "Dockerfile") => true,
            Some(("Node" | "Next" | "Vue" | "Nuxt", "js")) | None => false,
            Some((stem, extension)) if name == path => {
                !stem.is_empty() && EXTENSIONS.contains(&extension)
            }
            Some((_, extension)) => {
                extension.len() <= 10 && extension.starts_with(|c: char| c.is_ascii_alphabetic())
            }
        };
        (is_file && path.len() <= 300).then_some(path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_are_classified() {
        for (prompt, reply, changed, expected) in [
            ("Why does checkout fail?", "The clock was local. I fixed it.", true, "bugfix"),
            ("Add CSV export", "Implemented it, with an error message.", true, "feature"),
            ("Where is tax computed?", "In the cart.", false, "discovery"),
            ("Redis or Postgres?", "I chose Postgres.", false, "decision"),
            ("Rename Cart to Basket", "Done.", true, "refactor"),
            ("Bump the version in the fixture", "Done.", true, "change"),
        ] {
            assert_eq!(observation_type(prompt, reply, changed), expected, "{prompt}");
        }
    }

    #[test]
    fn paths_are_told_from_other_dotted_words() {
        let text = "See `./src/a.rs:12:3`, (Cargo.toml) and C:\\x\\b.cs. \
            Node.js, e.g. v1.2, a/b, self.total, https://x.io/c.js";
        assert_eq!(paths(text).collect::<Vec<_>>(), ["src/a.rs", "Cargo.toml", "C:\\x\\b.cs"]);
    }
}
