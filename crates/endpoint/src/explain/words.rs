//! Turns the Rust names of rustls's and webpki's error variants into plain words.

use std::fmt;

/// Returns the name of an enum variant as lower-case words, without the variant's fields. For
/// example, `BadEncoding` becomes "bad encoding".
pub(crate) fn in_words(variant: &dyn fmt::Debug) -> String {
    let text = format!("{variant:?}");
    let name = text.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let (mut words, mut is_inside_a_word) = (String::new(), false);
    for letter in name.trim_end_matches("Context").chars() {
        if letter.is_uppercase() && is_inside_a_word {
            words.push(' ');
        }
        is_inside_a_word = !letter.is_uppercase();
        words.push(letter.to_ascii_lowercase());
    }
    words
}
