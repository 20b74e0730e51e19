//! Drives a long-lived `tc -batch` process at one end of an emulated network. Starting `tc` for
//! each command would take longer than the connection that is being timed.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde::Deserialize;

use super::super::namespace::Namespace;
use super::super::wiring::DEVICE;
use crate::{Error, programs};

/// A queueing discipline, as `tc -statistics -json` shows it.
#[derive(Deserialize)]
pub(super) struct Qdisc {
    pub(super) handle: String,
    pub(super) packets: u64,
    pub(super) drops: u64,
    pub(super) qlen: u64,
    #[serde(default)]
    pub(super) options: Options,
}

#[derive(Default, Deserialize)]
pub(super) struct Options {
    /// netem's random seed, which is present only if both the kernel and `tc` support seeds.
    pub(super) seed: Option<u64>,
}

pub(super) struct Tc(Child);

impl Tc {
    pub(super) fn start(end: &Namespace) -> Result<Self, Error> {
        let mut command = Command::new(programs::tc()?);
        command.args(["-statistics", "-json", "-batch", "-"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        end.spawn(command).map(Self)
    }

    /// Runs `commands`, each of which ends in a newline, and returns the device's qdiscs as they
    /// are afterwards.
    pub(super) fn run(&mut self, commands: &str) -> Result<Vec<Qdisc>, Error> {
        self.exchange(commands).map_err(|error| {
            drop(self.0.kill());
            let said = self.0.stderr.take().and_then(|stderr| io::read_to_string(stderr).ok());
            let output = said.filter(|text| !text.is_empty()).unwrap_or_else(|| error.to_string());
            if output.contains("qdisc kind is unknown") {
                return programs::missing_netem();
            }
            Error::Program { name: "tc", output: programs::last_lines(&output) }
        })
    }

    fn exchange(&mut self, commands: &str) -> io::Result<Vec<Qdisc>> {
        let (Some(input), Some(output)) = (&mut self.0.stdin, &mut self.0.stdout) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        input.write_all(format!("{commands}qdisc show dev {DEVICE}\n").as_bytes())?;
        // `tc` writes one line and then waits, so the buffer holds nothing more.
        let mut line = String::new();
        BufReader::new(output).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

impl Drop for Tc {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}
