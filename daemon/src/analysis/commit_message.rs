//! Reads a commit's message for the reason that it gives, and for what it reverts.

use std::sync::LazyLock;

use regex::Regex;

use super::language::{Shape, Words, parts};

const REASONS: &str = "because, since, so that, so we, so it, so the, otherwise, to avoid, avoids, \
    to prevent, prevents, instead of, rather than, caused, causes, causing, due to, the reason, why, \
    previously, used to, turns out, led to, leads to, broke, breaks, would, must, do not, don't, \
    never, deliberately, intentionally, on purpose, needed, required, requires, policy, without";
const MIN_WORDS: usize = 8;
/// A body with this many words of prose explains something, in whatever language.
const EXPLAINING_WORDS: usize = 25;

static TRAILER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)^\s*(?:[a-z]+(?:-[a-z]+)+:\s|(?:refs?|cc|fixes|closes|resolves):?\s+\S+\s*$|this reverts commit |\(cherry picked from |\W*generated (?:with|by) |-{3,}\s*$)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Returns a body without its trailers, and with the lines of each paragraph joined.
pub fn prose(body: &str) -> String {
    let mut text = String::new();
    for line in body.lines().filter(|line| !TRAILER.is_match(line)) {
        let starts_block =
            line.trim().is_empty() || line.trim_start().starts_with(['-', '*', '#', '`']);
        text.push(if starts_block || text.ends_with('\n') { '\n' } else { ' ' });
        text += line.trim();
    }
    text.trim().to_owned()
}

/// Returns whether a commit's subject and [prose] say why it was made, and not only what it does.
pub fn gives_reason(subject: &str, prose: &str) -> bool {
    let sentences = parts(prose)
        .into_iter()
        .filter(|part| part.shape == Shape::Sentence && !part.text.starts_with('-'));
    // Three bytes of a script without spaces are about half a word.
    let length = |text: &str| text.split_whitespace().count().max(text.len() / 8);
    let in_sentences: usize = sentences
        .filter(|part| part.starts_line || !prose.starts_with(['-', '*']))
        .map(|part| length(part.text))
        .sum();
    let is_bump = Words::of(subject).without_leading("chore, build, deps, dev").starts_with("bump");
    !is_bump
        && (Words::of(subject).has("because, to avoid, so that, otherwise")
            || in_sentences >= EXPLAINING_WORDS
            || (length(prose) >= MIN_WORDS && Words::of(prose).has(REASONS)))
}

/// A commit that another takes back.
#[derive(Debug, PartialEq)]
pub enum Reverted<'a> {
    Id(&'a str),
    Subject(&'a str),
}

/// Returns the commits that a message says it reverts.
pub fn reverted<'a>(subject: &'a str, body: &'a str) -> Vec<Reverted<'a>> {
    let named = body.split("This reverts commit ").skip(1);
    let ids = named.filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
    let ids: Vec<_> = ids.filter(|id| id.len() >= 40).map(Reverted::Id).collect();
    let quoted = subject.strip_prefix("Revert \"").and_then(|rest| rest.rsplit_once('"'));
    if ids.is_empty() {
        Vec::from_iter(quoted.map(|(subject, _)| Reverted::Subject(subject)))
    } else {
        ids
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_is_told_from_a_list_of_changes() {
        for (subject, body, expected) in [
            ("Round down", "The bank rejects a refund above the charge,\nso we round down.", true),
            ("Pin the parser because 2.1 drops comments", "", true),
            (
                "Add export",
                "- add the button\n- add the route\n- add a test for the new route",
                false,
            ),
            ("Fix typo", "Signed-off-by: A Dev <dev@example.invalid>\nFixes #12", false),
            (
                "chore(deps): bump serde",
                "This is needed because the old one is yanked from the registry.",
                false,
            ),
        ] {
            assert_eq!(gives_reason(subject, &prose(body)), expected, "{subject}");
        }
    }

    #[test]
    fn a_revert_names_an_id_or_a_subject() {
        let (id, subject) = ("a".repeat(40), "Revert \"Round down\" (#7)");
        assert_eq!(reverted(subject, &format!("This reverts commit {id}.")), [Reverted::Id(&id)]);
        assert_eq!(reverted(subject, "It broke the totals."), [Reverted::Subject("Round down")]);
        assert_eq!(reverted("Revert to the old layout", ""), []);
    }
}
