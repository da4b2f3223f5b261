//! Renders Markdown as HTML that runs no script and fetches nothing.

use ammonia::UrlRelative;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// Browsers and the sanitiser slow down on deep nesting, which no real note has.
const DEEPEST: usize = 40;

/// Returns sanitised HTML. HTML in the text is shown as text, and an image is a link, so nothing is
/// fetched unasked.
pub fn html(text: &str) -> String {
    let mut depth = 0;
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let events = Parser::new_ext(text, options).filter(|event| match event {
        Event::Start(_) => {
            depth += 1;
            depth <= DEEPEST
        }
        Event::End(_) => {
            depth -= 1;
            depth < DEEPEST
        }
        _ => true,
    });
    let events = events.map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::SoftBreak => Event::HardBreak,
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    ammonia::Builder::default()
        .rm_tags(["img"])
        .url_schemes(["http", "https", "mailto"].into())
        .url_relative(UrlRelative::Deny)
        .clean(&html)
        .to_string()
}

#[test]
fn only_formatting_survives() {
    assert_eq!(html("**a** `Vec<u8>`"), "<p><strong>a</strong> <code>Vec&lt;u8&gt;</code></p>\n");
    assert_eq!(html("a <b onclick=x>"), "<p>a &lt;b onclick=x&gt;</p>\n");
    assert!(html("<script>x</script>").contains("&lt;script&gt;x"));
    for link in ["[a](javascript:x)", "[a](/sign-out)", "[a](data:text/html,x)"] {
        assert!(!html(link).contains("href"), "{link}");
    }
    assert!(
        html("![a](https://example.org/a.png)").starts_with("<p><a href=\"https://example.org")
    );
    assert_eq!(html(&">".repeat(5000)).matches("<blockquote>").count(), DEEPEST);
}
