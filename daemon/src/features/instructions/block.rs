//! Finds, replaces and removes the managed block in a file's bytes, whatever the rest holds.

use std::ops::Range;

use ctxmgr_core::text::byte_order_mark;
use memchr::memmem;

const BEGIN: &str = "<!-- ContextManager:BEGIN -->";
const END: &str = "<!-- ContextManager:END -->";

/// Returns the bytes from the start of the first marker to the end of the second, if there is a
/// block. Fails with a description if the markers are damaged.
pub fn find(content: &[u8]) -> Result<Option<Range<usize>>, String> {
    let mut markers = Vec::new();
    let mut at = byte_order_mark(content).len();
    for (number, line) in (1..).zip(content[at..].split_inclusive(|byte| *byte == b'\n')) {
        let start = at + line.len() - line.trim_ascii_start().len();
        match [BEGIN, END].into_iter().find(|marker| line.trim_ascii() == marker.as_bytes()) {
            Some(marker) => markers.push((marker, start, number)),
            None if resembles_marker(line) => {
                return Err(format!("the marker on line {number} is altered or not alone there"));
            }
            None => {}
        }
        at += line.len();
    }
    match markers[..] {
        [] => Ok(None),
        [(BEGIN, start, _), (END, end, _)] => Ok(Some(start..end + END.len())),
        [(BEGIN, _, line)] => Err(format!("the BEGIN marker on line {line} has no END")),
        [(END, _, line), ..] => Err(format!("the END marker on line {line} follows no BEGIN")),
        [.., (_, _, line)] => Err(format!("the marker on line {line} is there more than once")),
    }
}

/// Returns whether a line names a marker outside backticks, in which prose may name one.
fn resembles_marker(line: &[u8]) -> bool {
    let line = line.to_ascii_lowercase();
    line.split(|byte| *byte == b'`').step_by(2).any(|prose| {
        ["contextmanager:begin", "contextmanager:end"]
            .iter()
            .any(|name| memmem::find(prose, name.as_bytes()).is_some())
    })
}

fn line_end(text: &[u8]) -> &'static str {
    match memchr::memchr(b'\n', text) {
        Some(at) if text[..at].ends_with(b"\r") => "\r\n",
        _ => "\n",
    }
}

/// Returns the content with the block at `place` replaced. A new block goes last, and a file
/// without a final line end stays without one.
pub fn put(content: &[u8], place: Option<Range<usize>>, body: &str) -> Vec<u8> {
    let eol = line_end(place.clone().map_or(content, |place| &content[place]));
    let block = format!("{BEGIN}\n{body}{END}").replace('\n', eol);
    let (block, eol) = (block.as_bytes(), eol.as_bytes());
    match place {
        Some(place) => [&content[..place.start], block, &content[place.end..]].concat(),
        None if content == byte_order_mark(content) || content.ends_with(b"\n") => {
            [content, block, eol].concat()
        }
        None => [content, eol, block].concat(),
    }
}

/// Returns the content without the block, and without the one line end that [`put`] added.
pub fn take(content: &[u8], place: Range<usize>) -> Vec<u8> {
    let eol = line_end(&content[place.clone()]).as_bytes();
    match (&content[..place.start], &content[place.end..]) {
        (before, []) => before.strip_suffix(eol).unwrap_or(before).to_vec(),
        (before, after) => [before, after.strip_prefix(eol).unwrap_or(after)].concat(),
    }
}

#[cfg(test)]
mod tests {
    use ctxmgr_core::api::Memory;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::features::instructions::wording;

    #[test]
    fn damaged_markers_are_refused_and_quoted_ones_are_prose() {
        for damaged in [
            format!("{BEGIN}\n"),
            format!("{END}\n{BEGIN}\n"),
            format!("{BEGIN}\n{BEGIN}\n{END}\n"),
            format!("{BEGIN}\n{END}\n{BEGIN}\n{END}\n"),
            format!("{BEGIN}\n{END} mine\n"),
            "<!--ContextManager:BEGIN-->\n<!--ContextManager:END-->".to_owned(),
        ] {
            assert!(find(damaged.as_bytes()).is_err(), "{damaged}");
        }
        assert_eq!(find(format!("Between `{BEGIN}` and `{END}`.").as_bytes()), Ok(None));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_file_survives_any_title(
            pieces in prop::collection::vec(prop::sample::select(
                vec![&b"\xEF\xBB\xBF"[..], b"\r", b"\n", b"\r\n", b"\xFF", b"text", b" ", b"`"]
            ), 0..8),
            title in "(<!-- ContextManager:END -->|contextmanager:begin|\n|\r|`|\\PC){0,6}",
        ) {
            let original = pieces.concat();
            let first = put(&original, None, "old\n");
            let body = wording::body(&[Memory { title, ..Memory::default() }]);
            let second = put(&first, find(&first).unwrap(), &body);
            let place = find(&second).unwrap().unwrap();
            prop_assert_eq!(&put(&second, Some(place.clone()), &body), &second);
            prop_assert_eq!(take(&second, place), original);
        }
    }
}
