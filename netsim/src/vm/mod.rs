//! Runs this same program in a QEMU guest that has netem and a virtual clock.
//!
//! The clock counts one nanosecond for each instruction and skips idle time. So a slow path costs
//! no waiting, the host's load does not show, and one [`Image`] with one seed and the same
//! arguments always does exactly the same. It needs x86-64 Linux, QEMU and iproute2, and no root.
//!
//! **A guest's randomness follows from its seed.** Keep no real secret in one.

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

/// Where things are in a guest.
const PAYLOAD: &str = "/payload";
const MODULES: &str = "/modules";
/// The first serial port is the console.
const PORT: &str = "/dev/ttyS1";
/// The first and last lines on the port.
const STARTED: &str = "guest started";
const FINISHED: &str = "guest finished";

/// A guest's clock at boot, as QEMU takes it and as seconds of Unix time.
const BOOT_DATE: (&str, u64) = ("2027-01-01T00:00:00", 1_798_761_600);

/// The time on every guest's clock when it boots.
pub fn boot_time() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(BOOT_DATE.1)
}

/// All that this host lacks to build and run a guest with its files in `cache`.
pub fn lacks(cache: &Path) -> Vec<Error> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        let what = "the guest runs this same program, which is not built for x86-64 Linux";
        return vec![Lack::GuestPlatform.error(what)];
    }
    let programs = [programs::qemu(), programs::tc(), programs::ldd()].map(Result::err);
    programs.into_iter().chain([kernel::Source::find(cache).err()]).flatten().collect()
}

/// The whole life of the program inside a guest. `work` gets the image's payload, and a port whose
/// lines reach [`Guest::poll`] when it is flushed.
///
/// # Errors
///
/// If this is not the first process of a guest, or the guest cannot be set up.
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
