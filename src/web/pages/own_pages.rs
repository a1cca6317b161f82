//! The pages that the operator wrote in Markdown: about, terms and privacy.

use actix_web::web;
use askama::Template;
use pulldown_cmark::{
    CowStr, Event, HeadingLevel, Options, Parser, Tag, TagEnd, TextMergeStream, html,
};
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
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let parser = Parser::new_ext(without_front_matter(markdown), options);
    let mut events = Vec::from_iter(TextMergeStream::new(parser));
    events.split_inclusive_mut(|it| matches!(it, Event::End(TagEnd::Heading(_)))).for_each(take_id);
    let mut events = events.into_iter().peekable();
    let is_title =
        |it: &Event| matches!(it, Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }));
    let title = events.next_if(is_title).map(|_| {
        let heading =
            events.by_ref().take_while(|it| !matches!(it, Event::End(TagEnd::Heading(_))));
        heading.filter_map(text_of).map(CowStr::into_string).collect::<String>()
    });
    let mut body = String::new();
    html::push_html(&mut body, events.map(for_the_site));
    // The content security policy allows no inline style.
    for cell in ["<th", "<td"] {
        body = body
            .replace(&format!("{cell} style=\"text-align: "), &format!("{cell} class=\"align-"));
    }
    (title.filter(|title| !title.is_empty()), body)
}

/// Drops a block of YAML at the top. The parser would take any text between two rules for one.
fn without_front_matter(markdown: &str) -> &str {
    let parser = Parser::new_ext(markdown, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    match parser.into_offset_iter().next() {
        Some((Event::Start(Tag::MetadataBlock(_)), block)) => &markdown[block.end..],
        _ => markdown,
    }
}

/// Makes a final `{#id}` the id of the heading that ends these events. The parser would drop
/// whatever else is in braces.
fn take_id(events: &mut [Event]) {
    if let [earlier @ .., Event::Text(text), Event::End(TagEnd::Heading(_))] = events
        && let Some((words, name)) = text.strip_suffix('}').and_then(|it| it.rsplit_once("{#"))
        && !name.is_empty()
        && !name.contains(char::is_whitespace)
        && let Some(Event::Start(Tag::Heading { id, .. })) =
            earlier.iter_mut().rfind(|it| matches!(it, Event::Start(Tag::Heading { .. })))
    {
        *id = Some(name.to_owned().into());
        *text = words.trim_end().to_owned().into();
    }
}

fn text_of(event: Event<'_>) -> Option<CowStr<'_>> {
    match event {
        Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => Some(text),
        Event::SoftBreak | Event::HardBreak => Some(" ".into()),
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

/// Keeps HTML as text, disarms a link that could run a script, and points a link to one of the
/// other files at its page.
fn for_the_site(mut event: Event<'_>) -> Event<'_> {
    if let Event::Start(Tag::Link { dest_url, .. }) = &mut event {
        let (file, fragment) = dest_url.split_at(dest_url.find('#').unwrap_or(dest_url.len()));
        if let Some(page) = OwnPage::in_file(file.trim_start_matches("./")) {
            *dest_url = format!("{}{fragment}", page.path()).into();
        } else if !is_plain_link(dest_url) {
            *dest_url = "#".into();
        }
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
        assert_eq!(render("## A {#a .b onclick=c()}").1, "<h2>A {#a .b onclick=c()}</h2>\n");
        assert_eq!(render("## A {#a\"b}").1, "<h2 id=\"a&quot;b\">A</h2>\n");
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

    #[test]
    fn text_between_rules_and_in_braces_stays() {
        let (_, body) = render("A\n\n---\nNo refunds.\n\n---\n\n## Fees {per month}");
        assert_eq!(
            body,
            "<p>A</p>\n<hr />\n<p>No refunds.</p>\n<hr />\n<h2>Fees {per month}</h2>\n"
        );
    }

    #[test]
    fn a_title_keeps_all_its_words() {
        assert_eq!(render("Terms for\n<Acme> users\n===").0.unwrap(), "Terms for <Acme> users");
    }

    #[test]
    fn a_column_is_aligned_by_a_class() {
        let (_, body) = render("| A | B |\n|:-:|--:|\n| 1 | 2 |");
        assert!(body.contains(r#"<th class="align-center">A"#), "{body}");
        assert!(body.contains(r#"<td class="align-right">2"#) && !body.contains("style"), "{body}");
    }
}
