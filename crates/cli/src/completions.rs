//! `keyshare completions`, which prints a tab-completion script for a shell.

use clap::{Args, Command};
use clap_complete::Shell;
use miette::Result;

use crate::output;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The shell to generate the completion script for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(crate) fn run(arguments: &Arguments, mut commands: Command) -> Result<()> {
    // The script goes to a buffer first, because `generate` would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut commands, "keyshare", &mut script);
    output::print(String::from_utf8_lossy(&script).trim_end())
}
