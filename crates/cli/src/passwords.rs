//! Keeps the password of a URL out of clap's errors, which quote the arguments that they are about.

use crate::output::note;

/// Ends the program as [`clap::Error::exit`] does.
pub(crate) fn exit_with(error: &clap::Error) -> ! {
    let message = error.to_string();
    let arguments =
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    let hidden =
        arguments.fold(message.clone(), |message, argument| without_secrets_of(&argument, message));
    if hidden == message {
        error.exit();
    }
    note(hidden.trim_end());
    std::process::exit(error.exit_code())
}

/// A password stands before the last `@` of a URL, or in its query.
fn without_secrets_of(argument: &str, mut message: String) -> String {
    let value = argument
        .split_once('=')
        .filter(|_| argument.starts_with("--"))
        .map_or(argument, |(_, value)| value);
    let rest = value.split_once("://").map_or(value, |(_, rest)| rest);
    if let Some((user, _)) = rest.rsplit_once('@').filter(|(user, _)| user.contains(':')) {
        message = message.replace(&format!("{user}@"), "***@");
    }
    if let Some((_, query)) = rest.split_once('?').filter(|(_, query)| query.contains('=')) {
        message = message.replace(&format!("?{query}"), "?***");
    }
    message
}
