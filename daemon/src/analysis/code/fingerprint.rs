//! Hashes code so that a formatter changes nothing, while a change of nesting does.

use super::outline::{self, Line};

/// Stands for the end of an indented body, as a closing brace would.
const DEDENT: u8 = 1;

/// Hashes lines of code. Hashes are stored, so a change here marks every memory as possibly stale.
pub fn of(lines: &[Line]) -> u32 {
    let mut plain = Vec::new();
    // The indents of the headings, such as `if ready:`, whose bodies are open.
    let mut headings: Vec<usize> = Vec::new();
    let (mut depth, mut statement_indent, mut after_colon) = (0, 0, false);
    for line in lines {
        if !line.text.starts_with('#') {
            if depth == 0 {
                if after_colon && line.indent > statement_indent {
                    headings.push(statement_indent);
                }
                while headings.pop_if(|heading| line.indent <= *heading).is_some() {
                    plain.push(DEDENT);
                }
                statement_indent = line.indent;
            }
            (depth, after_colon) = ((depth + line.opens).max(0), line.text.ends_with(':'));
        }
        line.text.bytes().for_each(|byte| push(&mut plain, byte));
    }
    plain.pop_if(|last| *last == b',');
    outline::hash_bytes(plain)
}

fn push(plain: &mut Vec<u8>, byte: u8) {
    match byte {
        _ if byte == b';' || byte.is_ascii_whitespace() => return,
        b')' | b']' | b'}' => drop(plain.pop_if(|last| *last == b',')),
        b'>' if plain.ends_with(b")=") => unwrap_parameter(plain),
        _ => {}
    }
    plain.push(if byte == b'\'' { b'"' } else { byte });
}

/// Makes `item=` of `(item)=`, before an arrow's `>`.
fn unwrap_parameter(plain: &mut Vec<u8>) {
    let close = plain.len() - 2;
    let open = plain[..close].iter().rposition(|b| !b.is_ascii_alphanumeric() && *b != b'_');
    if let Some(open) = open.filter(|open| plain[*open] == b'(' && open + 1 < close) {
        plain.remove(close);
        plain.remove(open);
    }
}
