//! The list of checks that `cargo xtask test` runs.
//!
//! Checks pass `--workspace` to cargo wherever they can. Selecting fewer packages would change the
//! features of shared dependencies, and cargo would build those dependencies again.

use std::ffi::OsStr;
use std::process::Command;
use std::sync::OnceLock;

use crate::run::{
    cargo, command, path_starting_with, succeed, succeed_if_allowed, tests_pass, workspace,
};
use crate::schedule::Check;
use crate::schedule::Queue::{Arm64, Main, Proofs};
use crate::{
    Outcome, Shortfall, arm64, features, go, interop, lint, mathematics, ports, prove, tools,
};

/// The name prefix of the tests that need user namespaces. Those tests run as a separate check.
const WITHOUT_PRIVILEGE: &str = "without_privilege";

pub(crate) const ALL: &[Check] = &[
    (Main, "rustfmt", lint::rustfmt),
    (Main, "shellcheck", lint::shellcheck),
    (Main, "clippy", lint::clippy),
    (Main, "build of the unit and integration tests", || {
        succeed(&mut cargo("test --locked --workspace --no-run"))
    }),
    (Main, "kernel tests on the assembly backend", assembly_backend),
    (Main, "features: the provider with each ML-KEM library alone", features::provider),
    (Main, "features: the binary without pqcrypto-mlkem", features::binary),
    (Main, "handshake on a CPU without AVX2 or ADX", || handshake_on("Nehalem")),
    (Main, "handshake on a CPU with AVX2 but no BMI2", || handshake_on("Haswell,-bmi2")),
    (Main, "the backend that each emulated x86-64 CPU gets", choice_of_backend),
    (Main, "interop with OpenSSL 3.5 or newer", interop::post_quantum_openssl),
    (Main, "interop with OpenSSL 3.0", interop::classical_openssl),
    (Main, "interop with Go", interop::go),
    (Main, "interop with quic-go", interop::quic_go),
    (Main, "interop with curl", interop::curl),
    (Main, "interop with nginx", interop::nginx),
    (Main, "interop with Chromium", interop::chromium),
    (Main, "interop of probe with unusual OpenSSL servers", interop::probe),
    (Main, "interop of STARTTLS and recipes with Debian's servers", interop::debian_servers),
    (Main, "interop of recipes with conda-forge's servers", interop::conda_forge_servers),
    (Main, "rustdoc", lint::rustdoc),
    (Main, "unit and integration tests", || tests_pass(&mut cargo("test --locked --workspace"))),
    (Main, "the two slow tests of QUIC's limits", || {
        tests_pass(&mut cargo(
            "test --locked --workspace --test protocols --test slow_clients -- --ignored",
        ))
    }),
    (Main, "emulated paths and the lab", lab),
    (Main, "the demo and cost without privilege", without_privilege),
    (Main, "the lab's variants, with nginx and Go as servers", variants),
    (Main, "QUIC, workloads and traces in the lab", workloads),
    (Main, "a page that Chromium recorded, replayed in the lab", page_load),
    (Main, "seeded netem in a guest", crate::seeded_netem::check),
    // The next three checks need the release binary. They come last so that the proofs queue can
    // build the binary while the checks above wait on emulated network delays.
    (Main, "cost, against OpenSSL's chains and tshark", cost),
    (Main, "netem and the lab in a guest", guest),
    (Main, "server under load", load),
    (Proofs, "proofs, and valgrind's second opinion", proofs),
    (Proofs, "the mathematics is what HOL Light last accepted", mathematics::check_record),
    (Proofs, "the assembly for macOS and Windows is the proved one", ports::check),
    (Proofs, "gofmt and go vet", go::lint),
    (Proofs, "actionlint", lint::workflow),
    (Proofs, "the Compose file", lint::compose_file),
    (Proofs, "cargo deny: licences, duplicates and sources", lint::dependencies),
    (Proofs, "cargo deny: advisories", lint::advisories),
    (Arm64, "clippy on the Arm64 backends", arm64::clippy),
    (Arm64, "kernel tests on the Arm64 backends, emulated", arm64::kernel_tests),
    (Arm64, "handshake on each Arm64 backend, emulated", arm64::handshakes),
    // This has nothing to do with Arm64, but this queue is the first to end.
    (Arm64, "the stable APIs have all that the first release had", crate::semver::check),
];

