//! Tells the words with which a person settles something from those that ask, report or steer.

use super::markdown::{Part, Shape, parts};
use super::request::{Intent, Request};
use super::vocabulary::{ASKS, Words, is_chore_stem, subject};
use crate::analysis::terms::{self, Form};

/// With these, a person states a decision even when nothing has led up to it.
const DECISIONS: &str = "we decided, we've decided, we have decided, i decided, i've decided, \
    we agreed, decision, we settled, we chose, we're going with, we are going with, go with, \
    we use, we only use, we don't use, we prefer, i prefer, from now on, going forward, the rule, \
    our rule, the policy, our policy, convention, for the record, fyi, heads up, remember that";
/// With these, a person changes what held before.
const CHANGES: &str = "amend, amended, amendment, amending, supersede, supersedes, superseding, \
    superseded, no longer, any more, anymore, is now, are now, we now, changed to, change of, \
    we changed, we've changed, switched, switching, we switch, moved to, we moved, we've moved, \
    revisit, revisiting, reversing, correction, changed my mind, scrap, scratch that, replaces, \
    new rule, new policy, update on, update to, updates to, let's make it";
const ADJUSTS: &str =
    "change, raise, lower, increase, decrease, reduce, bump, cut, extend, shorten";
/// With these, a person constrains what the agent has proposed.
const CONSTRAINTS: &str = "must, should, shouldn't, has to, have to, needs to, never, always, \
    only, instead, rather, not, don't, do not, no need, keep, leave, stick, exactly, prefer, use, \
    wrong, otherwise, because";
/// These words report a fault, and decide nothing.
const TROUBLES: &str = "fail, fails, failed, failing, error, errors, broken, bug, crash, crashes, \
    hangs, slow, stuck, wrong, missing, isn't, doesn't, can't, won't, still";
/// With these, a person describes what they see or have just done.
const REPORTS: &str = "the issue, an issue, the problem, severity, i see, i can see, i still see, \
    i get, i got, i just, i ran, this branch, this pr, these changes, those changes, the changes";
/// Beside "instead of", these say what goes wrong.
const MISHAPS: &str =
    "returns, shows, gets, gives, prints, throws, fails, crashes, hangs, expected";
/// With these, a change is only supposed.
const MUSINGS: &str = "if we, if i, i would, would be";
const DOUBTS: &str = "maybe, perhaps, wonder, wondering, not sure, i guess, i feel, any ideas, might, \
    can you, could you, can we, could we, should we, can't we, how about, what about, what if";
const FILLERS: &str = "ok, okay, but, and, so, also, hmm, hm, wait, like, now, then, yes, no";
const QUESTIONS: &str = "why, what, how, where, which, who, is, are, does, did, do we, do you, can, \
    could, would, should, isn't, doesn't, question";
const OFFERS: &str =
    "want me to, like me to, if you want, should i, shall i, anything else, ready to, proceed";
/// A longer prompt is a plan or a pasted text.
const LONGEST_BYTES: usize = 1_500;
/// A longer answer is most often a pasted review.
const LONGEST_REACTION_BYTES: usize = 500;
const SHORTEST_REVIEW_BYTES: usize = 200;
const SHORTEST_FINDING_BYTES: usize = 120;
const SPEAKERS: &str = "i, i'd, i'm, we, we're, we've, our, us, let's";
const CODE: &str = "function, method, package, module, class, variable, test, codebase";
/// With these, a reviewer points to a flaw and leaves the choice to the author.
const FINDINGS: &str = "consider, could, this can, may, might, potentially, assumes, lacks, \
    duplicated, duplicates, unused, dead code, misleading, inconsistent, harder to";
const STATES: &str = "is, are, runs, listens, lives, uses, expires";
const LONGEST_FACT_WORDS: usize = 25;

/// Returns whether a text says that something has changed.
pub fn announces_change(text: &str) -> bool {
    let words = Words::of(text);
    let all: Vec<&str> = words.iter().collect();
    let is_number = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
    let gives_another_value = all.windows(2).enumerate().any(|(place, pair)| match pair[0] {
        "not" => is_number(&pair[1]),
        "of" | "than" => {
            is_number(&pair[1])
                && all[..place].last().is_some_and(|it| ["instead", "rather"].contains(it))
        }
        "to" if all[..place].contains(&"switch") => true,
        "to" => is_number(&pair[1]) && Words::of(&all[..place].join(" ")).has(ADJUSTS),
        _ => false,
    });
    words.has(CHANGES) || gives_another_value
}

/// Returns whether a reply ends by asking the person to settle something. An offer to go on with
/// the work settles nothing.
pub fn asks_for_decision(reply: &str) -> bool {
    let parts = parts(reply);
    let mut questions = parts.iter().rev().take(2).filter(|part| part.is_question());
    questions.any(|part| !Words::of(part.text).has(OFFERS))
}

