//! Tracks which browsers may use the dashboard. A link works once, and leaves a cookie.
//!
//! A browser sends a cookie to every port of its host, but only for the paths that it was set for.
//! The dashboard therefore lies below a path that other servers cannot guess.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

use ctxmgr_core::time::{self, DAY, MINUTE};
use ctxmgr_core::{Home, Result, ids};

use crate::system::lock;

const LINK_LIFE: i64 = 10 * MINUTE;
/// A browser stays signed in for this many milliseconds.
pub const COOKIE_LIFE: i64 = 30 * DAY;
const MAX_KEPT: usize = 100;

/// Digests of secrets, each with the time at which it lapses.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Secrets(HashMap<String, i64>);

impl Secrets {
    /// Returns a new secret, which holds only together with `scope`.
    fn issue(&mut self, scope: &str, life: i64) -> (String, i64) {
        let mut ends: Vec<i64> = self.0.values().copied().collect();
        ends.sort_unstable();
        let crowded_out = ends.len().checked_sub(MAX_KEPT).map_or(0, |at| ends[at]);
        self.0.retain(|_, end| *end > time::now().max(crowded_out));
        let (secret, end) = (ids::random_hex(24), time::now() + life);
        self.0.insert(ids::digest([scope, &secret].concat()), end);
        (secret, end)
    }

    fn holds(&self, secret: &str) -> bool {
        self.0.get(&ids::digest(secret)).is_some_and(|end| *end > time::now())
    }

    fn withdraw(&mut self, secret: &str) -> bool {
        let held = self.holds(secret);
        self.0.remove(&ids::digest(secret));
        held
    }
}

/// The links and cookies that open the dashboard.
pub struct SignIns {
    /// The base URL, once the port is bound.
    pub url: OnceLock<String>,
    root: OnceLock<String>,
    home: Home,
    links: Mutex<Secrets>,
    /// The links of a demo, which are not used up.
    lasting_links: Mutex<Secrets>,
    /// These are on disk too, so that a restart signs nobody out.
    browsers: Mutex<Secrets>,
}

impl SignIns {
    /// Reads the signed-in browsers. If their file is missing or damaged, there are none.
    pub fn load(home: &Home) -> Self {
        let stored = std::fs::read(home.browsers()).unwrap_or_default();
        let browsers = Mutex::new(serde_json::from_slice(&stored).unwrap_or_default());
        let (url, root, links, lasting_links) = Default::default();
        Self { url, root, home: home.clone(), links, lasting_links, browsers }
    }

    /// Derives the dashboard's path from the API's token, so that both are replaced together.
    pub fn set_root(&self, token: &str) {
        self.root.get_or_init(|| format!("/d/{}", ids::digest(format!("dashboard {token}"))));
    }

    /// Returns the path below which the dashboard lies, without a slash at its end.
    pub fn root(&self) -> &str {
        self.root.get().map_or("", String::as_str)
    }

    /// Returns the code of a new link, and when that lapses.
    pub fn invite(&self, is_lasting: bool) -> (String, i64) {
        match is_lasting {
            true => lock(&self.lasting_links).issue("", COOKIE_LIFE),
            false => lock(&self.links).issue("", LINK_LIFE),
        }
    }

    /// Returns whether a demo has printed a link that still works.
    pub fn is_demo(&self) -> bool {
        !lock(&self.lasting_links).0.is_empty()
    }

    /// Uses up a code and returns a new cookie, unless the code is unknown, old or used.
    pub fn redeem(&self, code: &str) -> Option<String> {
        if !lock(&self.links).withdraw(code) && !lock(&self.lasting_links).holds(code) {
            return None;
        }
        let mut browsers = lock(&self.browsers);
        let (cookie, _) = browsers.issue(self.root(), COOKIE_LIFE);
        // With a full disk the dashboard is needed all the more, if only until a restart.
        let _ = self.keep(&browsers);
        Some(cookie)
    }

    /// Returns whether a cookie was issued here and is still valid.
    pub fn has_cookie(&self, cookie: &str) -> bool {
        lock(&self.browsers).holds(&[self.root(), cookie].concat())
    }

    /// Withdraws all links and cookies. Fails if that cannot be written to disk.
    pub fn sign_all_out(&self) -> Result<()> {
        lock(&self.links).0.clear();
        let mut browsers = lock(&self.browsers);
        browsers.0.clear();
        self.keep(&browsers)
    }

    fn keep(&self, browsers: &Secrets) -> Result<()> {
        Home::write_file(&self.home.browsers(), serde_json::json!(browsers).to_string())
    }
}

#[test]
fn a_secret_lapses_and_their_number_is_bounded() {
    let mut issued = Secrets::default();
    let (lapsed, _) = issued.issue("", -1);
    assert!(!issued.holds(&lapsed) && !issued.withdraw(&lapsed));
    let secrets: Vec<String> = (1..=300).map(|step| issued.issue("", step * DAY).0).collect();
    assert_eq!(issued.0.len(), MAX_KEPT);
    assert!(issued.holds(&secrets[299]) && !issued.holds(&secrets[0]));
}