/// The names of the checks that `--quick` runs. These checks need no release build, no second
/// toolchain and no emulated network path.
pub(crate) const QUICK: &[&str] = &[
    "rustfmt",
    "shellcheck",
    "clippy",
    "build of the unit and integration tests",
    "kernel tests on the assembly backend",
    "handshake on a CPU without AVX2 or ADX",
    "handshake on a CPU with AVX2 but no BMI2",
    "the backend that each emulated x86-64 CPU gets",
    "interop with OpenSSL 3.5 or newer",
    "interop with OpenSSL 3.0",
    "rustdoc",
    "unit and integration tests",
];

fn proofs() -> Outcome {
    // The proofs queue finishes last, so it tries about half as many mutants as `cargo xtask
    // prove`.
    prove::run(&["--mutants", "12"].map(String::from))?;
    tools::valgrind().map(drop)
}

/// Checks that the kernel tests cover the assembly backends. The ordinary tests run on whichever
/// backends the CPU supports, so they would also pass with only the portable backend.
fn assembly_backend() -> Outcome {
    if !tools::cpu_runs_our_assembly() {
        return Err(Shortfall::Unavailable("this CPU lacks ADX, BMI2 or AVX2"));
    }
    tests_pass(&mut cargo("test --locked --workspace --test backends -- --ignored every_assembly"))
}

fn handshake_on(cpu: &str) -> Outcome {
    tests_pass(&mut emulated(cpu, "runs_on_our_kernels")?)
}

/// Checks that the kernels choose the expected backend on each CPU that QEMU emulates.
///
/// QEMU does not emulate AVX-512, so its Ice Lake lacks that extension. QEMU's Ice Lake also has a
/// different model number from the real chip, so the check sets the real number.
fn choice_of_backend() -> Outcome {
    let expected = [
        ("Nehalem", "x86-64"),
        ("Skylake-Server", "x86-64-adx"),
        ("Icelake-Server,model=106", "x86-64-adx-avx2"),
        ("EPYC-Rome", "x86-64-adx"),
        ("EPYC-Milan", "x86-64-avx2"),
    ];
    expected.into_iter().try_for_each(|(cpu, backend)| {
        let mut test = emulated(&format!("{cpu},check=off"), "backends")?;
        test.args(["--", "--ignored", "emulated_cpu"]);
        tests_pass(test.env("KEYSHARE_EXPECTED_BACKEND", backend))
    })
}

/// Returns a command that runs the integration tests in `file` under QEMU, on the CPU model `cpu`.
fn emulated(cpu: &str, file: &str) -> Outcome<Command> {
    tools::x86_64_linux_host()?;
    let runner = format!("target.'cfg(all())'.runner = [{:?}, '-cpu', '{cpu}']", tools::qemu()?);
    let mut test = cargo(&format!("test --locked --workspace --test {file} --config"));
    test.arg(runner);
    Ok(test)
}

fn load() -> Outcome {
    if !cfg!(target_os = "linux") {
        return Err(Shortfall::NotRun("it reads the server's memory from Linux's /proc".into()));
    }
    let mut test = ignored_tests("--test load --test fleet_load");
    tests_pass(test.env("KEYSHARE_BINARY", prove::release_binary()?))
}

fn cost() -> Outcome {
    namespaces()?;
    let mut test = ignored_tests("--test cost --test cost_audience --test manual");
    test.args(["--skip", WITHOUT_PRIVILEGE]);
    // Each run of `cost` makes hundreds of handshakes, which take a debug build several times as
    // long.
    test.env("KEYSHARE_BINARY", prove::release_binary()?);
    test.env("KEYSHARE_OPENSSL", tools::classical_openssl()?);
    tests_pass(test.env("KEYSHARE_TSHARK", tools::tshark()?))
}

