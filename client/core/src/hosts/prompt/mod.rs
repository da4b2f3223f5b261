//! Who spoke in a prompt. Hosts send their own notices and other agents' messages as prompts too.
//!
//! Each host describes its prompts in a [`Framing`]. Reading needs nothing but the stored text.
//!
//! Tags count with or without attributes. A prompt that consists only of unknown tags with `-` or
//! `_` in their names is taken for the host's. Text that the host marks as pasted belongs to the
//! request, but gives no rule.
//!
//! A prompt that the agent scheduled, or wrote for a VS Code subagent, comes with no mark. The shim
//! knows it by a hash of the earlier tool call's prompt, within the same session and for a week.
//! Gemini CLI's expanded commands, and another hook's feedback on Copilot CLI or Gemini CLI, cannot
//! be told from a person's words.

mod markup;
#[cfg(test)]
mod tests;

use super::mail::NUDGE;
use super::{HOSTS, of_origin};
use crate::event::ToolCall;
use crate::text::SKILL_MARK;
use markup::Piece;

/// Who wrote a prompt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speaker {
    Person,
    /// Another agent, or this one through a scheduler.
    Agent,
    /// The host itself, or a hook.
    Host,
}

/// A prompt without what its host put around it.
#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    /// A person's command to the host asks nothing of the agent, and counts as the host's.
    pub speaker: Speaker,
    /// What the person submitted, with what they pasted. Empty just when another spoke.
    pub words: String,
    /// The same without the parts that the host marks as pasted or attached.
    pub typed: String,
}

/// What one host puts in its prompts besides a person's words.
pub struct Framing {
    /// How the prompts begin that are someone else's from start to end.
    pub openings: &'static [(&'static str, Speaker)],
    /// The tags that it knows, with or without attributes.
    pub elements: &'static [(&'static str, Part)],
    /// The person's request, if the text is one of the host's templates around it.
    pub request: fn(&str) -> Option<String>,
    /// Slash commands that it carries out itself, besides those that every host has.
    pub commands: &'static [&'static str],
    /// The plan that these words accept, given the reply before them.
    pub plan: fn(words: &str, previous_reply: &str) -> Option<String>,
    /// The prompt that the agent wrote in this call, which the host will submit unmarked.
    pub written: fn(&ToolCall) -> Option<(Addressee, String)>,
}

impl Framing {
    /// A framing that adds nothing. A host overrides the parts that it has.
    pub(super) const PLAIN: Self = Self {
        openings: &[],
        elements: &[],
        request: |_| None,
        commands: &[],
        plan: |_, _| None,
        written: |_| None,
    };
}

/// Whose the content of a tag is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// The host added it, beside whatever a person says.
    Context,
    /// It is someone else's. When it comes first, the text after it is the host's comment on it.
    From(Speaker),
    /// The person pasted or attached it.
    Pasted,
}

/// Whom an agent writes a prompt for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Addressee {
    Subagent,
    /// Itself, at a later time.
    Itself,
}

/// Our own tag, for a prompt that only its session shows to be an agent's.
const AGENT_WRITTEN: &str = "agent-written";
/// These enclose a plan within a reply.
pub(super) const PLAN_OPEN: &str = "<proposed_plan>";
pub(super) const PLAN_CLOSE: &str = "</proposed_plan>";
/// Hooks and wrappers put these in any host's prompts.
const COMMON_ELEMENTS: [(&str, Part); 3] = [
    (AGENT_WRITTEN, Part::From(Speaker::Agent)),
    ("system-reminder", Part::Context),
    ("system_reminder", Part::Context),
];
const COMMON_COMMANDS: [&str; 10] =
    ["compact", "clear", "exit", "quit", "model", "help", "resume", "new", "login", "logout"];

