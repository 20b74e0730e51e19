//! Runs the calling program in a QEMU virtual machine (the *guest*) that has netem and a virtual
//! clock.
//!
//! The guest's clock advances by one nanosecond for each instruction, and skips idle time. A slow
//! path therefore costs no waiting, and the host's load does not affect the results. The same
//! [`Image`] with the same seed and arguments always behaves identically. A guest needs x86-64
//! Linux, QEMU and iproute2, but not root.
//!
//! **All randomness in a guest is derived from its seed.** Never put a real secret in a guest.

mod guest;
mod image;
mod kernel;

use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fs, process};

use crate::error::failed_to;
use crate::platform::init;
use crate::{Error, Lack, programs};
pub use guest::Guest;
pub use image::Image;

/// The file in the virtual machine that holds the `payload` bytes that were passed to
/// `Image::build`.
const PAYLOAD: &str = "/payload";
const MODULES: &str = "/modules";
/// The serial port on which the virtual machine sends lines to the host. The first port, `ttyS0`,
/// is the console.
const PORT: &str = "/dev/ttyS1";
/// The first line that the virtual machine sends to the host over its serial port. `FINISHED` is
/// the last line.
const STARTED: &str = "guest started";
const FINISHED: &str = "guest finished";

/// The time on the virtual machine's clock at boot, both in QEMU's format and in seconds of Unix
/// time.
const BOOT_DATE: (&str, u64) = ("2027-01-01T00:00:00", 1_798_761_600);

/// Returns the time that every QEMU virtual machine's clock shows at boot.
pub fn boot_time() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(BOOT_DATE.1)
}

/// Returns an error for each thing that this host lacks for running the QEMU virtual machine.
/// `cache` is the folder for the machine's kernel. An empty list means that the machine can be
/// built and run.
pub fn missing_requirements(cache: &Path) -> Vec<Error> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        let what = "the guest runs this same program, which is not built for x86-64 Linux";
        return vec![Lack::GuestPlatform.error(what)];
    }
    let programs = [programs::qemu(), programs::tc(), programs::ldd()].map(Result::err);
    programs.into_iter().chain([kernel::Source::find(cache).err()]).flatten().collect()
}

/// Does the same as [`missing_requirements`], under the name that the first release gave it.
pub fn lacks(cache: &Path) -> Vec<Error> {
    missing_requirements(cache)
}

/// Acts as the init process of a QEMU virtual machine: sets the machine up, calls `work`, and shuts
/// the machine down. `work` receives the `payload` bytes that the host passed to `Image::build`,
/// and a serial port. Lines written to the port reach [`Guest::poll`] on the host once the port is
/// flushed.
///
/// # Errors
///
/// Fails if this process is not the machine's init process, or if the machine cannot be set up.
pub fn serve(work: impl FnOnce(&[u8], &mut dyn Write)) -> Result<(), Error> {
    let payload = fs::read(PAYLOAD).ok().filter(|_| process::id() == 1);
    let payload = payload.ok_or_else(|| Lack::Guest.error("this is not a guest"))?;
    let mut port = init::start(MODULES, PORT)?;
    let mark = |port: &mut dyn Write, line| {
        writeln!(port, "{line}").and_then(|()| port.flush()).map_err(failed_to("reach the host"))
    };
    mark(&mut port, STARTED)?;
    work(&payload, &mut port);
    mark(&mut port, FINISHED)?;
    init::shut_down()
}