fn variants() -> Outcome {
    namespaces()?;
    go::peer()?;
    // The test's scenario looks for nginx on PATH.
    let nginx = tools::nginx()?;
    let path = path_starting_with(nginx.parent().expect("a program is in a folder"))?;
    tests_pass(ignored_tests("--test variants").env("PATH", path))
}

fn workloads() -> Outcome {
    namespaces()?;
    tests_pass(ignored_tests("--test workloads").env("KEYSHARE_TSHARK", tools::tshark()?))
}

fn page_load() -> Outcome {
    namespaces()?;
    let mut test = cargo("test --locked --workspace --test page_load");
    succeed(test.env("KEYSHARE_CHROMIUM", tools::chromium()?))
}

/// Succeeds if this host can emulate a network path in namespaces. The first call finds out by
/// running the tests of keyshare-netsim, and later calls return the cached outcome.
fn namespaces() -> Outcome {
    static TRIED: OnceLock<Outcome> = OnceLock::new();
    TRIED.get_or_init(|| netsim_tests(&[], "this host does not allow namespaces")).clone()
}

fn lab() -> Outcome {
    namespaces()?;
    tests_pass(ignored_tests("--test lab").args(["--skip", WITHOUT_PRIVILEGE]))
}

/// Runs the tests that need user namespaces. They are a separate check because root in a chroot or
/// a container may be allowed network namespaces but not user namespaces.
fn without_privilege() -> Outcome {
    namespaces()?;
    succeed(command("unshare").args(["--user", "true"]))
        .map_err(|_| Shortfall::NotRun("this host does not allow user namespaces".into()))?;
    let mut test = ignored_tests("--test lab --test cost");
    tests_pass(test.arg(WITHOUT_PRIVILEGE).env("KEYSHARE_OPENSSL", tools::classical_openssl()?))
}

/// Returns a command that runs the `#[ignore]` tests of `files`, one test at a time. `files` holds
/// cargo options such as `--test lab`.
fn ignored_tests(files: &str) -> Command {
    cargo(&format!("test --locked --workspace {files} -- --ignored --test-threads 1"))
}

fn guest() -> Outcome {
    if !cfg!(target_arch = "x86_64") {
        return Err(Shortfall::Unavailable("the guest runs only on x86-64"));
    }
    let cache = workspace().join("target/tools/cache");
    let own_cache = cache.join("keyshare");
    netsim_tests(
        &["vm".as_ref(), own_cache.as_ref()],
        "there is no guest; `keyshare lab doctor` says why",
    )?;
    tests_pass(
        ignored_tests("--test vm")
            .env("XDG_CACHE_HOME", cache)
            .env("KEYSHARE_TSHARK", tools::tshark()?)
            // A debug build is several times as slow to emulate.
            .env("KEYSHARE_BINARY", prove::release_binary()?),
    )
}

/// Runs keyshare-netsim's tests of emulated networks. If the tests report that this host cannot run
/// the emulation, the outcome is `NotRun` with the message `why_not`.
fn netsim_tests(arguments: &[&OsStr], why_not: &str) -> Outcome {
    if !cfg!(target_os = "linux") {
        return Err(Shortfall::NotRun("network namespaces exist only on Linux".into()));
    }
    let mut test = cargo("test --locked --workspace --test path --");
    succeed_if_allowed(test.args(arguments), why_not, "the tests of keyshare-netsim failed")
}

#[cfg(test)]
mod tests {
    use super::{ALL, QUICK};

    #[test]
    fn every_quick_check_is_one_of_the_gate() {
        for name in QUICK {
            assert!(ALL.iter().any(|check| check.1 == *name), "{name}");
        }
    }
}
