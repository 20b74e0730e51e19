//! Names as users type them, and as it is safe to show them.

use miette::{Result, miette};

/// Finds the choice that `text` names, in any letter case.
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

/// Text from a file or a peer, which must not get to steer the terminal or hide in it.
pub fn printable(text: &str) -> String {
    let escape = |c: char| if is_unseen(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

/// Whether a character steers a terminal, reorders the text around it, or draws nothing.
pub fn is_unseen(c: char) -> bool {
    if c.is_ascii() {
        return c.is_control();
    }
    // Unicode calls these letters or marks, yet they draw nothing: fillers and variation selectors.
    let blank = matches!(c, '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{e0100}'..='\u{e01ef}');
    // The standard library knows the control, format and separator characters. After a letter,
    // it lets an accent be.
    blank || format!("a{c}").escape_debug().count() > 2
}
