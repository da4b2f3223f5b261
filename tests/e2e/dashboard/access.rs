//! Who may see and send the dashboard's pages.

use super::{Visitor, card, encoded, id, invitation, stocked};
use crate::support::World;
use crate::support::port::Port;
use crate::support::stored::{assert_mentions, assert_omits};

const PAGES: [&str; 8] = [
    "/",
    "/knowledge",
    "/knowledge/new",
    "/review",
    "/sessions",
    "/agents",
    "/context",
    "/settings",
];
const FORMS: [&str; 12] = [
    "/knowledge",
    "/knowledge/new",
    "/knowledge/memory",
    "/knowledge/preview",
    "/review",
    "/sessions",
    "/sessions/forget",
    "/agents",
    "/context",
    "/context/preview",
    "/settings",
    "/sign-out",
];

#[test]
fn a_link_works_once_and_no_file_holds_a_secret() {
    let world = World::running();
    let (port, link) = (Port::of(&world), invitation(&world));
    for wrong in ["GET /sign-in", "GET /sign-in?code=", &link[..link.len() - 1]] {
        assert_eq!(port.ask(wrong, &[]).0, 401, "{wrong}");
    }
    let welcome = port.send(&link, &[], "");
    let (root, cookie) = (welcome.header("location"), welcome.header("set-cookie"));
    assert!(welcome.status == 303 && root.len() > 24, "{welcome:?}");
    assert_mentions(cookie, &["HttpOnly", "SameSite=Strict", &format!("Path={root};")]);

    let again = port.send(&link, &[], "");
    assert_eq!((again.status, again.header("set-cookie")), (401, ""));
    assert_mentions(&again.body, &["has been used", "ctxmgr dashboard"]);
    assert_omits(&again.body, &[root.trim_end_matches('/')]);
    for holder in [cookie, &link] {
        let secret = holder.split(['=', ';']).nth(1).unwrap();
        assert!(secret.len() >= 32 && world.files_containing(secret).is_empty());
    }
}

#[test]
fn without_a_port_the_command_says_why_there_is_no_link() {
    let world = World::new().with_env("CONTEXTMANAGER_HTTP", "off");
    world.start_daemon();
    let ran = world.ctxmgr(&["dashboard", "--print"]).run();
    assert!(ran.code != Some(0) && ran.stderr.contains("CONTEXTMANAGER_HTTP"), "{ran:?}");
}

#[test]
fn nothing_is_shown_or_done_without_the_cookie() {
    let (world, _) = stocked();
    let Visitor { port, root, cookie, form_token } = Visitor::of(&world);
    let pages = PAGES.iter().chain(&["/live"]).map(|path| format!("GET {root}{path}"));
    let forms = FORMS.map(|path| format!("POST {root}{path}?csrf={form_token}"));
    for target in pages.chain(forms) {
        for wrong in ["Cookie: other=1", &cookie[..cookie.len() - 1]] {
            let (status, body) = port.ask(&target, &[wrong, "Accept: text/html"]);
            assert_eq!(status, 401, "{target}");
            assert!(body.contains("ctxmgr dashboard") && !body.contains("shop"), "{body}");
        }
    }
    let among_others = cookie.replace("Cookie: ", "Cookie: café=crème; ");
    assert_eq!(port.ask(&format!("GET {root}/"), &[&among_others]).0, 200);
    assert_eq!(port.ask("GET /", &[&cookie]).0, 401);
}

#[test]
fn the_cookie_does_not_open_the_api() {
    let (world, _) = stocked();
    let Visitor { port, root, cookie, .. } = Visitor::of(&world);
    for target in ["GET /v1/status", "POST /v1/export", "POST /v1/sign-in-link", "POST /v1/events"]
    {
        assert_eq!(
            port.ask(&target.replace(' ', &format!(" {root}")), &[&cookie]).0,
            401,
            "{target}"
        );
    }
    for target in ["POST //v1/export", "POST /%761/export", "POST /V1/export"] {
        assert_eq!(
            port.ask(&target.replace(' ', &format!(" {root}")), &[&cookie]).0,
            404,
            "{target}"
        );
    }
}

