//! Which parts of an agent's reply will still be true later, and what it left to do.

use ctxmgr_core::text::one_line;

use super::markdown::{Part, Shape, marker, parts};
use super::vocabulary::{Words, is_chore_stem, subject};

/// The agent speaks of itself or to the person.
const CONVERSATION: &str = "let me, let's, i'll, i will, i'm going, i need, i see, i can, \
    i should, i apologize, now let, now i, here's, here is, here are, you're, you are, you were, \
    you asked, good catch, good point, good question, great question, good call, sorry, my bad, \
    my mistake, based on, looking at, perfect, excellent";
const OFFERS: &str = "let me know, want me to, would you like, shall i, should i, if you want, \
    if you'd like, if you like, say the word, happy to";
const SUGGESTIONS: &str = "option, options, alternatively, alternative, proposed, proposal, \
    recommend, recommended, recommendation, recommendations, suggest, suggested, suggestion, \
    suggestions, consider, would, could, might, i'd, we'd, you'd, should";
const CHECKS: &str =
    "test, tests, lint, linter, linting, build, builds, ci, checks, everything, all, both";
const RESULTS: &str = "pass, passes, passed, passing, green, clean, succeeds, succeeded, compiles, \
    successful, failing, failed";
const PROGRESS: &str = "committed and, and committed, i committed, i've committed, \
    changes committed, committed as, committed in, pushed to, and pushed, force pushed, rebased, \
    is complete, now complete, rebase complete, merge complete, completed successfully, ready to, \
    ready for, up to date, working tree clean, conflicts resolved, pr created, created pr, \
    opened pr, pr is, looks good, look good, verdict, 0 issues";
/// With one of these, a report gives a reason or a condition, which stays true.
const REASONS: &str =
    "because, since, unless, only, must, requires, needs, whenever, otherwise, if, when";
/// What follows these in a paragraph is only proposed.
const PROPOSALS: &str = "i recommend, i suggest, i propose, i'd, i would, my recommendation";
/// What follows these in a paragraph is true only of the moment.
const MOMENTS: &str = "right now, at the moment, just now, as of now";
const ADMISSIONS: &str = "still fail, still fails, still failing, still red, still broken, \
    not passing, not pass, doesn't pass, don't pass, could not, couldn't";
const NEXT: &str = "next step, next steps, next up, next i, next we, remaining, remains, \
    still need, still needs, still to, left to do, todo, not yet, follow up";

/// What kind of statement a part of a reply makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Says {
    /// How something is, or what was changed.
    Fact,
    /// What might be done, which may never have been.
    Suggestion,
    /// A report of the moment, such as "tests pass".
    Status,
    /// An offer, a question, a courtesy or a line with no subject.
    Nothing,
}

/// Returns the parts of a reply, each with its kind. A heading that suggests something applies to
/// its section. A proposal or a status report applies to the rest of its paragraph.
pub fn read<'a>(reply: &'a str) -> Vec<(Part<'a>, Says)> {
    let (mut section, mut lead_in) = (Says::Fact, Says::Fact);
    let mut paragraph = Says::Fact;
    let judge = |part: Part<'a>| {
        let words = Words::of(if part.shape == Shape::Code { "" } else { part.text });
        paragraph = match paragraph {
            _ if words.starts_with(PROPOSALS) => Says::Suggestion,
            _ if words.has(MOMENTS) => Says::Status,
            _ if part.starts_line => Says::Fact,
            kept => kept,
        };
        let own = Some(says(&part)).filter(|own| *own != Says::Fact).unwrap_or(paragraph);
        let doubt =
            if own == Says::Suggestion || is_offer(&part) { Says::Suggestion } else { Says::Fact };
        let inherited = match part.shape {
            Shape::Heading => {
                (section, lead_in) = (doubt, Says::Fact);
                Says::Fact
            }
            Shape::Sentence if part.starts_line => {
                lead_in = Says::Fact;
                section
            }
            _ if lead_in == Says::Fact => section,
            _ => lead_in,
        };
        if part.shape == Shape::Sentence && part.is_lead_in() {
            lead_in = doubt;
        }
        (part, if own == Says::Fact { inherited } else { own })
    };
    parts(reply).into_iter().map(judge).collect()
}

fn is_offer(part: &Part) -> bool {
    part.shape != Shape::Code && Words::of(part.text).has(OFFERS)
}

fn says(part: &Part) -> Says {
    if part.shape == Shape::Code {
        return Says::Fact;
    }
    let plain = part.plain();
    let (words, subject) = (Words::of(&plain), subject(&plain));
    let is_brief = words.iter().count() <= 20 && !words.has(REASONS);
    let is_result = words.has(CHECKS) && words.has(RESULTS);
    let is_progress = words.has(PROGRESS) || words.starts_with("committed, pushed, merged");
    match part.shape {
        _ if words.has(OFFERS) || (part.is_question() && part.shape != Shape::Heading) => {
            Says::Nothing
        }
        _ if is_brief && (is_result || is_progress) => Says::Status,
        _ if words.has(SUGGESTIONS) => Says::Suggestion,
        _ if words.starts_with(CONVERSATION) || subject.is_empty() => Says::Nothing,
        _ if is_brief && subject.iter().all(|stem| is_chore_stem(stem)) => Says::Status,
        _ => Says::Fact,
    }
}

