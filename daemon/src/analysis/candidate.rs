//! Decides whether a reply is worth a person's review as a card, and names it.

use ctxmgr_core::text::one_line;

use super::language::reply::{self, Says};
use super::language::{Intent, Part, Request, Shape, Words, subject};

/// A reply needs this much prose that states lasting facts.
const MIN_CHARS: usize = 250;
const TITLE_CHARS: usize = 120;
/// These phrases ask how something works or why it is so.
const EXPLANATIONS: &str = "how does, how do, how is, how are, how the, how our, how we, why does, \
    why do, why is, why are, why did we, what does, what happens, what is the, what's the, \
    where is, where are, where do, where does, explain, understand, difference between";
/// With these, a reply says that it holds a lesson or a settled choice.
const LESSONS: &str = "gotcha, pitfall, lesson learned, we decided, we chose, i chose, by design, \
    for future reference, worth remembering";

/// A sentence that starts with one of these makes no sense as a title.
const BACK_REFERENCES: &str = "it, it's, this, that, these, they, yes, no, exactly, right, so, but";

/// Returns a title for a reply that explains how something works, or records a lesson or a choice.
/// Returns `None` for any other reply.
pub fn title(request: &Request, reply: &str, changed_files: bool) -> Option<String> {
    let (asked, said) = (Words::of(&request.text), Words::of(reply));
    let is_explanation = request.intent == Intent::Standalone
        && request.asks_for_knowledge()
        && request.pasted.is_none()
        && !changed_files
        && asked.has(EXPLANATIONS);
    if !is_explanation && (!said.has(LESSONS) || request.intent == Intent::Chore) {
        return None;
    }
    let read = reply::read(reply);
    let saying = |wanted: Says| {
        let found =
            read.iter().filter(move |(part, says)| *says == wanted && part.shape != Shape::Code);
        found.map(|(part, _)| part)
    };
    let length = |says| saying(says).map(|part| part.text.len()).sum::<usize>();
    if length(Says::Fact) < MIN_CHARS.max(2 * length(Says::Suggestion)) {
        return None;
    }
    let names_it = |part: &&Part| {
        let named = subject(part.text);
        let shared = named.iter().filter(|stem| request.subject.contains(stem)).count();
        let words = Words::of(&part.plain());
        !words.starts_with(BACK_REFERENCES)
            && match is_explanation {
                true => shared * 3 >= request.subject.len() * 2,
                false => named.len() >= 3 && words.has(LESSONS),
            }
    };
    let prose =
        saying(Says::Fact).filter(|part| matches!(part.shape, Shape::Heading | Shape::Sentence));
    let title = match prose.take(if is_explanation { 3 } else { usize::MAX }).find(names_it) {
        Some(part) => part.plain(),
        None if is_explanation => topic(&request.text),
        None => return None,
    };
    Some(one_line(title.trim_end_matches([':', '.']), TITLE_CHARS))
}

/// Returns the question from its first question word on, without the courtesies before that.
fn topic(question: &str) -> String {
    let words: Vec<&str> = question.split_whitespace().collect();
    let is_start = |word: &&str| Words::of(word).has("how, why, what, what's, where, difference");
    super::capitalised(&words[words.iter().position(is_start).unwrap_or(0)..].join(" "))
}
