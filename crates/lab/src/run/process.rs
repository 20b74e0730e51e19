//! The lab's side of a worker process.

use std::io::{self, BufReader};
use std::process::{Child, Command, Stdio};

use keyshare_netsim::{End, Path};
use miette::{Report, Result, miette};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::explain;
use crate::worker::{ARGUMENTS, Role, read_message, write_message};

/// Killed when dropped.
pub(super) struct Process {
    child: Child,
    end: End,
}

impl Process {
    /// Returns once the worker is ready.
    pub(super) fn start(path: &Path, end: End, role: &Role) -> Result<Self> {
        // Not the path to the program, which a rebuild in mid-run would replace.
        let mut command = Command::new("/proc/self/exe");
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, "keyshare");
        command.args(ARGUMENTS).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Self { child: path.spawn(end, command).map_err(explain)?, end };
        process.ask::<()>(role)?;
        Ok(process)
    }

    pub(super) fn ask<T: DeserializeOwned>(&mut self, question: &impl Serialize) -> Result<T> {
        self.exchange(question).ok().flatten().ok_or_else(|| self.stopped())
    }

    pub(super) fn check_running(&mut self) -> Result<()> {
        if matches!(self.child.try_wait(), Ok(None)) { Ok(()) } else { Err(self.stopped()) }
    }

    fn exchange<T: DeserializeOwned>(
        &mut self,
        question: &impl Serialize,
    ) -> io::Result<Option<T>> {
        let (Some(input), Some(output)) = (&mut self.child.stdin, &mut self.child.stdout) else {
            return Ok(None);
        };
        write_message(input, question)?;
        // A worker writes one line and then waits, so the buffer holds nothing more.
        read_message(&mut BufReader::new(output))
    }

    fn stopped(&self) -> Report {
        let name = if self.end == End::Client { "client" } else { "server" };
        miette!(
            help = "if it said nothing above, it was killed; run the scenario again",
            "the lab's {name} process stopped"
        )
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}