#[test]
fn a_form_needs_the_token_of_its_own_sign_in() {
    let (world, _) = stocked();
    let (visitor, other) = (Visitor::of(&world), Visitor::of(&world));
    let delete = format!("action=delete&id={}", id(&world, "Money"));
    for path in FORMS {
        for token in ["", "&csrf=", &format!("&csrf={}", other.form_token)] {
            let form = format!("{delete}{token}");
            let target = format!("POST {}{path}", visitor.root);
            let reply = visitor.port.send(&target, &[&visitor.cookie], &form);
            assert_eq!(reply.status, 403, "{path} {token}");
        }
    }
    visitor.get(&format!("/knowledge?{delete}&csrf={}", visitor.form_token));
    assert_eq!(world.records("card").len(), 3);
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_cookie_and_token() {
    let (world, _) = stocked();
    let Visitor { port, root, cookie, form_token } = Visitor::of(&world);
    let pin = format!("csrf={form_token}&action=pin&id={}", id(&world, "Money"));
    let (link, post) = (invitation(&world), format!("POST {root}/knowledge"));
    for foreign in ["Host: other.example", "Origin: http://127.0.0.1:1", "Origin: null"] {
        for target in [&post.replace("POST", "GET"), &post, &link] {
            assert_eq!(port.send(target, &[&cookie, foreign], &pin).status, 403, "{foreign}");
        }
    }
    assert_eq!(card(&world, "Money")["pinned"], false);
    port.send(&post, &[&cookie, &format!("Origin: http://{}", port.0)], &pin);
    assert_eq!(card(&world, "Money")["pinned"], true);
}

#[test]
fn every_page_has_a_strict_policy_also_in_an_empty_store() {
    let world = World::running();
    let visitor = Visitor::of(&world);
    let pages = PAGES.map(|path| (path, 200));
    for (path, status) in pages.into_iter().chain([("/knowledge/memory?id=gone", 404)]) {
        let page = visitor.get(path);
        assert_eq!(page.status, status, "{path}: {}", page.body);
        let policy = page.header("content-security-policy");
        assert_mentions(
            policy,
            &["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"],
        );
        assert_omits(policy, &["unsafe", "*", "http"]);
        assert_eq!(page.header("cache-control"), "no-store");
        assert_eq!(page.header("x-content-type-options"), "nosniff");
    }
}

#[test]
fn signing_out_ends_every_sign_in_and_every_unused_link() {
    let world = World::running();
    let (visitor, other, link) = (Visitor::of(&world), Visitor::of(&world), invitation(&world));
    assert_mentions(visitor.post("/sign-out", &[]).header("set-cookie"), &["Max-Age=0"]);
    assert_eq!([visitor.get("/").status, other.get("/").status], [401, 401]);
    assert_eq!(visitor.port.ask(&link, &[]).0, 401);
    assert_eq!(Visitor::of(&world).get("/").status, 200);
}

#[test]
fn no_field_chooses_where_a_redirect_leads() {
    let (world, _) = stocked();
    let (visitor, money) = (Visitor::of(&world), id(&world, "Money"));
    let away = "//other.example/\r\nX-Added: 1";
    let fields = ["to", "next", "leave", "project"].map(|name| (name, away));
    let link = format!("{}&{}", invitation(&world), encoded(&fields));
    assert_eq!(visitor.port.send(&link, &[], "").header("location"), format!("{}/", visitor.root));
    for action in ["pin", "delete"] {
        let form = [&fields[..], &[("action", action), ("id", &money)]].concat();
        let reply = visitor.post("/knowledge", &form);
        assert!(
            reply.header("location").starts_with(&format!("{}/knowledge?", visitor.root)),
            "{reply:?}"
        );
        assert_eq!(reply.header("x-added"), "");
    }
}
