//! Names and shortens a plan that an agent wrote in Markdown.

use ctxmgr_core::text::one_line;

use super::language::{self, Shape};

/// The category of an observation that holds an accepted plan.
pub const CATEGORY: &str = "plan";

/// Returns the plan's first heading or sentence that names a subject.
pub fn title(plan: &str) -> String {
    let generic = language::subject("plan implementation summary context overview goal steps");
    let parts = language::parts(plan);
    let lines = parts.iter().filter(|part| part.shape != Shape::Code).map(|part| part.plain());
    let mut named =
        lines.filter(|line| language::subject(line).iter().any(|stem| !generic.contains(stem)));
    let line = named.next().unwrap_or_else(|| plan.to_owned());
    one_line(line.strip_prefix("Plan:").unwrap_or(&line), 120)
}

/// Returns the plan in `chars` characters: whole, or else its headings and the starts of its steps.
pub fn outline(plan: &str, chars: usize) -> String {
    let parts = language::parts(plan);
    let is_indented = |start: usize| plan[..start].ends_with([' ', '\t']);
    let depth = |part: &language::Part| match part.shape {
        Shape::Heading => 0,
        Shape::Item if !is_indented(part.span.start) => 1,
        Shape::Item | Shape::Sentence if part.starts_line => 2,
        Shape::Item | Shape::Sentence | Shape::TableRow => 3,
        Shape::Code => 4,
    };
    let down_to = |deepest: usize| {
        let kept = parts.iter().filter(|part| depth(part) <= deepest);
        let lines = kept
            .map(|part| format!("{}{}", if part.starts_line { "| " } else { "" }, part.plain()));
        lines.collect::<Vec<_>>().join(" ")
    };
    let fitting = (1..=4).rev().map(down_to).find(|text| text.chars().count() <= chars);
    let headings = || Some(down_to(0)).filter(|text| text.len() > chars / 4);
    let text =
        fitting.filter(|text| !text.is_empty()).or_else(headings).unwrap_or_else(|| down_to(2));
    one_line(text.trim_start_matches("| "), chars)
}
