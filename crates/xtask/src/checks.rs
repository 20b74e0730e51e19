//! Every check. Tests are picked from the whole workspace where they can be, since a smaller
//! selection changes the features of shared dependencies and builds them again.

use std::ffi::OsStr;
use std::sync::OnceLock;

use crate::run::{cargo, failed, status, succeed, tests_pass, workspace};
use crate::schedule::Check;
use crate::schedule::Lane::{Alone, Debug, Emulated, Release};
use crate::{Outcome, Shortfall, arm64, go, interop, lint, prove, tools};

pub(crate) const ALL: &[Check] = &[
    (Debug, "rustfmt", lint::rustfmt),
    (Debug, "shellcheck", lint::shellcheck),
    (Debug, "clippy", lint::clippy),
    (Debug, "build of the unit and integration tests", || {
        succeed(&mut cargo("test --locked --workspace --no-run"))
    }),
    (Debug, "kernel tests on the assembly backend", assembly_backend),
    (Debug, "provider without pqcrypto-mlkem", || {
        tests_pass(&mut cargo(
            "test --locked --package keyshare-provider --no-default-features --tests",
        ))
    }),
    (Debug, "handshake on a CPU without AVX2 or ADX", || emulated("Nehalem")),
    (Debug, "handshake on a CPU with AVX2 but no BMI2", || emulated("Haswell,-bmi2")),
    (Debug, "interop with OpenSSL 3.5 or newer", interop::post_quantum_openssl),
    (Debug, "interop with OpenSSL 3.0", interop::classical_openssl),
    (Debug, "interop with Go", interop::go),
    (Debug, "interop with curl", interop::curl),
    (Debug, "interop with nginx", interop::nginx),
    (Debug, "interop with Chromium", interop::chromium),
    (Debug, "rustdoc", lint::rustdoc),
    (Release, "proofs, and valgrind's second opinion", proofs),
    (Release, "gofmt and go vet", go::lint),
    (Release, "actionlint", lint::workflow),
    (Release, "the Compose file", lint::compose_file),
    (Release, "cargo deny: licences, duplicates and sources", lint::dependencies),
    (Release, "cargo deny: advisories", lint::advisories),
    (Emulated, "clippy on the Arm64 backends", arm64::clippy),
    (Emulated, "kernel tests on the Arm64 backends, emulated", arm64::kernel_tests),
    (Emulated, "handshake on each Arm64 backend, emulated", arm64::handshakes),
    // The guest's clock is its own, whatever the load.
    (Emulated, "netem and the lab in a guest", guest),
    // Some of these time the server's limits.
    (Alone, "unit and integration tests", || tests_pass(&mut cargo("test --locked --workspace"))),
    (Alone, "emulated paths and the lab", lab),
    (Alone, "cost, against OpenSSL's chains and tshark", cost),
    (Alone, "the lab's variants, with nginx and Go as servers", variants),
    (Alone, "server under load", load),
];

fn proofs() -> Outcome {
    prove::run(&[])?;
    tools::valgrind().map(drop)
}

/// The kernel tests run on whatever backends the CPU has. This shows that the assembly was one.
fn assembly_backend() -> Outcome {
    if !tools::cpu_runs_our_assembly() {
        return Err(Shortfall::Unavailable("this CPU lacks ADX, BMI2 or AVX2"));
    }
    tests_pass(&mut cargo("test --locked --workspace --test backends -- --ignored"))
}

fn emulated(cpu: &str) -> Outcome {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        return Err(Shortfall::Unavailable("the host is not x86-64 Linux"));
    }
    let runner = format!("target.'cfg(all())'.runner = [{:?}, '-cpu', '{cpu}']", tools::qemu()?);
    tests_pass(cargo("test --locked --workspace --test runs_on_our_kernels --config").arg(runner))
}

fn load() -> Outcome {
    if !cfg!(target_os = "linux") {
        return Err(Shortfall::NotRun("it reads the server's memory from Linux's /proc".into()));
    }
    let mut test = cargo("test --locked --workspace --test load -- --ignored --test-threads 1");
    tests_pass(test.env("KEYSHARE_BINARY", prove::release_binary()?))
}

fn cost() -> Outcome {
    namespaces()?;
    let mut test = cargo("test --locked --workspace --test cost -- --ignored --test-threads 1");
    test.env("KEYSHARE_OPENSSL", tools::classical_openssl()?);
    tests_pass(test.env("KEYSHARE_TSHARK", tools::tshark()?))
}

fn variants() -> Outcome {
    namespaces()?;
    go::peer()?;
    // The scenario looks for it on PATH.
    let (nginx, path) = (tools::nginx()?, std::env::var_os("PATH").unwrap_or_default());
    let folders = nginx.parent().map(Into::into).into_iter().chain(std::env::split_paths(&path));
    let mut test = cargo("test --locked --workspace --test variants -- --ignored --test-threads 1");
    tests_pass(test.env("PATH", std::env::join_paths(folders).map_err(failed)?))
}

/// Runs the tests of the paths once, for all the checks that need a path.
fn namespaces() -> Outcome {
    static TRIED: OnceLock<Outcome> = OnceLock::new();
    TRIED.get_or_init(|| paths(&[], "this host does not allow namespaces")).clone()
}

fn lab() -> Outcome {
    namespaces()?;
    tests_pass(&mut cargo("test --locked --workspace --test lab -- --ignored --test-threads 1"))
}

fn guest() -> Outcome {
    if !cfg!(target_arch = "x86_64") {
        return Err(Shortfall::Unavailable("the guest runs only on x86-64"));
    }
    let cache = workspace().join("target/tools/cache");
    let own_cache = cache.join("keyshare");
    paths(
        &["vm".as_ref(), own_cache.as_ref()],
        "there is no guest; `keyshare lab doctor` says why",
    )?;
    tests_pass(
        cargo("test --locked --workspace --test vm -- --ignored --test-threads 1")
            .env("XDG_CACHE_HOME", cache),
    )
}

/// The tests of keyshare-netsim, which also tell whether the host can run an engine.
fn paths(arguments: &[&OsStr], why_not: &str) -> Outcome {
    const NOT_ALLOWED: i32 = 77;
    if !cfg!(target_os = "linux") {
        return Err(Shortfall::NotRun("network namespaces exist only on Linux".into()));
    }
    match status(cargo("test --locked --workspace --test path --").args(arguments))?.code() {
        Some(0) => Ok(()),
        Some(NOT_ALLOWED) => Err(Shortfall::NotRun(why_not.into())),
        _ => Err(Shortfall::Failed("the tests of keyshare-netsim failed".into())),
    }
}
