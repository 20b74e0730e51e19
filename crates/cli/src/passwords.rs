//! Redacts passwords from error messages, which often quote a URL from the command line.

use crate::output::note;

/// Prints a usage error and exits, as [`clap::Error::exit`] does, but with passwords redacted.
pub(crate) fn exit_with(error: &clap::Error) -> ! {
    let (message, hidden) = (error.to_string(), hide(error.to_string()));
    if hidden == message {
        error.exit();
    }
    note(hidden.trim_end());
    std::process::exit(error.exit_code())
}

/// Replaces with `***` each part of `message` that may be a password from the command line.
pub(crate) fn hide(message: String) -> String {
    let arguments = std::env::args_os().skip(1);
    arguments
        .fold(message, |message, argument| without_secrets_of(&argument.to_string_lossy(), message))
}

/// Redacts from `message` the two parts of the URL `argument` that can hold a password: the text
/// between the user name's colon and the last `@`, and the query string.
fn without_secrets_of(argument: &str, mut message: String) -> String {
    let rest = argument.split_once("://").map_or(argument, |(_, rest)| rest);
    let password = rest.rsplit_once('@').and_then(|(user, _)| user.split_once(':'));
    if let Some((_, password)) = password.filter(|(_, password)| !password.is_empty()) {
        message = message.replace(&format!("{password}@"), "***@");
    }
    if let Some((_, query)) = rest.split_once('?').filter(|(_, query)| query.contains('=')) {
        message = message.replace(&format!("?{query}"), "?***");
    }
    message
}
