//! A running QEMU.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::image::{Image, PROGRAM, TOOLS};
use super::{BOOT_DATE, FINISHED, STARTED};
use crate::{Error, Subsystem, platform, programs};

/// A guest's time is its count of instructions, so it gets those that make cryptography short.
/// Linux hangs at boot with `xsave` but not `xsaveopt`, or with `bmi2` but not `abm`.
const CPU: &str = "qemu64,+rdrand,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq,+movbe,+xsave,+xsaveopt,+avx,+avx2,+abm,+bmi1,+bmi2,+adx";
/// The clock is told its rate and trusted, since checking it under emulation can fail. Leaving
/// the local APIC's timer out saves its calibration, which is most of a boot.
const KERNEL_OPTIONS: &str = "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests nokaslr \
    tsc_early_khz=1000000 tsc=reliable no_timer_check nolapic_timer";
/// The recording is thrown away. It is on because QEMU's threads then take turns: otherwise one
/// may skip idle time before the other has counted its last instructions, and a busy host shifts
/// the clock by microseconds.
const CLOCK: &str = "shift=0,sleep=off,rr=record,rrfile=/dev/null";
const BASE_MEMORY_MIB: u64 = 256;
/// Tens of times what it takes on an idle host.
const BOOT_LIMIT: Duration = Duration::from_secs(300);

/// Dropping it stops it. So does the end of the thread that booted it, or of the process.
pub struct Guest {
    qemu: Child,
    booted: Instant,
    started: bool,
    finished: bool,
    /// Files and not pipes, since a full pipe would let the host's pace show in the guest.
    console: File,
    port: File,
    unfinished_line: Vec<u8>,
}

impl Guest {
    /// Boots `image`, whose program gets `arguments` and must call [`serve`](super::serve). They
    /// travel on the kernel's command line, so they must be a few plain words.
    ///
    /// # Errors
    ///
    /// If QEMU cannot be started.
    pub fn boot(image: &Image, seed: u64, arguments: &[&str]) -> Result<Self, Error> {
        let mut qemu = Command::new(programs::qemu()?);
        let start = || {
            let (console, port) = (tempfile::tempfile()?, tempfile::tempfile()?);
            // The archive is in memory twice while it is unpacked, and may fill only half of it.
            let memory = BASE_MEMORY_MIB + 3 * (image.archive.metadata()?.len() >> 20);
            let environment = format!("PATH={TOOLS} LD_LIBRARY_PATH={TOOLS} TC_LIB_DIR={TOOLS}");
            let command_line = format!(
                "{KERNEL_OPTIONS} rdinit={PROGRAM} {environment} -- {}",
                arguments.join(" ")
            );
            qemu.args(["-accel", "tcg", "-cpu", CPU, "-smp", "1", "-m", &memory.to_string()])
                .args([
                    "-nodefaults",
                    "-no-user-config",
                    "-nic",
                    "none",
                    "-display",
                    "none",
                    "-no-reboot",
                ])
                .args(["-icount", CLOCK, "-seed", &seed.to_string()])
                .args(["-rtc", &format!("base={},clock=vm", BOOT_DATE.0)])
                .args(["-serial", "stdio", "-serial", &format!("file:{}", path_of(&port))])
                .args(["-initrd", &path_of(&image.archive), "-append", &command_line])
                .arg("-kernel")
                .arg(&image.kernel.image)
                .stdin(Stdio::null())
                .stdout(console.try_clone()?)
                .stderr(console.try_clone()?);
            let qemu = platform::spawn_tied_to_thread(qemu)?;
            io::Result::Ok((qemu, console, port))
        };
        let (qemu, console, port) = start().map_err(Subsystem::Guest.failed_to("start QEMU"))?;
        Ok(Self {
            qemu,
            booted: Instant::now(),
            started: false,
            finished: false,
            console,
            port,
            unfinished_line: Vec::new(),
        })
    }

    /// The lines that the guest has sent since the last call, without waiting for any. `None`
    /// once it has finished and all its lines have been taken.
    ///
    /// # Errors
    ///
    /// If it stopped early or never started, with the end of its console.
    pub fn poll(&mut self) -> Result<Option<Vec<String>>, Error> {
        if self.finished {
            return Ok(None);
        }
        let status = self.qemu.try_wait().map_err(Subsystem::Guest.failed_to("watch QEMU"))?;
        let mut lines =
            self.read_lines().map_err(Subsystem::Guest.failed_to("read from the guest"))?;
        self.started |= lines.iter().any(|line| line == STARTED);
        self.finished |= lines.iter().any(|line| line == FINISHED);
        lines.retain(|line| line != STARTED && line != FINISHED);
        match status {
            _ if self.finished || !lines.is_empty() => Ok(Some(lines)),
            Some(status) => Err(self.failure(&format!("it stopped early ({status})"))),
            None if !self.started && self.booted.elapsed() > BOOT_LIMIT => {
                Err(self.failure("it did not boot"))
            }
            None => Ok(Some(lines)),
        }
    }

    fn read_lines(&mut self) -> io::Result<Vec<String>> {
        self.port.read_to_end(&mut self.unfinished_line)?;
        let whole =
            self.unfinished_line.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let bytes: Vec<u8> = self.unfinished_line.drain(..whole).collect();
        Ok(String::from_utf8_lossy(&bytes).lines().map(Into::into).collect())
    }

    fn failure(&mut self, what: &str) -> Error {
        let mut console = Vec::new();
        drop(self.console.rewind().and_then(|()| self.console.read_to_end(&mut console)));
        let console = String::from_utf8_lossy(&console);
        // A dump of registers follows the panic's own line.
        let panic =
            console.find("Kernel panic").and_then(|at| Some(at + console[at..].find('\n')?));
        let said = programs::last_words(&format!(
            "{}\n{what}",
            &console[..panic.unwrap_or(console.len())]
        ));
        Error::Program { name: "the guest", output: said }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        drop(self.qemu.kill().and_then(|()| self.qemu.wait()));
    }
}

/// A name by which another process can open a file that has none.
#[cfg(unix)]
fn path_of(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), std::os::fd::AsRawFd::as_raw_fd(file))
}

#[cfg(not(unix))]
fn path_of(_: &File) -> String {
    unreachable!("no image can be built on this system")
}
