//! Describes an injection for the record that `ctxmgr why` shows.

use ctxmgr_core::api::{Given, Receipt};
use ctxmgr_core::event::Event;

use super::compose::Item;

/// Describes each item. A memory's history has its words, so only the others' are kept.
pub fn given(items: &[Item]) -> Vec<Given> {
    let words = |item: &Item| item.text.trim_start_matches("- ").trim_end().replace("\n  ", "\n");
    let describe = |item: &Item| Given {
        revision: item.revision,
        text: item.revision.is_none().then(|| words(item)),
        ..Given::new(&item.id, item.tier, &item.reason, &item.text)
    };
    items.iter().map(describe).collect()
}

/// Returns the receipt for items that were rendered as `text`, or `None` if there are no items.
pub fn of(event: &Event, items: &[Item], text: &str) -> Option<Receipt> {
    (!items.is_empty()).then(|| Receipt::new(event, text, given(items)))
}

/// Adds items to an answer whose whole text is now `text`.
pub fn extend(receipt: &mut Option<Receipt>, event: &Event, items: &[Item], text: &str) {
    let earlier = receipt.take().map(|receipt| receipt.items).unwrap_or_default();
    *receipt = Some(Receipt::new(event, text, [earlier, given(items)].concat()));
}
