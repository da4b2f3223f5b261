//! Describes an injection for the record that `ctxmgr why` shows.

use ctxmgr_core::api::{Given, Receipt};
use ctxmgr_core::event::Event;

use super::compose::Item;

pub fn given(items: &[Item]) -> Vec<Given> {
    items.iter().map(|item| Given::new(&item.id, item.tier, &item.reason, &item.text)).collect()
}

/// `text` is what the items were rendered as.
pub fn of(event: &Event, items: &[Item], text: &str) -> Option<Receipt> {
    (!items.is_empty()).then(|| Receipt::new(event, text, given(items)))
}

/// Adds items to an answer whose whole text is now `text`.
pub fn extend(receipt: &mut Option<Receipt>, event: &Event, items: &[Item], text: &str) {
    let earlier = receipt.take().map(|receipt| receipt.items).unwrap_or_default();
    *receipt = Some(Receipt::new(event, text, [earlier, given(items)].concat()));
}
