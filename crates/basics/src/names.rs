//! Parses the names that users type, and escapes untrusted text for display.

use miette::{Result, miette};

/// Returns the one of `choices` whose name is `text`, ignoring letter case. If there is none, the
/// error says "unknown `kind`" and lists the valid names.
pub fn by_name<T: Copy>(
    kind: &str,
    text: &str,
    choices: &[T],
    name: fn(T) -> &'static str,
) -> Result<T> {
    let choices = choices.iter().copied();
    choices.clone().find(|&choice| name(choice).eq_ignore_ascii_case(text.trim())).ok_or_else(
        || {
            let names: Vec<_> = choices.map(name).collect();
            miette!(help = format!("use one of {}", names.join(", ")), "unknown {kind} {text:?}")
        },
    )
}

/// Escapes control and invisible characters, so that text from a file or a network peer cannot
/// control the terminal or hide anything from the reader.
pub fn printable(text: &str) -> String {
    let escape = |c: char| if is_invisible(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

/// Returns whether a character is a terminal control code, reorders the text around it, or is
/// invisible.
pub fn is_invisible(c: char) -> bool {
    if c.is_ascii() {
        return c.is_control();
    }
    // Unicode classes fillers and variation selectors as letters or marks, but they are invisible.
    let blank = matches!(c, '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{e0100}'..='\u{e01ef}');
    // `escape_debug` escapes control, format and separator characters. It would also escape a
    // combining accent at the start of a string, so a letter goes first.
    blank || format!("a{c}").escape_debug().count() > 2
}
