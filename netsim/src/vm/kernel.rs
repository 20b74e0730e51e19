//! Finds a stock distribution kernel for the QEMU virtual machine, or downloads Debian's into a
//! cache folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::programs::{matching, output_of};
use crate::{Error, Lack, Subsystem};

/// The environment variable that names the folder with the kernel for the QEMU virtual machine. The
/// folder is laid out like a root file system, with `boot` and `lib/modules`.
const VARIABLE: &str = "KEYSHARE_KERNEL";
const DEBIAN_PACKAGE: &str = "linux-image-cloud-amd64";
const CACHE_FOLDER: &str = "kernel";

pub(super) struct Kernel {
    pub(super) image: PathBuf,
    modules: PathBuf,
}

impl Kernel {
    /// Finds a readable kernel under `root` that has the netem module. If there are several, the
    /// last in order of name is chosen.
    fn under(root: &Path) -> Option<Self> {
        matching(root, "boot/vmlinuz-*").into_iter().rev().find_map(|image| {
            let release = image.file_name()?.to_str()?.strip_prefix("vmlinuz-")?;
            let folders =
                ["lib", "usr/lib"].map(|lib| root.join(lib).join("modules").join(release));
            let kernel = Self { modules: folders.into_iter().find(|path| path.exists())?, image };
            (File::open(&kernel.image).is_ok() && kernel.module("net/sched/sch_netem").is_some())
                .then_some(kernel)
        })
    }

    /// Returns the file of the named kernel module, or `None` if the module is built in or absent.
    pub(super) fn module(&self, name: &str) -> Option<PathBuf> {
        matching(&self.modules, &format!("kernel/{}.ko*", glob::Pattern::escape(name))).pop()
    }
}

pub(super) enum Source {
    Ready(Kernel),
    /// The kernel must first be downloaded from the Debian package with this name.
    Debian(String),
}

impl Source {
    pub(super) fn find(cache: &Path) -> Result<Self, Error> {
        if let Some(root) = std::env::var_os(VARIABLE).filter(|root| !root.is_empty()) {
            return Kernel::under(root.as_ref()).map(Self::Ready).ok_or_else(|| {
                Lack::NamedKernel.error(format!("{VARIABLE} is {root:?}, which has no readable boot/vmlinuz-* with sch_netem in lib/modules"))
            });
        }
        let cached = Kernel::under(&cache.join(CACHE_FOLDER)).map(Self::Ready);
        cached.or_else(|| debian_package().map(Self::Debian)).ok_or_else(no_kernel)
    }

    pub(super) fn fetch(self, cache: &Path) -> Result<Kernel, Error> {
        let package = match self {
            Self::Ready(kernel) => return Ok(kernel),
            Self::Debian(package) => package,
        };
        let scratch = fs::create_dir_all(cache).and_then(|()| tempfile::tempdir_in(cache));
        let scratch = scratch.map_err(Subsystem::Cache.failed_to("write to the cache"))?;
        output_of(
            "apt-get",
            Command::new("apt-get").args(["download", &package]).current_dir(&scratch),
        )
        .map_err(|error| {
            Lack::KernelDownload
                .error(format!("cannot fetch the guest's kernel, {package}: {error}"))
        })?;
        let (unpacked, home) = (scratch.path().join(CACHE_FOLDER), cache.join(CACHE_FOLDER));
        let archives = matching(scratch.path(), "*.deb");
        output_of(
            "dpkg-deb",
            Command::new("dpkg-deb").arg("--extract").args(archives).arg(&unpacked),
        )?;

        // The rename fails if another process has cached a kernel first. That kernel is then used.
        drop(fs::rename(unpacked, &home));
        Kernel::under(&home).ok_or_else(|| {
            Lack::CachedKernel.error(format!("{} holds no usable kernel", home.display()))
        })
    }
}

/// Returns the name of the Debian package that holds the current cloud kernel, or `None` if
/// `apt-cache` does not know it.
fn debian_package() -> Option<String> {
    let depends =
        output_of("apt-cache", Command::new("apt-cache").args(["depends", DEBIAN_PACKAGE]));
    let depends = depends.ok()?;
    let mut packages = depends.lines().filter_map(|line| line.trim().strip_prefix("Depends: "));
    packages.find(|package| package.starts_with("linux-image-")).map(Into::into)
}

fn no_kernel() -> Error {
    let lack = Kernel::under(Path::new("/")).map_or(Lack::AnyKernel, |_| Lack::KernelChoice);
    lack.error("there is no kernel for the guest")
}