/// Returns whether a sentence asks or wonders, with a question mark or without.
fn is_open(sentence: &Part) -> bool {
    let words = Words::of(&sentence.plain());
    sentence.is_question()
        || words.has(DOUBTS)
        || words.without_leading(FILLERS).starts_with(QUESTIONS)
}

/// Returns whether a text is most likely a reviewer's, pasted in. It has no speaker, and either
/// finds fault with code or goes on about several identifiers.
pub fn is_review_comment(text: &str) -> bool {
    let (words, mut identifiers) = (Words::of(text), 0);
    terms::scan(text, |term| identifiers += usize::from(term.form == Form::Compound));
    let has_speaker = words.has(SPEAKERS) || words.starts_with("no, yes");
    let is_about_code = identifiers > 0 || words.has(CODE);
    let finds_fault = text.len() > SHORTEST_FINDING_BYTES && is_about_code && words.has(FINDINGS);
    !has_speaker && (finds_fault || (text.len() > SHORTEST_REVIEW_BYTES && identifiers >= 2))
}

/// Returns whether a short prompt only gives a value, as "the API listens on port 8080" does.
fn states_value(request: &Request, words: &Words) -> bool {
    let is_value = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    !request.is_question
        && request.pasted.is_none()
        && words.iter().count() <= LONGEST_FACT_WORDS
        && words.starts_with("the, our, actually")
        && words.has(STATES)
        && words.iter().any(is_value)
        && !words.has(TROUBLES)
        && !words.has(ASKS)
}

/// Returns whether a prompt settles something. `reply` is what it answers, unless it opens its
/// discussion.
pub fn is_decisive(request: &Request, reply: Option<&str>) -> bool {
    let sentences = parts(&request.text).into_iter().filter(|part| part.shape != Shape::Code);
    let (open, firm): (Vec<_>, Vec<_>) = sentences.partition(is_open);
    let said = firm.iter().map(Part::plain).collect::<Vec<_>>().join(" ");
    let (words, topics) = (Words::of(&said), subject(&said));
    let has_value = said.contains(|c: char| c.is_ascii_digit()) && words.iter().count() > 2;
    let topics = topics.iter().filter(|stem| !is_chore_stem(stem)).count();
    let is_stated = |sentence: &Part| {
        let words = Words::of(&sentence.plain());
        let is_meant = !words.has(REPORTS) && !words.has(MISHAPS) && !words.has(MUSINGS);
        words.has(DECISIONS) || (is_meant && announces_change(&sentence.plain()))
    };
    match request.intent {
        Intent::Chore | Intent::Command | Intent::Paste | Intent::Recap => false,
        Intent::Steering => reply.is_some() && has_value && words.has(CONSTRAINTS),
        _ if request.text.starts_with('/') || request.text.len() > LONGEST_BYTES => false,
        _ if is_review_comment(&request.text) => false,
        _ if topics >= 2 && firm.iter().any(is_stated) => true,
        _ if states_value(request, &words) => true,
        _ if reply.is_none() || request.pasted.is_some() || words.has(REPORTS) => false,
        _ if topics < 2 && !(topics == 1 && has_value) => false,
        _ if request.is_objection() => true,
        // Whoever still asks or wonders has not made up their mind.
        _ if !open.is_empty() || request.text.len() > LONGEST_REACTION_BYTES => false,
        _ => words.has(CONSTRAINTS) || reply.is_some_and(asks_for_decision),
    }
}

#[test]
fn decisions_are_told_from_requests_and_reports() {
    let (offer, question) = (Some("I will store the prices as floats."), Some("Which unit is it?"));
    for (prompt, reply, expected) in [
        ("No, store prices as integer cents.", offer, true),
        ("Milliseconds since the epoch.", question, true),
        ("Leave it at 7.", offer, true),
        ("We decided to drop the legacy checkout.", None, true),
        ("The staging API listens on port 8080.", None, true),
        ("The webhook port is now 9090.", None, true),
        ("Actually, archive carts after 14 days, not 30.", None, true),
        ("It is too slow. Switch the invoice PDFs over to Typst.", None, true),
        ("Raise the upload limit to 50 MB.", None, true),
        ("The order page shows 500 instead of the invoice.", None, false),
        ("The import is failing on line 12.", None, false),
        ("Add a search page, and don't break the cart.", None, false),
        ("Should prices be integer cents?", offer, false),
        ("Now add a search page for the orders.", offer, false),
        ("can you use the staging database instead", offer, false),
        ("Maybe prices should be integer cents", offer, false),
        ("The issue is now that the prices are not rounded.", offer, false),
        ("The tax tests first, please", Some("Done. Want me to add tests?"), false),
        ("More code can go if we don't parse the old ids anymore.", None, false),
        (
            "The loadCart function assumes that the basket is not empty. With no items it \
            divides by zero instead of returning early, and should be guarded.",
            offer,
            false,
        ),
        ("don't commit yet", offer, false),
        ("yes", question, false),
    ] {
        assert_eq!(is_decisive(&Request::of(prompt), reply), expected, "{prompt}");
    }
}
