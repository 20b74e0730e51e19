//! Finds the outside programs that checks need, or fetches them into `target/tools`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::fetch::{Source, find_or_fetch, on_path};
use crate::run::{cargo, command, quiet_stdout_of, succeed, workspace};
use crate::{Outcome, Shortfall, apt, ports};

/// The conda-forge environment for OpenSSL, curl and nginx, which share one OpenSSL library.
const WEB: Source = Source::CondaForge("web", "openssl>=3.5 curl nginx");

pub(crate) fn x86_64_linux_host() -> Outcome {
    let is_suitable = cfg!(all(target_arch = "x86_64", target_os = "linux"));
    if is_suitable { Ok(()) } else { Err(Shortfall::Unavailable("the host is not x86-64 Linux")) }
}

pub(crate) fn component(name: &str) -> Outcome {
    let found = output_of(cargo(name).arg("--version"));
    found.map(drop).ok_or_else(|| Shortfall::NotRun(format!("cargo {name} is not installed")))
}

pub(crate) fn shellcheck() -> Outcome<PathBuf> {
    find_or_fetch("shellcheck", Source::Debian("shellcheck", "shellcheck"), |path| {
        runs(path, "--version")
    })
}

/// Finds or fetches the linter `name`, whose conda-forge package must have the same name.
pub(crate) fn linter(name: &'static str) -> Outcome<PathBuf> {
    find_or_fetch(name, Source::CondaForge(name, name), |path| runs(path, "--version"))
}

pub(crate) fn semver_checks() -> Outcome<PathBuf> {
    const NAME: &str = "cargo-semver-checks";
    find_or_fetch(NAME, Source::Crate(NAME, "0.51.0"), |path| runs(path, "--version"))
}

pub(crate) fn qemu() -> Outcome<PathBuf> {
    let source = Source::Debian("qemu-user-static", "qemu-x86_64-static");
    find_or_fetch("qemu-x86_64", source, |path| runs(path, "-version"))
}

pub(crate) fn arm64_qemu() -> Outcome<PathBuf> {
    let source = Source::Debian("qemu-user-static", "qemu-aarch64-static");
    find_or_fetch("qemu-aarch64", source, |path| runs(path, "-version"))
}

/// Finds or fetches a rustc that has the standard library for Arm64 Linux, and a cargo in the same
/// folder.
pub(crate) fn arm64_rustc() -> Outcome<PathBuf> {
    let packages = "rust=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0";
    find_or_fetch("rustc", Source::CondaForge("rust-arm64", packages), |path| {
        builds_for(path, "aarch64-unknown-linux-gnu")
    })
}

/// Finds or fetches a rustc that has the standard libraries for macOS and Windows, the standard
/// library's source, and a cargo in the same folder.
pub(crate) fn ports_rustc() -> Outcome<PathBuf> {
    let packages = "rust=1.94.0 rust-src=1.94.0 rust-std-aarch64-apple-darwin=1.94.0 \
                    rust-std-x86_64-apple-darwin=1.94.0 rust-std-x86_64-pc-windows-msvc=1.94.0";
    find_or_fetch("rustc", Source::CondaForge("rust-ports", packages), |path| {
        let has_source = |root: String| Path::new(root.trim()).join("lib/rustlib/src").is_dir();
        ports::PREBUILT.iter().all(|target| builds_for(path, target))
            && output_of(command(path).args(["--print", "sysroot"])).is_some_and(has_source)
    })
}

fn builds_for(rustc: &Path, target: &str) -> bool {
    output_of(command(rustc).args(["--print", "target-libdir", "--target", target]))
        .is_some_and(|found| Path::new(found.trim()).is_dir())
        && rustc.with_file_name("cargo").exists()
}

/// Finds or fetches llvm-mca 19. Version 14 will not do, because it models both Neoverse N1 and V1
/// as a Cortex-A57.
pub(crate) fn llvm_mca() -> Outcome<PathBuf> {
    find_or_fetch("llvm-mca", Source::CondaForge("llvm-19", "llvm-tools=19"), |path| {
        output_of(command(path).arg("--version")).is_some_and(|text| text.contains("version 19."))
    })
}