/// Reads a prompt that came from the host with this `origin`.
pub fn read(origin: &str, text: &str) -> Prompt {
    let framings = framings(origin);
    let silent = |speaker| Prompt { speaker, words: String::new(), typed: String::new() };
    if is_own_skill(text) {
        return silent(Speaker::Host);
    }
    let text = text.replace(NUDGE, "");
    let part = |name: &str| {
        let known = framings.iter().flat_map(|framing| framing.elements);
        known.chain(&COMMON_ELEMENTS).find(|(known, _)| *known == name).map(|(_, part)| *part)
    };
    let (mut words, mut typed, mut is_submitted) = (String::new(), String::new(), false);
    for piece in markup::pieces(&text, part) {
        match piece {
            Piece::Text(text) => {
                words += text;
                typed += text;
                is_submitted |= !text.trim().is_empty();
            }
            Piece::Known(Part::From(speaker), _) if !is_submitted => return silent(speaker),
            Piece::Known(Part::Pasted, text) => {
                words += text;
                is_submitted = true;
            }
            Piece::Known(..) => {}
            // A person may put a log in a tag of their own, but then says something beside it.
            Piece::Unknown(element) => words += element,
        }
    }
    let mut openings = framings.iter().flat_map(|framing| framing.openings);
    if let Some((_, speaker)) = openings.find(|(opening, _)| typed.trim().starts_with(opening)) {
        return silent(*speaker);
    }
    let request = |text: &str| framings.iter().find_map(|framing| (framing.request)(text.trim()));
    let (words, typed) = match request(&words) {
        Some(asked) => (asked.clone(), request(&typed).unwrap_or(asked)),
        None if is_submitted => (words, typed),
        None => return silent(Speaker::Host),
    };
    let (words, typed) = (words.trim().to_owned(), typed.trim().to_owned());
    if words.is_empty() || is_own_skill(&words) || is_host_command(&framings, &words) {
        return silent(Speaker::Host);
    }
    Prompt { speaker: Speaker::Person, words, typed }
}

/// Returns the text of the plan that a prompt accepts. `words` are those that [`read`] gives.
pub fn accepted_plan(origin: &str, words: &str, previous_reply: &str) -> Option<String> {
    let plan = |framing: &&Framing| (framing.plan)(words.trim(), previous_reply);
    let plan = framings(origin).iter().find_map(plan)?;
    Some(plan.trim().to_owned()).filter(|plan| !plan.is_empty())
}

/// Puts back the plan that the host has taken out of the model's reply.
pub(super) fn with_plan(reply: &str, plan: &str) -> String {
    if reply.contains(PLAN_OPEN) {
        return reply.to_owned();
    }
    format!("{}\n\n{PLAN_OPEN}\n{}\n{PLAN_CLOSE}", reply.trim(), plan.trim()).trim().to_owned()
}

/// Joins the prompts of one turn. If several are a person's, only their words are kept, since a
/// host's framing holds for a whole text.
pub fn joined(origin: &str, prompts: &[&str]) -> String {
    let spoken = prompts.iter().map(|text| (*text, read(origin, text).words));
    let spoken: Vec<(&str, String)> = spoken.filter(|(_, words)| !words.is_empty()).collect();
    match &spoken[..] {
        [] => prompts.last().copied().unwrap_or_default().to_owned(),
        [(only, _)] => (*only).to_owned(),
        _ => spoken.iter().map(|(_, words)| words.as_str()).collect::<Vec<_>>().join("\n\n"),
    }
}

/// Marks a prompt as an agent's, so that [`read`] says so from its text alone.
pub fn as_agents(text: &str) -> String {
    format!("<{AGENT_WRITTEN}>\n{text}\n</{AGENT_WRITTEN}>")
}

/// Whether a prompt calls one of our skills, or is its expanded text.
pub fn is_own_skill(prompt: &str) -> bool {
    let prompt = prompt.trim_start();
    ["/copilot:", "$copilot:"].iter().any(|command| prompt.starts_with(command))
        || prompt.contains(SKILL_MARK)
        || prompt.contains("<command-name>/copilot:")
}

/// Queue lines and exports may not name their host, so any host's framing may be in them.
fn framings(origin: &str) -> Vec<&'static Framing> {
    match of_origin(origin) {
        Some(host) => vec![host.framing],
        None => HOSTS.iter().map(|host| host.framing).collect(),
    }
}

fn is_host_command(framings: &[&Framing], words: &str) -> bool {
    let name = words.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    let own = framings.iter().flat_map(|framing| framing.commands);
    name.is_some_and(|name| own.chain(&COMMON_COMMANDS).any(|command| *command == name))
}

/// Returns the text between the first `open` and the `close` after it.
pub(super) fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

/// Returns the text up to the first of these marks, or all of it.
pub(super) fn before<'a>(text: &'a str, marks: &[&str]) -> &'a str {
    &text[..marks.iter().filter_map(|mark| text.find(mark)).min().unwrap_or(text.len())]
}
