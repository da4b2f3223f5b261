//! Splits a text file into definitions and passages, by brackets and indentation alone.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::fingerprint;

const SKETCH_LINES: usize = 16;
/// Shorter lines, such as a closing brace, are in every file.
const MIN_LINE_BYTES: usize = 8;
const MAX_BLOCK_LINES: usize = 2000;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u)^(?:
        (?:[\w@()]+\ +)*?
          (?:fn|def|func|fun|function\*?|class|struct|enum|trait|interface|type|mod|module|record
            |const|static|macro_rules!|\#define|(?i:create\ table))
          \ +(?:(?:mut|fn|enum|class)\ +|\([\w\ *\[\],]*\)\ *|self\.)?(\w+)
          \ *(?:[(<{:=;\[]|$|\ extends|\ implements|\ struct|\ interface|\ [0-9"])
      | (?:export\ +)?(?:let|var|val)\ +(?:mut\ +)?(\w+)
      | (?:[\w<>\[\],.*&:?]+\ +)*[*&]?(?:\w+::)?(\w+)\ *\([\x00-:<-\x7f]*\{$
      | (?:(?:public|private|protected|internal|static|void|int)\ +)+
          (?:[\w<>\[\],.?]+\ +)*(\w+)\ *[(=]
      | (?:pub\ +|export\ +)?["']?([\w-]+)["']?\ *(?:=(?:\ |["'\w\[{]|$)|:(?:\ |$))
    )"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// Returns the FNV-1a hash of a text without its white space. Hashes are stored, so this must never
/// change.
pub fn hash(text: &str) -> u32 {
    hash_bytes(text.bytes().filter(|byte| !byte.is_ascii_whitespace()))
}

/// Returns the 32-bit FNV-1a hash of the bytes.
pub fn hash_bytes(bytes: impl IntoIterator<Item = u8>) -> u32 {
    let mix = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    bytes.into_iter().fold(0x811c_9dc5, mix)
}

/// Hashes a whole file in the way that a block of code is hashed.
pub fn hash_whole(text: &str) -> u32 {
    fingerprint::of(&lines(text))
}

/// Returns the hashes of the lines that distinguish a file from others, lowest first.
pub fn line_hashes(text: &str) -> Vec<u32> {
    let at_least = |bytes: usize| -> Vec<u32> {
        text.lines().filter(|line| line.trim().len() >= bytes).map(hash).collect()
    };
    let mut hashes = at_least(MIN_LINE_BYTES);
    if hashes.is_empty() {
        hashes = at_least(1);
    }
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

/// Returns a file's lowest line hashes, by which it can be recognised after a move.
pub fn sketch(text: &str) -> Vec<u32> {
    line_hashes(text).into_iter().take(SKETCH_LINES).collect()
}

/// A definition or a passage in a file.
pub struct Block<'a> {
    /// The name that it defines, or `None` for a passage.
    pub name: Option<&'a str>,
    /// It declares a function, type or constant, and not a variable, field or key.
    pub is_declared: bool,
    pub span: Range<usize>,
    pub hash: u32,
}

/// A line that is not blank, without the white space around it.
pub struct Line<'a> {
    pub text: &'a str,
    start: usize,
    pub indent: usize,
    /// The number of brackets that it opens, less those that it closes.
    pub opens: i32,
}

impl Line<'_> {
    fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// Returns the lines that are not blank.
fn lines(text: &str) -> Vec<Line<'_>> {
    let mut offset = 0;
    (text.split_inclusive('\n'))
        .filter_map(|raw| {
            let (indent, text) = (raw.len() - raw.trim_start().len(), raw.trim());
            let start = offset + indent;
            offset += raw.len();
            (!text.is_empty()).then(|| Line { text, start, indent, opens: opens(text) })
        })
        .collect()
}

/// Splits a file into paragraphs if its extension marks it as prose, and into code blocks
/// otherwise.
pub fn blocks_of<'a>(file: &Path, text: &'a str) -> Vec<Block<'a>> {
    const PROSE: [&str; 5] = ["md", "mdx", "markdown", "rst", "adoc"];
    let extension = file.extension().unwrap_or_default();
    match PROSE.iter().any(|prose| extension.eq_ignore_ascii_case(prose)) {
        true => paragraphs(text),
        false => blocks(text),
    }
}

/// Returns the paragraphs, headings, list items and table rows, wherever their lines are wrapped.
fn paragraphs(text: &str) -> Vec<Block<'_>> {
    let goes_on = |above: &Line, line: &Line| {
        let marker = line.text.split(' ').next().unwrap_or_default();
        let is_item = matches!(marker, "-" | "*" | "+")
            || marker.strip_suffix('.').is_some_and(|number| number.parse::<u8>().is_ok());
        let stands_alone = |line: &Line| line.text.starts_with(['#', '|']);
        let is_adjacent = text[above.end()..line.start].matches('\n').count() == 1;
        is_adjacent && !is_item && !stands_alone(above) && !stands_alone(line)
    };
    let passage = |lines: &[Line]| {
        let span = lines[0].start..lines[lines.len() - 1].end();
        Block { name: None, is_declared: false, hash: hash(&text[span.clone()]), span }
    };
    lines(text).chunk_by(goes_on).map(passage).collect()
}

/// Returns every definition at any depth, and every line that is in none, with what it encloses.
fn blocks(text: &str) -> Vec<Block<'_>> {
    let lines = lines(text);
    let mut blocks = Vec::new();
    let mut defined_until = 0;
    // The latest run of decorators or attributes, which belong to the definition after them.
    let mut decorators = 0..0;
    // Code nests only so deep, but brackets that never close put a line into hundreds of blocks.
    let mut room = text.len() * 16;
    for (at, line) in lines.iter().enumerate() {
        let definition = definition(line.text);
        let first = if decorators.end == at { decorators.start } else { at };
        if definition.is_none() && (line.text.starts_with('@') || line.text.starts_with("#[")) {
            decorators = first..last_line(&lines, at) + 1;
        }
        if definition.is_none() && at < defined_until {
            continue;
        }
        let mut last = last_line(&lines, at);
        match room.checked_sub(lines[last].end() - line.start) {
            Some(left) => room = left,
            None => last = at,
        }
        if definition.is_some() {
            defined_until = defined_until.max(last + 1);
        }
        let span = line.start..lines[last].end();
        blocks.push(Block {
            name: definition.map(|(name, _)| name),
            is_declared: definition.is_some_and(|(_, is_declared)| is_declared),
            hash: fingerprint::of(&lines[if definition.is_some() { first } else { at }..=last]),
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
    for (at, line) in lines.iter().enumerate().skip(first + 1).take(MAX_BLOCK_LINES) {
        // After the closing brace, indentation no longer extends the block.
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
    let (mut depth, mut at, mut never_closed) = (0, 0, Vec::new());
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at + 1..];
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            b'/' if rest.starts_with(b"/") => break,
            b'#' if rest.starts_with(b" ") => break,
            // A Rust lifetime opens no string.
            b'\'' if at > 0 && matches!(bytes[at - 1], b'&' | b'<') => {}
            b'"' | b'\'' | b'`' if !never_closed.contains(&byte) => {
                let closes = |i: &usize| rest[*i] == byte && bytes[at + i] != b'\\';
                match (0..rest.len()).find(closes) {
                    Some(length) => at += length + 1,
                    None => never_closed.push(byte),
                }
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
    fn what_never_closes_is_not_read_again_and_again() {
        let text = "call(\n".repeat(300) + &"\\\"".repeat(250_000);
        let covered: usize = blocks(&text).iter().map(|block| block.span.len()).sum();
        assert!(covered <= text.len() * 17, "{covered}");
    }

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

    fn hash_of(source: &str) -> u32 {
        blocks(source).iter().find(|block| block.name == Some("total")).expect(source).hash
    }

    #[test]
    fn a_formatter_changes_no_definition() {
        for (before, after) in [
            (
                "def total(a, b='x'):\n  if a:\n    add(a)\n  return b",
                "def total(\n    a,\n    b=\"x\",\n):\n    if a:\n        add(a)\n\n    return b",
            ),
            (
                "const total = xs => xs.map(x => f(x, 'eu'))",
                "const total = (xs) =>\n  xs\n    .map((x) => f(x, \"eu\"));",
            ),
            (
                "fn total() { add(a, b) }",
                "fn total() {\n    add(\n        a,\n        b,\n    )\n}",
            ),
            ("total:\n  a:\n    b: 'x'\n  c: 1", "total:\n    a:\n        b: \"x\"\n    c: 1"),
            (
                "@a\ndef other(): pass\ndef total(): pass",
                "@b\ndef other(): pass\ndef total(): pass",
            ),
        ] {
            assert_eq!(hash_of(before), hash_of(after), "{before}");
        }
    }

    #[test]
    fn nesting_and_decorators_are_part_of_a_definition() {
        for (source, from, to) in [
            ("def total(a):\n  if a:\n    add(a)\n  log(a)", "  log", "    log"),
            ("total:\n  a:\n    b: 1\n  c: 1", "  c", "    c"),
            ("@login_required\n@cache\ndef total(): pass", "@login_required\n", ""),
            ("class A:\n  @route(\n    '/a',\n  )\n  def total(): pass", "/a", "/b"),
            ("#[cfg(unix)]\nfn total() {}", "unix", "windows"),
        ] {
            assert_ne!(hash_of(source), hash_of(&source.replace(from, to)), "{source}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn line_ends_and_blank_lines_change_no_hash(
            text in "(fn a|[a-cé(){}'\"=:#/\\\\ \n]){0,80}",
        ) {
            let hashes = |text: &str| blocks(text).iter().map(|b| b.hash).collect::<Vec<_>>();
            let respaced = text.replace('\n', " \r\n\r\n");
            prop_assert_eq!(hashes(&text), hashes(&respaced));
            prop_assert_eq!(sketch(&text), sketch(&respaced));
        }
    }
}
