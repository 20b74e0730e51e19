//! Keeps the password of a URL out of errors, which often quote the argument that they are about.

use crate::output::note;

/// Ends the program as [`clap::Error::exit`] does.
pub(crate) fn exit_with(error: &clap::Error) -> ! {
    let (message, hidden) = (error.to_string(), hide(error.to_string()));
    if hidden == message {
        error.exit();
    }
    note(hidden.trim_end());
    std::process::exit(error.exit_code())
}

/// Takes out of `message` whatever may be a password in this program's arguments.
pub(crate) fn hide(message: String) -> String {
    let arguments = std::env::args_os().skip(1);
    arguments
        .fold(message, |message, argument| without_secrets_of(&argument.to_string_lossy(), message))
}

/// A password stands between a colon and the last `@` of a URL, or in its query.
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
