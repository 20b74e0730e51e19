//! Escapes untrusted text for display, and joins lists into English phrases.

use keyshare_basics::is_invisible;

/// The most characters of a name that are shown. A results folder may come from anyone, and a
/// report repeats a name in every row.
const MAX_CHARACTERS: usize = 500;

/// Truncates untrusted text, and escapes any character that could control a terminal, reorder the
/// text beside it or make an SVG invalid. All text from a results folder passes through here.
pub(crate) fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for character in truncated(text, MAX_CHARACTERS, "\u{2026}").chars() {
        if is_invisible(character) && !is_part_of_writing(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Returns the first `max_characters` of `text`, followed by `ellipsis` if any were left out.
pub(crate) fn truncated(text: &str, max_characters: usize, ellipsis: &str) -> String {
    match text.char_indices().nth(max_characters) {
        Some((end, _)) => format!("{}{ellipsis}", &text[..end]),
        None => text.into(),
    }
}

/// Returns whether an invisible character is needed to write Persian, Indic scripts, Mongolian,
/// Japanese or emoji. Such characters cannot reorder other text, so they need no escaping.
fn is_part_of_writing(character: char) -> bool {
    let is_joiner = matches!(character, '\u{34f}' | '\u{200c}' | '\u{200d}');
    let is_space = matches!(character, '\u{a0}' | '\u{202f}' | '\u{3000}');
    let selects_a_variation = matches!(
        character,
        '\u{180b}'..='\u{180f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}'
    );
    is_joiner || is_space || selects_a_variation
}

/// Joins items as in `a, b and c`.
pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    joined(items, "and")
}

/// Joins items with commas, and puts `last_word` before the last item, as in `a, b or c`.
pub(crate) fn joined(items: impl IntoIterator<Item = String>, last_word: &str) -> String {
    match &Vec::from_iter(items)[..] {
        [most @ .., last] if !most.is_empty() => format!("{} {last_word} {last}", most.join(", ")),
        one => one.concat(),
    }
}
