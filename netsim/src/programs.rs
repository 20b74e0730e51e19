//! The outside programs that some engines need, and how to get them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::Error;

/// Each package manager, with its way to install.
const INSTALLERS: [(&str, &str); 3] =
    [("apt-get", "install"), ("dnf", "install"), ("pacman", "-S")];

pub(crate) fn tc() -> Result<PathBuf, Error> {
    require("tc", ["iproute2", "iproute-tc", "iproute2"])
}

pub(crate) fn qemu() -> Result<PathBuf, Error> {
    require("qemu-system-x86_64", ["qemu-system-x86", "qemu-system-x86-core", "qemu-system-x86"])
}

pub(crate) fn ldd() -> Result<PathBuf, Error> {
    require("ldd", ["libc-bin", "glibc-common", "glibc"])
}

/// Looks in the administrator's folders too, which an ordinary user's `PATH` may leave out.
pub(crate) fn find(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH");
    [path, Some("/usr/sbin:/sbin".into())]
        .into_iter()
        .find_map(|path| which::which_in(name, path, "/").ok())
}

/// `packages` follows the order of `INSTALLERS`.
fn require(name: &str, packages: [&str; 3]) -> Result<PathBuf, Error> {
    find(name).ok_or_else(|| {
        let here = INSTALLERS.iter().position(|(manager, _)| find(manager).is_some()).unwrap_or(0);
        let (manager, verb) = INSTALLERS[here];
        Error::Missing {
            what: format!("{name} is not installed"),
            remedy: format!("run `sudo {manager} {verb} {}`", packages[here]),
        }
    })
}

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) fn missing_netem() -> Error {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let modules = Path::new("/lib/modules").join(release.trim());
    let remedy = if !matching(&modules, "kernel/net/sched/sch_netem.ko*").is_empty() {
        "run `sudo modprobe sch_netem`"
    } else if modules.exists() && find("dnf").is_some() {
        "run `sudo dnf install kernel-modules-extra-$(uname -r) && sudo modprobe sch_netem`"
    } else {
        "use the vm engine, which brings its own; in a container, run `sudo modprobe sch_netem` on the host"
    };
    Error::Missing {
        what: format!("Linux {} has no netem loaded", release.trim()),
        remedy: remedy.into(),
    }
}

/// The files under `folder` that fit a shell pattern, in the order of their names.
pub(crate) fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    glob::glob(&format!("{}/{pattern}", folder.trim_end_matches('/')))
        .into_iter()
        .flatten()
        .flatten()
        .collect()
}

/// What a program printed, if it succeeded.
pub(crate) fn output_of(name: &'static str, command: &mut Command) -> Result<String, Error> {
    let failure = |output: &str| Error::Program { name, output: last_words(output) };
    let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output();
    let output = output.map_err(|error| failure(&error.to_string()))?;
    if !output.status.success() {
        return Err(failure(&String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The last few lines of `output`, as one.
pub(crate) fn last_words(output: &str) -> String {
    let lines: Vec<&str> = output.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(6)..].join("; ")
}