/// Finds the Arm64 cross linker on `PATH`. The linker is never fetched, because it consists of many
/// packages that work only when installed.
pub(crate) fn arm64_linker() -> Outcome<&'static str> {
    const LINKER: &str = "aarch64-linux-gnu-gcc";
    let why = "install gcc-aarch64-linux-gnu and libc6-dev-arm64-cross";
    let found = runs(Path::new(LINKER), "--version").then_some(LINKER);
    found.ok_or_else(|| Shortfall::NotRun(format!("{LINKER} is not on PATH; {why}")))
}

/// Finds valgrind on `PATH`. A fetched copy would not work, because valgrind needs the debugging
/// symbols of the system's C library.
pub(crate) fn valgrind() -> Outcome<&'static str> {
    if !cpu_runs_our_assembly() {
        return Err(Shortfall::Unavailable("valgrind needs a CPU with ADX, BMI2 and AVX2"));
    }
    let found = runs(Path::new("valgrind"), "--version").then_some("valgrind");
    found.ok_or_else(|| Shortfall::NotRun("valgrind is not on PATH; install valgrind".into()))
}

/// Finds tshark on `PATH`. tshark is never fetched, because it consists of many packages that work
/// only when installed.
pub(crate) fn tshark() -> Outcome<&'static str> {
    let found = runs(Path::new("tshark"), "--version").then_some("tshark");
    found.ok_or_else(|| Shortfall::NotRun("tshark is not on PATH".into()))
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
    find_or_fetch("openssl", WEB, |path| openssl_version(path) >= Some((3, 5)))
}

pub(crate) fn classical_openssl() -> Outcome<PathBuf> {
    let source = Source::CondaForge("openssl-3.0", "openssl=3.0");
    find_or_fetch("openssl", source, |path| openssl_version(path) == Some((3, 0)))
}

/// Finds or fetches a curl that supports HTTP/2 and the hybrid key exchange groups.
pub(crate) fn curl() -> Outcome<PathBuf> {
    find_or_fetch("curl", WEB, |path| {
        output_of(command(path).arg("--version")).is_some_and(|text| {
            text.contains(" HTTP2 ") && version_after("OpenSSL/", &text) >= Some((3, 5))
        })
    })
}

pub(crate) fn nginx() -> Outcome<PathBuf> {
    find_or_fetch("nginx", WEB, |path| {
        command(path).arg("-V").output().is_ok_and(|output| {
            version_after("with OpenSSL ", &String::from_utf8_lossy(&output.stderr)) >= Some((3, 5))
        })
    })
}

/// Finds or fetches Caddy 2.10 or newer, whose configuration can name X25519MLKEM768.
pub(crate) fn caddy() -> Outcome<PathBuf> {
    find_or_fetch("caddy", Source::CondaForge("caddy", "caddy>=2.10"), |path| {
        let text = output_of(command(path).arg("version")).unwrap_or_default();
        // A hash follows the version, and may have a "v" of its own.
        version_after("v", text.split(' ').next().unwrap_or_default()) >= Some((2, 10))
    })
}

/// Finds or fetches PostgreSQL 18 or newer, which has the `ssl_groups` setting. The same folder
/// must hold `initdb` and an OpenSSL that supports X25519MLKEM768.
pub(crate) fn postgres() -> Outcome<PathBuf> {
    let source = Source::CondaForge("postgresql", "postgresql>=18 openssl>=3.5");
    find_or_fetch("postgres", source, |path| {
        let text = output_of(command(path).arg("--version")).unwrap_or_default();
        version_after("(PostgreSQL) ", &text) >= Some((18, 0))
            && path.with_file_name("initdb").exists()
            && openssl_version(&path.with_file_name("openssl")) >= Some((3, 5))
    })
}

/// Returns a folder in which Debian 13's web, mail and database servers are unpacked with their
/// dependencies. Debian 13 builds these servers with OpenSSL 3.5.
pub(crate) fn debian_servers() -> Outcome<PathBuf> {
    const PACKAGES: &str = "apache2-bin dash dovecot-imapd dovecot-pop3d haproxy libnss-wrapper \
                            libuid-wrapper postfix postgresql-17";
    let mirror = ["bookworm", "trixie"].into_iter().find_map(apt::mirror_of).ok_or_else(|| {
        Shortfall::NotRun("the servers come from the mirror of a Debian 12 or 13 system".into())
    })?;
    apt::unpacked("debian-servers", &mirror, "trixie", |apt| {
        let mut download = apt.command("apt-get");
        download.args(["install", "--download-only", "--yes", "--no-install-recommends"]);
        succeed(download.args(PACKAGES.split(' ')))
    })
}

