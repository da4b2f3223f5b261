//! Splits a text file into definitions and passages, by brackets and indentation alone.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const SKETCH_LINES: usize = 16;
/// Shorter lines, such as a closing brace, are in every file.
const TELLING_LINE_BYTES: usize = 8;
const LONGEST_BLOCK_LINES: usize = 2000;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u)^(?:
        (?:[\w@()]+\ +)*?
          (?:fn|def|func|fun|function\*?|class|struct|enum|trait|interface|type|mod|module|record
            |const|static|macro_rules!|\#define|(?i:create\ table))
          \ +(?:(?:mut|fn|enum|class)\ +|\([\w\ *\[\],]*\)\ *|self\.)?(\w+)\ *(?:[(<{:=;\[]|$|\ extends|\ implements|\ struct|\ interface|\ [0-9"])
      | (?:export\ +)?(?:let|var|val)\ +(?:mut\ +)?(\w+)
      | (?:[\w<>\[\],.*&:?]+\ +)*[*&]?(?:\w+::)?(\w+)\ *\([\x00-:<-\x7f]*\{$
      | (?:(?:public|private|protected|internal|static|void|int)\ +)+(?:[\w<>\[\],.?]+\ +)*(\w+)\ *[(=]
      | (?:pub\ +|export\ +)?["']?([\w-]+)["']?\ *(?:=(?:\ |["'\w\[{]|$)|:(?:\ |$))
    )"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// FNV-1a without white space. Hashes are stored, so this must never change.
pub fn hash(text: &str) -> u32 {
    let bytes = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The hashes of the lines that tell a file from others, lowest first.
pub fn line_hashes(text: &str) -> Vec<u32> {
    let at_least = |bytes: usize| -> Vec<u32> {
        text.lines().filter(|line| line.trim().len() >= bytes).map(hash).collect()
    };
    let mut hashes = at_least(TELLING_LINE_BYTES);
    if hashes.is_empty() {
        hashes = at_least(1);
    }
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

pub fn sketch(text: &str) -> Vec<u32> {
    line_hashes(text).into_iter().take(SKETCH_LINES).collect()
}

pub struct Block<'a> {
    /// What it defines; `None` for a passage.
    pub name: Option<&'a str>,
    /// Declared as a function, type or constant, unlike a variable, field or key.
    pub is_declared: bool,
    pub span: Range<usize>,
    pub hash: u32,
}

struct Line<'a> {
    text: &'a str,
    start: usize,
    indent: usize,
    /// Brackets opened, less those closed.
    opens: i32,
}

/// Every definition at any depth, and every other line that is in none, with what it encloses.
pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut offset = 0;
    let lines: Vec<Line> = (text.split_inclusive('\n'))
        .filter_map(|raw| {
            let (indent, text) = (raw.len() - raw.trim_start().len(), raw.trim());
            let start = offset + indent;
            offset += raw.len();
            (!text.is_empty()).then(|| Line { text, start, indent, opens: opens(text) })
        })
        .collect();
    let mut blocks = Vec::new();
    let mut defined_until = 0;
    for (at, line) in lines.iter().enumerate() {
        let definition = definition(line.text);
        if definition.is_none() && at < defined_until {
            continue;
        }
        let last = last_line(&lines, at);
        if definition.is_some() {
            defined_until = defined_until.max(last + 1);
        }
        let span = line.start..lines[last].start + lines[last].text.len();
        blocks.push(Block {
            name: definition.map(|(name, _)| name),
            is_declared: definition.is_some_and(|(_, is_declared)| is_declared),
            hash: hash(&text[span.clone()]),
            span,
        });
    }
    blocks
}

fn definition(line: &str) -> Option<(&str, bool)> {
    const CONTROL: [&str; 12] = [
        "if", "else", "for", "while", "switch", "match", "catch", "try", "return", "with", "await",
        "finally",
    ];
    if CONTROL.contains(&line.split([' ', '(', ':']).next()?) {
        return None;
    }
    let found = DEFINITION.captures(&line[..line.floor_char_boundary(300)])?;
    (1..=5).find_map(|group| Some((found.get(group)?.as_str(), matches!(group, 1 | 3 | 4))))
}

fn last_line(lines: &[Line], first: usize) -> usize {
    let (mut last, mut depth) = (first, lines[first].opens);
    for (at, line) in lines.iter().enumerate().skip(first + 1).take(LONGEST_BLOCK_LINES) {
        // Once its closing brace is seen, indentation has no say.
        let is_closed = depth <= 0 && lines[last].text.ends_with('}') && {
            lines[last].indent <= lines[first].indent
        };
        let continues =
            line.indent > lines[first].indent || line.text.starts_with('{') || line.text == "where";
        if depth <= 0 && (is_closed || !continues) {
            break;
        }
        (last, depth) = (at, depth + line.opens);
    }
    last
}

fn opens(line: &str) -> i32 {
    let bytes = line.as_bytes();
    let (mut depth, mut at) = (0, 0);
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at + 1..];
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            b'/' if rest.starts_with(b"/") => break,
            b'#' if rest.starts_with(b" ") => break,
            // A Rust lifetime opens no string.
            b'\'' if at > 0 && matches!(bytes[at - 1], b'&' | b'<') => {}
            b'"' | b'\'' | b'`' => {
                let closes = |i: &usize| rest[*i] == byte && bytes[at + i] != b'\\';
                at += (0..rest.len()).find(closes).map_or(0, |length| length + 1);
            }
            _ => {}
        }
        at += 1;
    }
    depth
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_definition_ends_where_its_body_does() {
        for (name, source) in [
            ("total", "pub(crate) async fn total<'a>(x: &'a str) -> u8 {\n    '{';\n}"),
            ("RATE", "pub const RATE: f64 = 0.2;"),
            ("total", "def total(\n    items,\n):\n    return 1"),
            ("Total", "func (c *Cart) Total() int {\n\treturn 1\n}"),
            ("total", "export const total = (items) => {\n  return 1;\n};"),
            ("total", "async total(items): Promise<number> {\n  return 1;\n}"),
            ("Total", "public decimal Total(int n)\n{\n    return 1;\n}"),
            ("total", "static int total(int n) {\n    return 1;\n}"),
            ("retries", "retries:\n  most: 3"),
        ] {
            let text = format!("{source}\n\nother = 1\n");
            let first = &blocks(&text)[0];
            assert_eq!((first.name, &text[first.span.clone()]), (Some(name), source));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn line_ends_and_blank_lines_change_no_hash(text in "(fn a|[a-cé(){}'\"=:#/\\\\ \n]){0,80}") {
            let hashes = |text: &str| blocks(text).iter().map(|b| b.hash).collect::<Vec<_>>();
            let respaced = text.replace('\n', " \r\n\r\n");
            prop_assert_eq!(hashes(&text), hashes(&respaced));
            prop_assert_eq!(sketch(&text), sketch(&respaced));
        }
    }
}
