//! Helpers that watch a running `keyshare serve`: its log, its metrics and how it takes signals.

use std::fs::File;
use std::process::Command;

use super::{Folder, Running, keyshare, wait_until};

/// Starts `keyshare serve` with the chain in `a/` and its standard error in the file `log`. Returns
/// the process and its port.
pub(crate) fn logged_server(folder: &Folder, options: &str) -> (Running, u16) {
    let arguments =
        format!("serve --listen 127.0.0.1:0 --cert a/chain.pem --key a/key.pem {options}");
    logged(folder, folder.command(keyshare(), &arguments))
}

pub(crate) fn logged(folder: &Folder, mut command: Command) -> (Running, u16) {
    command.stderr(File::create(folder.path("log")).unwrap());
    Running::announcing(command)
}

impl Running {
    #[cfg(unix)]
    pub(crate) fn terminate(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    #[cfg(unix)]
    pub(crate) fn hang_up(&self) {
        self.signal(rustix::process::Signal::HUP);
    }

    #[cfg(unix)]
    fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), signal).unwrap();
    }

    pub(crate) fn exit_status(&mut self) -> Option<i32> {
        wait_until("the server exits", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

/// Returns the value of the series `keyshare_{name}` in `text`, a response from `/metrics`.
pub(crate) fn metric(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(&format!("keyshare_{name} "))?.parse().ok())
}
