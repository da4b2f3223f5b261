//! `ctxmgr-hook`, as the hosts run it.

mod dialects;
mod outages;
mod payloads;
