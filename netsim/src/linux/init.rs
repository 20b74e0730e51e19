//! The work of the init process in the QEMU virtual machine: mounting file systems, loading kernel
//! modules and shutting down.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use rustix::mount::{MountFlags, mount};
use rustix::system::{RebootCommand, finit_module, reboot};

use crate::{Error, Subsystem};

/// The `finit_module` flag `MODULE_INIT_COMPRESSED_FILE`, which makes the kernel decompress a
/// module.
const COMPRESSED: i32 = 4;

/// Mounts `/proc` and `/dev`, loads every kernel module in the folder `modules`, and opens the
/// serial port `port` for writing.
pub(crate) fn start(modules: &str, port: &str) -> Result<impl Write, Error> {
    for (kind, target) in [("proc", "/proc"), ("devtmpfs", "/dev")] {
        fs::create_dir_all(target)
            .and_then(|()| Ok(mount(kind, target, kind, MountFlags::empty(), None)?))
            .map_err(Subsystem::Guest.failed_to("mount the guest's file systems"))?;
    }
    load_modules(modules).map_err(Subsystem::Guest.failed_to("load the guest's kernel modules"))?;
    File::options()
        .write(true)
        .open(port)
        .map(Port)
        .map_err(Subsystem::Guest.failed_to("open the guest's port"))
}

fn load_modules(folder: &str) -> io::Result<()> {
    let modules = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    for module in modules.collect::<io::Result<Vec<PathBuf>>>()? {
        let plain = module.extension().is_some_and(|extension| extension == "ko");
        finit_module(File::open(module)?, c"", if plain { 0 } else { COMPRESSED })?;
    }
    Ok(())
}

/// Stops the virtual machine by rebooting it, which makes QEMU exit because QEMU runs with
/// `-no-reboot`.
pub(crate) fn shut_down() -> Result<(), Error> {
    reboot(RebootCommand::Restart).map_err(Subsystem::Guest.failed_to("stop the guest"))
}

struct Port(File);

impl Write for Port {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    /// Waits until the serial port has sent its last byte, so that the sending does not overlap
    /// with the next measurement.
    fn flush(&mut self) -> io::Result<()> {
        Ok(rustix::termios::tcdrain(&self.0)?)
    }
}