/// Finds or fetches bubblewrap, and checks that this host lets bubblewrap create namespaces.
pub(crate) fn bubblewrap() -> Outcome<PathBuf> {
    let source = Source::Debian("bubblewrap", "bwrap");
    let found = find_or_fetch("bwrap", source, |path| runs(path, "--version"))?;
    let trial = "--unshare-user --unshare-pid --unshare-ipc --dev-bind / / true".split(' ');
    let allowed = output_of(command(&found).args(trial)).map(|_| found);
    allowed.ok_or_else(|| Shortfall::NotRun("this host does not allow user namespaces".into()))
}

/// Finds Chromium on `PATH`. Chromium is never fetched, because it consists of many packages that
/// work only when installed.
pub(crate) fn chromium() -> Outcome<PathBuf> {
    let mut installed = ["chromium", "chromium-browser"].into_iter().flat_map(on_path);
    let found = installed.find(|path| runs(path, "--version"));
    found.ok_or_else(|| Shortfall::NotRun("chromium is not on PATH".into()))
}

/// Finds or fetches NSS's `certutil`. The shared libraries that `certutil` needs are installed with
/// Chromium.
pub(crate) fn certutil() -> Outcome<PathBuf> {
    find_or_fetch("certutil", Source::Debian("libnss3-tools", "certutil"), |path| {
        runs(path, "--build-flags")
    })
}

/// Finds or fetches Go 1.26 or newer, which has all three hybrid key exchange groups. The same
/// folder must hold gofmt.
pub(crate) fn go() -> Outcome<PathBuf> {
    let is_suitable = |path: &Path| {
        let text = output_of(go_with_private_home(path).arg("version")).unwrap_or_default();
        version_after("version go", &text) >= Some((1, 26)) && path.with_file_name("gofmt").exists()
    };
    match Path::new("/usr/local/go/bin/go") {
        usual if is_suitable(usual) => Ok(usual.into()),
        _ => find_or_fetch("go", Source::CondaForge("go", "go>=1.26"), is_suitable),
    }
}

/// Returns a command that runs Go with `target/go` as its home folder, because even `go version`
/// writes files under the home folder.
pub(crate) fn go_with_private_home(program: &Path) -> Command {
    let (mut go, home) = (command(program), workspace().join("target/go"));
    go.envs(["HOME", "XDG_CONFIG_HOME", "GOPATH"].map(|name| (name, &home)));
    go.env("GOCACHE", home.join("cache")).env("GOTOOLCHAIN", "local");
    go
}

fn runs(program: &Path, argument: &str) -> bool {
    output_of(command(program).arg(argument)).is_some()
}

fn openssl_version(program: &Path) -> Option<(u32, u32)> {
    version_after("OpenSSL ", &output_of(command(program).arg("version"))?)
}

/// Parses the major and minor version numbers that follow the last `label` in `text`. nginx prints
/// two OpenSSL versions, and the last is the version that nginx runs with.
fn version_after(label: &str, text: &str) -> Option<(u32, u32)> {
    let numbers = text.rsplit_once(label)?.1.split(|c: char| !c.is_ascii_digit());
    let mut numbers = numbers.map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

fn output_of(command: &mut Command) -> Option<String> {
    quiet_stdout_of(command).ok()
}

#[cfg(test)]
mod tests {
    use super::version_after;

    #[test]
    fn version_is_the_last_that_follows_its_label() {
        let nginx = "built with OpenSSL 3.0.2 15 Mar 2022 (running with OpenSSL 3.10.1 1 May 2030)";
        assert_eq!(version_after("with OpenSSL ", nginx), Some((3, 10)));
        assert_eq!(version_after("version go", "go version go1.26 linux/amd64"), Some((1, 26)));
        assert_eq!(version_after("OpenSSL/", "curl 8.5.0 GnuTLS/3.8.3"), None);
    }
}
