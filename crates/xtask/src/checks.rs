//! Every check. Tests are picked from the whole workspace where they can be, since a smaller
//! selection changes the features of shared dependencies and builds them again.

use std::ffi::OsStr;

use crate::run::{cargo, command, succeed, tests_pass, workspace};
use crate::{Outcome, Shortfall, arm64, prove, tools};

type Check = (&'static str, fn() -> Outcome);

const SCRIPTS: [&str; 3] = [".ci/run", "experiments/run", "experiments/slurm.sbatch"];

pub(crate) const ALL: &[Check] = &[
    ("rustfmt", rustfmt),
    ("clippy", clippy),
    ("clippy on the Arm64 backends", arm64::clippy),
    ("shellcheck", || succeed(command(tools::shellcheck()?).args(SCRIPTS))),
    ("proofs, and valgrind's second opinion", proofs),
    ("unit and integration tests", || tests_pass(&mut cargo("test --locked --workspace"))),
    ("kernel tests on the assembly backend", assembly_backend),
    ("kernel tests on the Arm64 backends, emulated", arm64::kernel_tests),
    ("provider without pqcrypto-mlkem", || {
        tests_pass(&mut cargo(
            "test --locked --package keyshare-provider --no-default-features --tests",
        ))
    }),
    ("handshake on a CPU without AVX2 or ADX", || emulated("Nehalem")),
    ("handshake on a CPU with AVX2 but no BMI2", || emulated("Haswell,-bmi2")),
    ("handshake on each Arm64 backend, emulated", arm64::handshakes),
    ("interop with OpenSSL 3.5 or newer", || {
        interop("post_quantum::", tools::post_quantum_openssl)
    }),
    ("interop with OpenSSL 3.0", || interop("classical::", tools::classical_openssl)),
    ("emulated paths and the lab", lab),
    ("netem and the lab in a guest", guest),
];

fn rustfmt() -> Outcome {
    tools::component("fmt")?;
    succeed(&mut cargo("fmt --all --check"))
}

fn clippy() -> Outcome {
    tools::component("clippy")?;
    succeed(&mut cargo("clippy --locked --workspace --all-targets -- --deny warnings"))?;
    succeed(&mut cargo("clippy --locked --workspace --test path -- --deny warnings"))
}

fn proofs() -> Outcome {
    prove::run(&[])?;
    tools::valgrind().map(drop)
}

/// The kernel tests run on whatever backends the CPU has. This shows that the assembly was one.
fn assembly_backend() -> Outcome {
    if !tools::cpu_runs_our_assembly() {
        return Err(Shortfall::NoHardware("this CPU lacks ADX, BMI2 or AVX2"));
    }
    tests_pass(&mut cargo("test --locked --workspace --test backends -- --ignored"))
}

fn emulated(cpu: &str) -> Outcome {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        return Err(Shortfall::NoHardware("the host is not x86-64 Linux"));
    }
    let runner = format!("target.'cfg(all())'.runner = [{:?}, '-cpu', '{cpu}']", tools::qemu()?);
    tests_pass(cargo("test --locked --workspace --test runs_on_our_kernels --config").arg(runner))
}

fn interop(module: &str, openssl: fn() -> Outcome<std::path::PathBuf>) -> Outcome {
    let mut test = cargo("test --locked --workspace --test openssl -- --ignored");
    tests_pass(test.arg(module).env("KEYSHARE_OPENSSL", openssl()?))
}

fn lab() -> Outcome {
    paths(&[], "this host does not allow namespaces")?;
    tests_pass(&mut cargo("test --locked --workspace --test lab -- --ignored --test-threads 1"))
}

fn guest() -> Outcome {
    if !cfg!(target_arch = "x86_64") {
        return Err(Shortfall::NoHardware("the guest runs only on x86-64"));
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
    match cargo("test --locked --workspace --test path --")
        .args(arguments)
        .status()
        .map(|status| status.code())
    {
        Ok(Some(0)) => Ok(()),
        Ok(Some(NOT_ALLOWED)) => Err(Shortfall::NotRun(why_not.into())),
        _ => Err(Shortfall::Failed("the tests of keyshare-netsim failed".into())),
    }
}
