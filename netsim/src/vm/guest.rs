//! Boots a QEMU virtual machine, and reads the lines of text that it sends to the host over a
//! serial port.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::image::{Image, PROGRAM, TOOLS};
use super::{BOOT_DATE, FINISHED, STARTED};
use crate::{Error, Subsystem, platform, programs};

/// The CPU model that QEMU emulates. The virtual machine's clock counts instructions, so the model
/// includes the extensions that speed up cryptography. Linux hangs at boot with `xsave` but not
/// `xsaveopt`, or with `bmi2` but not `abm`.
const CPU: &str = "qemu64,+rdrand,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq,+movbe,+xsave,+xsaveopt,+avx,+avx2,+abm,+bmi1,+bmi2,+adx";
/// The command line of the virtual machine's kernel. It states the TSC's rate and marks the TSC as
/// reliable, because the kernel's check can fail under emulation. It also disables the local APIC
/// timer, whose calibration would take most of the boot time.
const KERNEL_OPTIONS: &str = "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests nokaslr \
    tsc_early_khz=1000000 tsc=reliable no_timer_check nolapic_timer";
/// QEMU's `-icount` options, which make the virtual machine's clock count instructions and skip
/// idle time.
///
/// Record mode is on, with the recording discarded, because it makes QEMU's threads take turns.
/// Otherwise one thread may skip idle time before another has counted its last instructions, and a
/// busy host would shift the clock by microseconds.
const CLOCK: &str = "shift=0,sleep=off,rr=record,rrfile=/dev/null";
const BASE_MEMORY_MIB: u64 = 256;
/// How long the QEMU virtual machine may take to boot. This is tens of times as long as a boot on
/// an idle host.
const BOOT_LIMIT: Duration = Duration::from_secs(300);

/// A running QEMU virtual machine. The machine is killed when this value is dropped, when the
/// thread that booted it ends, or when this process ends.
pub struct Guest {
    qemu: Child,
    booted: Instant,
    started: bool,
    finished: bool,
    /// The output of the virtual machine's console. Output goes to files, because a full pipe would
    /// block the machine and make its timing depend on the host.
    console: File,
    port: File,
    unfinished_line: Vec<u8>,
}

impl Guest {
    /// Boots `image` and passes `arguments` to its program, which must call
    /// [`serve`](super::serve). The arguments go on the kernel's command line, so they must be a
    /// few plain words.
    ///
    /// # Errors
    ///
    /// Fails if QEMU cannot be started.
    pub fn boot(image: &Image, seed: u64, arguments: &[&str]) -> Result<Self, Error> {
        let mut qemu = Command::new(programs::qemu()?);
        let start = || {
            let (console, port) = (tempfile::tempfile()?, tempfile::tempfile()?);
            // The archive is in memory twice while it is unpacked, and the unpacked files may fill
            // only half of the memory.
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

    /// Returns the lines of text that the virtual machine has sent over its serial port since the
    /// last call, without blocking. Returns `None` once the machine has finished and all its lines
    /// have been returned.
    ///
    /// # Errors
    ///
    /// Fails if the machine stopped early or never started. The error quotes the last lines of its
    /// console.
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
        // The quotation ends at the line of the panic, because only a register dump follows it.
        let panic =
            console.find("Kernel panic").and_then(|at| Some(at + console[at..].find('\n')?));
        let said = programs::last_lines(&format!(
            "{}\n{what}",
            &console[..panic.unwrap_or(console.len())]
        ));
        Error::Program { name: "the guest", output: said }
    }
}

impl fmt::Debug for Guest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Guest")
            .field("qemu_pid", &self.qemu.id())
            .field("started", &self.started)
            .field("finished", &self.finished)
            .finish_non_exhaustive()
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        drop(self.qemu.kill().and_then(|()| self.qemu.wait()));
    }
}

/// Returns a path under `/proc` through which another process can open an unnamed temporary file.
#[cfg(unix)]
fn path_of(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), std::os::fd::AsRawFd::as_raw_fd(file))
}

#[cfg(not(unix))]
fn path_of(_: &File) -> String {
    unreachable!("no image can be built on this system")
}
