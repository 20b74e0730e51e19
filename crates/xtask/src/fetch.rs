//! Finds a program on `PATH`, or fetches the program into `target/tools`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::run::{cargo, command, failed, succeed, workspace};
use crate::{Outcome, Shortfall};

pub(crate) enum Source {
    /// A Debian package, given as the package's name and the name of the program in its `usr/bin`.
    Debian(&'static str, &'static str),
    /// A conda-forge environment, given as a folder name under `target/tools` and a space-separated
    /// list of package specifications.
    CondaForge(&'static str, &'static str),
    /// A program that is built from crates.io, given as the crate's name and version.
    Crate(&'static str, &'static str),
}

pub(crate) fn find_or_fetch(
    program: &str,
    source: Source,
    is_suitable: fn(&Path) -> bool,
) -> Outcome<PathBuf> {
    if let Some(found) = on_path(program).find(|path| is_suitable(path)) {
        return Ok(found);
    }
    let tools = workspace().join("target/tools");
    let (folder, inside) = match source {
        Source::Debian(package, program) => (package, Path::new("usr/bin").join(program)),
        Source::CondaForge(folder, _) | Source::Crate(folder, _) => {
            (folder, Path::new("bin").join(program))
        }
    };
    // The lock comes first, since a program in a half-unpacked folder may look suitable.
    let _lock = lock(&tools, folder)?;
    let fetched = tools.join(folder).join(inside);
    if is_suitable(&fetched) {
        return Ok(fetched);
    }

    let (attempt, wanted, fetcher) = match source {
        Source::Debian(package, _) => {
            (from_debian(&tools.join(package), package), package, "apt-get")
        }
        Source::CondaForge(folder, spec) => {
            (from_conda_forge(&tools, folder, spec), spec, "micromamba")
        }
        Source::Crate(name, version) => (from_crates_io(&tools, name, version), name, "cargo"),
    };
    attempt.filter(|()| is_suitable(&fetched)).map(|()| fetched).ok_or_else(|| {
        Shortfall::NotRun(format!(
            "no suitable {program} is on PATH, and {fetcher} is missing or could not fetch {wanted}"
        ))
    })
}

/// Returns the path that `program` would have in each folder of `PATH`, whether or not the file
/// exists.
pub(crate) fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).map(|folder| folder.join(program)).collect::<Vec<_>>().into_iter()
}

fn from_debian(folder: &Path, package: &str) -> Option<()> {
    fs::create_dir_all(folder).ok()?;
    succeed(command("apt-get").args(["download", package]).current_dir(folder)).ok()?;
    let mut files = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    let archive =
        files.find(|path| path.extension().is_some_and(|extension| extension == "deb"))?;
    succeed(command("dpkg").arg("--extract").args([&archive, folder])).ok()
}

fn from_conda_forge(tools: &Path, folder: &str, spec: &str) -> Option<()> {
    // micromamba keeps a cache and a list of environments under the home folder.
    let home = tools.join("micromamba");
    fs::create_dir_all(&home).ok()?;
    let _lock = lock(tools, "micromamba").ok()?;
    let mut create = command("micromamba");
    create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
    create.args(spec.split(' ')).arg("--prefix").arg(tools.join(folder));
    succeed(create.envs(["HOME", "XDG_CACHE_HOME", "MAMBA_ROOT_PREFIX"].map(|name| (name, &home))))
        .ok()
}

fn from_crates_io(tools: &Path, name: &str, version: &str) -> Option<()> {
    // Optimising the program would take far longer than its few runs do. Its manifest may ask for
    // optimised dependencies even in a debug build, so that setting is overridden.
    let mut install = cargo(&format!("install --locked --debug --force {name}@{version}"));
    install.args(["--config", "profile.dev.package.'*'.opt-level=0"]);
    succeed(install.arg("--root").arg(tools.join(name))).ok()
}

/// Takes the file lock `name`, which excludes other threads and other xtask processes until the
/// returned file is dropped.
fn lock(tools: &Path, name: &str) -> Outcome<File> {
    fs::create_dir_all(tools).map_err(failed)?;
    let file = File::create(tools.join(format!("{name}.lock"))).map_err(failed)?;
    file.lock().map_err(failed)?;
    Ok(file)
}
