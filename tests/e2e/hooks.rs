//! `ctxmgr-hook`, as the hosts run it.

mod busy;
mod dialects;
mod outages;
mod payloads;
