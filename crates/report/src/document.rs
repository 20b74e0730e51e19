//! Wraps the body of a report in the HTML document and style sheet that all pages share.

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub(crate) fn document(title: &str, body: Markup) -> String {
    styled_document(title, "", body)
}

/// Wraps `body` in a complete HTML document. `own_style` is CSS that is added after the style sheet
/// that all pages share.
pub(crate) fn styled_document(title: &str, own_style: &'static str, body: Markup) -> String {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(own_style)) }
            }
            body { (body) }
        }
    }
    .into_string()
}
