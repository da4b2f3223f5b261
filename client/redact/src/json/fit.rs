//! Shares a size limit among the parts of a JSON value.

use serde_json::{Map, Value};

use crate::CUT_MARK;

/// Items are dropped before any is squeezed below this, or below a quarter of a small limit.
const USEFUL_SIZE: usize = 256;
const SMALLEST_SIZE: usize = 32;
/// The key under which an object records that fields were dropped.
const CUT_KEY: &str = "…";
/// The serialised size of that field, and so at least that of an array's marker.
const MARKER_SIZE: usize = 26;

/// Tells whether a value serialises to about `limit` bytes at most.
pub fn fits(value: &Value, limit: usize) -> bool {
    size(value, limit) <= limit
}

/// Drops items, and calls `cut` with each string that is too long and the room that it has.
pub fn shrink(value: &mut Value, limit: usize, cut: &impl Fn(&mut String, usize)) {
    if fits(value, limit) {
        return;
    }
    let room = limit.saturating_sub(2);
    match value {
        Value::String(text) => cut(text, limit),
        Value::Array(items) => {
            keep_first_and_last(items, room);
            let room = room.saturating_sub(items.len());
            share(items.iter_mut().collect(), room, cut);
        }
        Value::Object(fields) => {
            keep_smallest(fields, room);
            let room = room.saturating_sub(fields.keys().map(|key| key_size(key, room)).sum());
            share(fields.values_mut().collect(), room, cut);
        }
        _ => {}
    }
}

/// Small parts take what they need, and the large ones split the rest evenly.
fn share(mut parts: Vec<&mut Value>, mut room: usize, cut: &impl Fn(&mut String, usize)) {
    parts.sort_by_cached_key(|part| size(part, room));
    for (waiting, part) in (1..=parts.len()).rev().zip(parts) {
        let allowance = (room / waiting).max(MARKER_SIZE);
        shrink(part, allowance, cut);
        room = room.saturating_sub(size(part, allowance).min(allowance));
    }
}

fn keep_first_and_last(items: &mut Vec<Value>, room: usize) {
    let least = |item: &Value| least_size(item, room) + 1;
    if count_within(items.iter().map(least), room) == items.len() {
        return;
    }
    let room_for_items = room.saturating_sub(MARKER_SIZE);
    let last = count_within(items.iter().rev().map(least), room_for_items / 2);
    let end = items.len() - last;
    let taken: usize = items[end..].iter().map(least).sum();
    let first = count_within(items[..end].iter().map(least), room_for_items - taken);
    items.splice(first..end, [CUT_MARK.into()]);
}

fn keep_smallest(fields: &mut Map<String, Value>, room: usize) {
    let least = |(key, field): (&String, &Value)| key_size(key, room) + least_size(field, room);
    let mut by_size: Vec<(usize, usize)> = fields.iter().map(least).zip(0..).collect();
    if by_size.iter().map(|(size, _)| size).sum::<usize>() <= room {
        return;
    }
    by_size.sort_unstable();
    let kept =
        count_within(by_size.iter().map(|(size, _)| *size), room.saturating_sub(MARKER_SIZE));
    let mut is_kept = vec![false; fields.len()];
    by_size[..kept].iter().for_each(|&(_, position)| is_kept[position] = true);
    let mut is_kept = is_kept.into_iter();
    fields.retain(|_, _| is_kept.next() == Some(true));
    fields.insert(CUT_KEY.into(), CUT_MARK.into());
}

fn count_within(sizes: impl Iterator<Item = usize>, mut room: usize) -> usize {
    sizes.map_while(|size| room.checked_sub(size).map(|left| room = left)).count()
}

fn least_size(value: &Value, room: usize) -> usize {
    let useful = (room / 4).clamp(SMALLEST_SIZE, USEFUL_SIZE);
    size(value, useful).min(useful)
}

/// The serialised size, or some number above `cap`: measuring stops there.
fn size(value: &Value, cap: usize) -> usize {
    match value {
        Value::String(text) => capped_string_size(text, cap),
        Value::Array(items) => container_size(items.iter().map(|item| (1, item)), cap),
        Value::Object(fields) => {
            container_size(fields.iter().map(|(key, field)| (key_size(key, cap), field)), cap)
        }
        scalar => scalar.to_string().len(),
    }
}

fn container_size<'a>(parts: impl Iterator<Item = (usize, &'a Value)>, cap: usize) -> usize {
    let mut total = 1;
    for (overhead, part) in parts {
        total += overhead;
        total += size(part, cap.saturating_sub(total));
        if total > cap {
            break;
        }
    }
    total.max(2)
}

/// With its colon and comma.
fn key_size(key: &str, cap: usize) -> usize {
    capped_string_size(key, cap) + 2
}

fn capped_string_size(text: &str, cap: usize) -> usize {
    if text.len() > cap { text.len() } else { string_size(text) }
}

/// Returns the size of a text as a JSON string.
pub fn string_size(text: &str) -> usize {
    let escaped_size = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
        0..0x20 => 6,
        _ => 1,
    };
    text.bytes().map(escaped_size).sum::<usize>() + 2
}
