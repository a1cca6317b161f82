//! The pages that the operator wrote in Markdown: about, terms and privacy.

use actix_web::web;
use askama::Template;
use pulldown_cmark::{CowStr, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};
use strum::VariantArray;
use url::{ParseError, Url};

use super::PageResult;
use super::context::{PageContext, Shell, show};
use crate::registry::{Error, OwnPage};

/// Registers the operator's pages.
pub fn routes(config: &mut web::ServiceConfig) {
    for &page in OwnPage::VARIANTS {
        let handler = move |context: PageContext| async move { own_page(&context, page) };
        config.service(web::resource(page.path()).get(handler));
    }
}

#[derive(Template)]
#[template(path = "own-page.html")]
struct MarkdownPage {
    shell: Shell,
    body: String,
}

fn own_page(context: &PageContext, page: OwnPage) -> PageResult {
    let markdown = context.settings.branding.pages.get(&page).ok_or(Error::NotFound)?;
    let (title, body) = render(markdown);
    let shell = context.public_shell(title.unwrap_or_else(|| page.to_string()));
    Ok(show(&MarkdownPage { shell, body }))
}

/// Returns the top-level heading that a text opens with, if it has one, and the rest as HTML.
fn render(markdown: &str) -> (Option<String>, String) {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_HEADING_ATTRIBUTES
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut events = Parser::new_ext(markdown, options).peekable();
    if events.next_if(|it| matches!(it, Event::Start(Tag::MetadataBlock(_)))).is_some() {
        events.find(|it| matches!(it, Event::End(TagEnd::MetadataBlock(_))));
    }
    let is_title =
        |it: &Event| matches!(it, Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }));
    let title = events.next_if(is_title).map(|_| {
        let heading =
            events.by_ref().take_while(|it| !matches!(it, Event::End(TagEnd::Heading(_))));
        heading.filter_map(text_of).map(CowStr::into_string).collect::<String>()
    });
    let mut body = String::new();
    html::push_html(&mut body, events.map(for_the_site));
    (title.filter(|title| !title.is_empty()), body)
}

fn text_of(event: Event<'_>) -> Option<CowStr<'_>> {
    match event {
        Event::Text(text) | Event::Code(text) => Some(text),
        _ => None,
    }
}

/// Returns whether a link leads to a page, a mailbox or a telephone, and so runs no script.
fn is_plain_link(address: &str) -> bool {
    match Url::parse(address) {
        Ok(url) => matches!(url.scheme(), "http" | "https" | "mailto" | "tel"),
        Err(error) => error == ParseError::RelativeUrlWithoutBase,
    }
}

/// Keeps HTML as text, leaves a heading no attribute but its id, disarms a link that could run a
/// script, and points a link to one of the other files at its page.
fn for_the_site(mut event: Event<'_>) -> Event<'_> {
    if let Event::Start(Tag::Link { dest_url, .. }) = &mut event {
        let (file, fragment) = dest_url.split_at(dest_url.find('#').unwrap_or(dest_url.len()));
        if let Some(page) = OwnPage::in_file(file.trim_start_matches("./")) {
            *dest_url = format!("{}{fragment}", page.path()).into();
        } else if !is_plain_link(dest_url) {
            *dest_url = "#".into();
        }
    }
    if let Event::Start(Tag::Heading { classes, attrs, .. }) = &mut event {
        classes.clear();
        attrs.clear();
    }
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::render;

    #[test]
    fn the_opening_heading_is_the_title() {
        let (title, body) = render("---\nlayout: page\n---\n# Our *own* `terms`\n\nBe kind.");
        assert_eq!((title.as_deref(), &*body), (Some("Our own terms"), "<p>Be kind.</p>\n"));
        assert_eq!(render("## Logs {#logs}"), (None, "<h2 id=\"logs\">Logs</h2>\n".to_owned()));
    }

    #[test]
    fn no_heading_or_link_carries_a_script() {
        assert_eq!(render("## A {#a .b onclick=c()}").1, "<h2 id=\"a\">A</h2>\n");
        for address in ["javascript:a", "JavaScript:a", "< java&#9;script:a>", "data:text/html,a"] {
            assert_eq!(render(&format!("[a]({address})")).1, "<p><a href=\"#\">a</a></p>\n");
        }
        for address in ["https://a.example/", "mailto:a@a.example", "/publish", "#logs"] {
            assert!(render(&format!("[a]({address})")).1.contains(address), "{address}");
        }
    }

    #[test]
    fn html_stays_text_and_files_link_to_their_pages() {
        let (_, body) = render("A <img src=x> [b](./Privacy.md#logs)\n\n<script>c</script>");
        assert!(!body.contains("<img") && !body.contains("<script"), "{body}");
        assert!(body.contains(r#"href="/privacy#logs""#), "{body}");
    }
}
