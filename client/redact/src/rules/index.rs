//! Finds the rules' keywords with a hash table that is built at compile time, because the hook shim
//! would have to build an automaton anew in each run.

use super::{COUNT, rule};

const SLOTS: usize = 1 << 12;
/// Entries are numbered from 1, so that 0 ends a chain.
const ENTRIES: usize = {
    let (mut entries, mut index) = (1, 0);
    while index < COUNT {
        entries += rule(index).keywords.len();
        index += 1;
    }
    entries
};

#[derive(Clone, Copy)]
struct Entry {
    rule: u16,
    keyword: &'static str,
    next: u16,
}

/// Chains the keywords by their first two bytes.
struct Index {
    heads: [u16; SLOTS],
    entries: [Entry; ENTRIES],
}

static INDEX: Index = {
    let mut heads = [0; SLOTS];
    let mut entries = [Entry { rule: 0, keyword: "", next: 0 }; ENTRIES];
    let (mut entry, mut index) = (1, 0);
    while index < COUNT {
        let mut keywords = rule(index).keywords;
        while let [keyword, rest @ ..] = keywords {
            let head = &mut heads[slot(keyword.as_bytes()[0], keyword.as_bytes()[1])];
            entries[entry] = Entry { rule: index as u16, keyword, next: *head };
            *head = entry as u16;
            entry += 1;
            keywords = rest;
        }
        index += 1;
    }
    Index { heads, entries }
};

/// Setting bit 5 folds the case of letters.
const fn slot(first: u8, second: u8) -> usize {
    ((first | 0x20) as usize * 97 + (second | 0x20) as usize) % SLOTS
}

/// Calls `visit` with the offset, the rule's index and the keyword of each occurrence, in any case.
pub fn for_each_occurrence(text: &[u8], mut visit: impl FnMut(usize, usize, &'static str)) {
    let mut rest = text;
    while let [first, second, ..] = *rest {
        let mut next = INDEX.heads[slot(first, second)];
        while next != 0 {
            let Entry { rule, keyword, .. } = INDEX.entries[next as usize];
            let start = rest.get(..keyword.len());
            if start.is_some_and(|start| start.eq_ignore_ascii_case(keyword.as_bytes())) {
                visit(text.len() - rest.len(), rule.into(), keyword);
            }
            next = INDEX.entries[next as usize].next;
        }
        rest = &rest[1..];
    }
}