/// Returns the first sentences that say what was found or done, or else the reply's first words.
pub fn gist(reply: &str, chars: usize) -> String {
    let read = read(reply);
    let is_informative = |(part, says): &&(Part, Says)| {
        matches!(says, Says::Fact | Says::Suggestion)
            && matches!(part.shape, Shape::Sentence | Shape::Item)
            && (subject(part.text).len() >= 2 || !part.is_lead_in())
    };
    let mut gist = String::new();
    for (part, _) in read.iter().filter(is_informative) {
        let sentence = part.plain();
        if gist.chars().count() > chars / 3
            && gist.chars().count() + sentence.chars().count() > chars
        {
            break;
        }
        gist += &format!(
            "{sentence}{} ",
            if sentence.ends_with(['.', '!', ':', '。']) { "" } else { "." }
        );
    }
    one_line(if gist.is_empty() { reply } else { gist.trim_end_matches([':', ' ']) }, chars)
}

/// Returns whether a reply says that something does not work yet.
pub fn admits_failure(reply: &str) -> bool {
    Words::of(reply).has(ADMISSIONS)
}

/// Returns what the reply ends by asking, offering or leaving to do.
pub fn closing(reply: &str) -> Option<String> {
    const LAST_PARTS: usize = 8;
    let parts = parts(reply);
    let last = &parts[parts.len().saturating_sub(LAST_PARTS)..];
    let is_forward = |part: &Part| {
        let words = Words::of(&part.plain());
        part.shape != Shape::Code
            && (is_offer(part) || words.has(NEXT) || words.starts_with("next"))
    };
    let near_end = last.len().saturating_sub(3);
    let starts = |(place, part): &(usize, &Part)| match *place >= near_end {
        true => is_forward(part) || (part.is_question() && part.shape == Shape::Sentence),
        false => is_forward(part) && part.is_lead_in(),
    };
    let (_, first) = last.iter().enumerate().find(starts)?;
    Some(one_line(
        &reply[first.span.start..].replace("**", "").replace("# ", " ").replace('#', ""),
        1_000,
    ))
}

/// Shortens a reply to at most `chars` characters, and keeps its [`closing`].
pub fn shorten(reply: &str, chars: usize) -> String {
    if reply.chars().nth(chars).is_none() {
        return one_line(reply, chars);
    }
    let Some(closing) = closing(reply) else { return gist(reply, chars) };
    let closing = one_line(&closing, chars * 2 / 3);
    let gist = gist(reply, chars - closing.chars().count() - 3);
    format!("{} … {closing}", gist.replace(&closing, "").trim_end()).trim_start().to_owned()
}

/// Returns the option with this number or letter, if the reply has just one such.
pub fn option(reply: &str, label: &str) -> Option<String> {
    let parts = parts(reply);
    let lines = || parts.iter().filter(|part| part.starts_line && part.shape != Shape::Code);
    let named = format!("option {label}");
    let mut found: Vec<&Part> =
        lines().filter(|part| Words::of(&part.plain()).starts_with(&named)).take(1).collect();
    if found.is_empty() {
        found.extend(lines().filter(|part| {
            let text = part.text.trim_start_matches(['#', '*', ' ']);
            marker(text) > 2 && Words::of(text).starts_with(label)
        }));
    }
    matches!(found[..], [_]).then(|| found[0].plain())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_of_a_moment_and_proposals_are_no_facts() {
        let reply = "Done! All 41 tests pass. Tests pass only when TZ is UTC.\n\nRebase complete. \
            Refunds round down per line.\n\n## Option 2\n- Refunds go through a queue\n\n\
            ## Totals\nTotals are cached.\nWant me to:\n1. Drop the totals cache";
        let read = read(reply);
        let facts = read.iter().filter(|(_, says)| *says == Says::Fact);
        assert_eq!(
            facts.map(|(part, _)| part.plain()).collect::<Vec<_>>(),
            [
                "Tests pass only when TZ is UTC.",
                "Refunds round down per line.",
                "Totals",
                "Totals are cached."
            ]
        );
    }

    #[test]
    fn a_cut_reply_keeps_its_next_step() {
        let body = "The cart now adds tax per line. ".repeat(30);
        for closing in ["Next step: migrate the invoices.", "Shall I migrate the invoices?"] {
            let short = shorten(&format!("{body}\n\n{closing}"), 200);
            assert!(short.starts_with("The cart now") && short.ends_with(closing), "{short}");
            assert!(short.chars().count() <= 200);
        }
    }

    #[test]
    fn an_option_is_named_only_if_it_is_clear_which() {
        assert_eq!(option("1. Cache it\n2. **Use a queue**", "2").as_deref(), Some("Use a queue"));
        assert_eq!(
            option("### Option B: a queue\n1. x", "b").as_deref(),
            Some("Option B: a queue")
        );
        assert_eq!(option("Faults:\n1. a\n2. b\n\nFixes:\n1. c\n2. d", "2"), None);
    }
}
