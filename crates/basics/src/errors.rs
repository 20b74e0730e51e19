//! Reads the parts of an error report.

/// Returns the help text of an error, so that a reworded error can keep the same advice.
pub fn help_of(error: &miette::Report) -> String {
    error.help().map(|help| help.to_string()).unwrap_or_default()
}
