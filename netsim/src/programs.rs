//! Finds and runs the external programs that are needed to set up netem and the QEMU virtual
//! machine: `tc`, QEMU itself and `ldd`, among others.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::{Error, Lack};

pub(crate) fn tc() -> Result<PathBuf, Error> {
    require("tc", Lack::Tc)
}

pub(crate) fn qemu() -> Result<PathBuf, Error> {
    require("qemu-system-x86_64", Lack::Qemu)
}

pub(crate) fn ldd() -> Result<PathBuf, Error> {
    require("ldd", Lack::Ldd)
}

/// Searches for a program on `PATH`, and then in `/usr/sbin` and `/sbin`, which an ordinary user's
/// `PATH` may leave out.
fn find(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH");
    [path, Some("/usr/sbin:/sbin".into())]
        .into_iter()
        .find_map(|path| which::which_in(name, path, "/").ok())
}

fn require(name: &str, lack: Lack) -> Result<PathBuf, Error> {
    find(name).ok_or_else(|| lack.error(format!("{name} is not installed")))
}

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) fn missing_netem() -> Error {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let modules = Path::new("/lib/modules").join(release.trim());
    let lack = if !matching(&modules, "kernel/net/sched/sch_netem.ko*").is_empty() {
        Lack::LoadedNetem
    } else if modules.exists() {
        Lack::NetemModule
    } else {
        Lack::HostModules
    };
    lack.error(format!("Linux {} has no netem loaded", release.trim()))
}

/// Returns the files under `folder` that match a glob pattern, sorted by name.
pub(crate) fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    glob::glob(&format!("{}/{pattern}", folder.trim_end_matches('/')))
        .into_iter()
        .flatten()
        .flatten()
        .collect()
}

/// Runs `command` and returns its standard output. If the command fails, the error quotes the end
/// of its standard error.
pub(crate) fn output_of(name: &'static str, command: &mut Command) -> Result<String, Error> {
    let failure = |output: &str| Error::Program { name, output: last_lines(output) };
    let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output();
    let output = output.map_err(|error| failure(&error.to_string()))?;
    if !output.status.success() {
        return Err(failure(&String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Joins the last six non-empty lines of `output` into one line, for an error message.
pub(crate) fn last_lines(output: &str) -> String {
    let lines: Vec<&str> = output.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(6)..].join("; ")
}
