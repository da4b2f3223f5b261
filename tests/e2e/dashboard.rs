//! The dashboard: in a browser, over bare HTTP, and the operations behind it.

mod access;
#[cfg(target_os = "linux")]
mod browser;
mod forms;
mod operations;
#[cfg(target_os = "linux")]
mod work;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::World;
use crate::support::port::{Port, Reply};

/// A running world whose project `shop` has three cards.
fn stocked() -> (World, PathBuf) {
    let world = World::unhurried();
    let shop = world.repository("shop");
    for (title, content) in [
        ("Money", "Integer cents."),
        ("Refunds", "Within thirty days."),
        ("Taxes", "Rounded per line."),
    ] {
        world.save_card(&shop, title, content, json!({}));
    }
    (world, shop)
}

#[track_caller]
fn card(world: &World, title: &str) -> Value {
    world.ctxmgr(&["card", "show", title, "--project", "shop", "--json"]).json()["card"].take()
}

#[track_caller]
fn id(world: &World, title: &str) -> String {
    card(world, title)["id"].as_str().unwrap().to_owned()
}

/// The request that follows a new sign-in link.
fn invitation(world: &World) -> String {
    let link = world.ctxmgr(&["dashboard", "--print"]).ok();
    format!("GET {}", &link.trim()[link.find("/sign-in").unwrap()..])
}

/// What a signed-in browser holds.
pub struct Visitor {
    port: Port,
    /// The path below which the pages lie.
    root: String,
    cookie: String,
    form_token: String,
}

impl Visitor {
    pub fn of(world: &World) -> Self {
        let port = Port::of(world);
        let welcome = port.send(&invitation(world), &[], "");
        let cookie = format!("Cookie: {}", welcome.header("set-cookie").split(';').next().unwrap());
        let root = welcome.header("location").trim_end_matches('/').to_owned();
        let (_, page) = port.ask(&format!("GET {root}/"), &[&cookie]);
        let form_token = page.split("data-csrf=\"").nth(1).unwrap().split('"').next().unwrap();
        Self { port, root, cookie, form_token: form_token.to_owned() }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.port.send(
            &format!("GET {}{path}", self.root),
            &[&self.cookie, "Accept: text/html"],
            "",
        )
    }

    /// As a browser without scripts sends a form.
    fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let form = encoded(&[&[("csrf", self.form_token.as_str())], fields].concat());
        self.port.send(&format!("POST {}{path}", self.root), &[&self.cookie], &form)
    }
}

fn encoded(fields: &[(&str, &str)]) -> String {
    let escaped = |text: &str| text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    let pairs = fields.iter().map(|(name, value)| format!("{name}={}", escaped(value)));
    pairs.collect::<Vec<_>>().join("&")
}
