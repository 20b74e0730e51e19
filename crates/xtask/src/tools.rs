//! Finds the outside programs that checks need, or fetches them into `target/tools`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::run::{cargo, command, succeed, workspace};
use crate::{Outcome, Shortfall};

pub(crate) fn component(name: &str) -> Outcome {
    let found = output_of(cargo(name).arg("--version"));
    found.map(drop).ok_or_else(|| Shortfall::NotRun(format!("cargo {name} is not installed")))
}

pub(crate) fn shellcheck() -> Outcome<PathBuf> {
    find_or_fetch("shellcheck", Source::Debian("shellcheck", "shellcheck"), |path| {
        runs(path, "--version")
    })
}

pub(crate) fn qemu() -> Outcome<PathBuf> {
    let source = Source::Debian("qemu-user-static", "qemu-x86_64-static");
    find_or_fetch("qemu-x86_64", source, |path| runs(path, "-version"))
}

pub(crate) fn arm64_qemu() -> Outcome<PathBuf> {
    let source = Source::Debian("qemu-user-static", "qemu-aarch64-static");
    find_or_fetch("qemu-aarch64", source, |path| runs(path, "-version"))
}

/// One that has the standard library for Arm64, and cargo beside it.
pub(crate) fn arm64_rustc() -> Outcome<PathBuf> {
    let packages = "rust=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0";
    find_or_fetch("rustc", Source::CondaForge("rust-arm64", packages), |path| {
        let question = ["--print", "target-libdir", "--target", "aarch64-unknown-linux-gnu"];
        output_of(command(path).args(question))
            .is_some_and(|found| Path::new(found.trim()).is_dir())
            && path.with_file_name("cargo").exists()
    })
}

/// Version 14 takes both Neoverse cores for a Cortex-A57.
pub(crate) fn llvm_mca() -> Outcome<PathBuf> {
    find_or_fetch("llvm-mca", Source::CondaForge("llvm-19", "llvm-tools=19"), |path| {
        output_of(command(path).arg("--version")).is_some_and(|text| text.contains("version 19."))
    })
}

/// It is not fetched: it is many packages, which expect to be installed.
pub(crate) fn arm64_linker() -> Outcome<&'static str> {
    const LINKER: &str = "aarch64-linux-gnu-gcc";
    let why = "install gcc-aarch64-linux-gnu and libc6-dev-arm64-cross";
    let found = runs(Path::new(LINKER), "--version").then_some(LINKER);
    found.ok_or_else(|| Shortfall::NotRun(format!("{LINKER} is not on PATH; {why}")))
}

/// It cannot be fetched: it needs the debugging symbols of the system's C library.
pub(crate) fn valgrind() -> Outcome<&'static str> {
    if !cpu_runs_our_assembly() {
        return Err(Shortfall::NoHardware("valgrind needs a CPU with ADX, BMI2 and AVX2"));
    }
    let found = runs(Path::new("valgrind"), "--version").then_some("valgrind");
    found.ok_or_else(|| Shortfall::NotRun("the proofs passed, but valgrind is not on PATH".into()))
}

pub(crate) fn cpu_runs_our_assembly() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("adx")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

pub(crate) fn post_quantum_openssl() -> Outcome<PathBuf> {
    let source = Source::CondaForge("openssl-pq", "openssl>=3.5");
    find_or_fetch("openssl", source, |path| openssl_version(path) >= Some((3, 5)))
}

pub(crate) fn classical_openssl() -> Outcome<PathBuf> {
    let source = Source::CondaForge("openssl-3.0", "openssl=3.0");
    find_or_fetch("openssl", source, |path| openssl_version(path) == Some((3, 0)))
}

enum Source {
    /// A package, and its program.
    Debian(&'static str, &'static str),
    /// A folder for it, and package specifications with spaces between them.
    CondaForge(&'static str, &'static str),
}

fn find_or_fetch(program: &str, source: Source, suits: fn(&Path) -> bool) -> Outcome<PathBuf> {
    let tools = workspace().join("target/tools");
    let fetched = match source {
        Source::Debian(package, program) => tools.join(package).join("usr/bin").join(program),
        Source::CondaForge(folder, _) => tools.join(folder).join("bin").join(program),
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let installed = std::env::split_paths(&path).map(|folder| folder.join(program));
    if let Some(found) = installed.chain([fetched.clone()]).find(|path| suits(path)) {
        return Ok(found);
    }

    let (attempt, wanted, fetcher) = match source {
        Source::Debian(package, _) => {
            (from_debian(&tools.join(package), package), program, "apt-get")
        }
        Source::CondaForge(folder, spec) => {
            (from_conda_forge(&tools, folder, spec), spec, "micromamba")
        }
    };
    attempt.filter(|()| suits(&fetched)).map(|()| fetched).ok_or_else(|| {
        Shortfall::NotRun(format!(
            "{wanted} is not on PATH, and {fetcher} is missing or could not fetch it"
        ))
    })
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
    let mut create = command("micromamba");
    create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
    create.args(spec.split(' ')).arg("--prefix").arg(tools.join(folder));
    succeed(create.envs(["HOME", "XDG_CACHE_HOME", "MAMBA_ROOT_PREFIX"].map(|name| (name, &home))))
        .ok()
}

fn runs(program: &Path, argument: &str) -> bool {
    output_of(command(program).arg(argument)).is_some()
}

fn openssl_version(program: &Path) -> Option<(u32, u32)> {
    let text = output_of(command(program).arg("version"))?;
    let mut numbers = text.strip_prefix("OpenSSL ")?.split('.').map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

fn output_of(command: &mut Command) -> Option<String> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}
