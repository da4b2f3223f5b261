//! Splits a prompt at the tags that hosts put in it. Any other markup is ordinary text.

use super::Part;

/// One part of a prompt.
#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// The content of a tag that the host is known to use.
    Known(Part, &'a str),
    /// A whole element that opens the prompt and has `-` or `_` in its name, as generated tags do.
    Unknown(&'a str),
}

/// Attributes hold ids and short summaries.
const TAG_BYTES: usize = 2_000;

/// Splits a prompt. `part` says whose the content of a tag is, if the tag is known.
pub fn pieces(text: &str, part: impl Fn(&str) -> Option<Part>) -> Vec<Piece<'_>> {
    let (mut pieces, mut unclosed) = (Vec::new(), Vec::new());
    let (mut taken, mut is_opening) = (0, true);
    for at in memchr::memchr_iter(b'<', text.as_bytes()) {
        if at < taken {
            continue;
        }
        is_opening = is_opening && text[taken..at].trim().is_empty();
        let name = name_at(&text[at + 1..]);
        let is_generated = is_opening && name.contains(['-', '_']);
        let is_system_tag = is_generated && name.starts_with("system");
        let known = part(name).or(is_system_tag.then_some(Part::Context));
        if !(known.is_some() || is_generated) || unclosed.contains(&name) {
            continue;
        }
        let Some(start) = tag_end(text, at + 1 + name.len()) else { continue };
        let (content_end, end) = match closing(text, start, name) {
            _ if text[..start].ends_with("/>") => (start, start),
            Some(ends) => ends,
            // The host has cut its own notice short.
            None if is_opening && known.is_some() && text[start..].starts_with(['\n', '\r']) => {
                (text.len(), text.len())
            }
            None => {
                unclosed.push(name);
                continue;
            }
        };
        pieces.push(Piece::Text(&text[taken..at]));
        pieces.push(match known {
            Some(part) => Piece::Known(part, &text[start..content_end]),
            None => Piece::Unknown(&text[at..end]),
        });
        taken = end;
    }
    pieces.push(Piece::Text(&text[taken..]));
    pieces
}

fn name_at(text: &str) -> &str {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    &text[..text.find(|c| !is_in_name(c)).unwrap_or(text.len())]
}

/// Where the tag ends whose name ends at `from`. A quoted value may hold a `>`.
fn tag_end(text: &str, from: usize) -> Option<usize> {
    let rest = &text.as_bytes()[from..];
    if !rest.first().is_some_and(|next| next.is_ascii_whitespace() || b">/".contains(next)) {
        return None;
    }
    let mut is_quoted = false;
    for (offset, byte) in rest.iter().take(TAG_BYTES).enumerate() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'>' if !is_quoted => return Some(from + offset + 1),
            b'<' if !is_quoted => break,
            _ => {}
        }
    }
    None
}

/// The start and end of the closing tag, which may repeat the attributes.
fn closing(text: &str, from: usize, name: &str) -> Option<(usize, usize)> {
    let mark = format!("</{name}");
    let mut starts = text[from..].match_indices(&mark).map(|(offset, _)| from + offset);
    starts.find_map(|at| Some((at, tag_end(text, at + mark.len())?)))
}
