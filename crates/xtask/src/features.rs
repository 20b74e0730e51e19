//! Checks the builds that turn Cargo features off. Every other check runs with all features on, as
//! the `keyshare` binary has them.

use crate::run::{cargo, succeed, tests_pass};
use crate::{Outcome, tools};

const PROVIDER: &str = "--locked --package keyshare-provider --no-default-features";

/// Tests the provider with no features, and lints the provider with each ML-KEM library's feature
/// alone. Linting is enough there, because the tests with all features already run that library's
/// code.
pub(crate) fn provider() -> Outcome {
    tests_pass(&mut cargo(&format!("test {PROVIDER} --tests")))?;
    tools::component("clippy")?;
    ["", "mlkem", "pqcrypto"].into_iter().try_for_each(|feature| {
        let lint = format!("clippy {PROVIDER} --features={feature} --all-targets --no-deps");
        succeed(cargo(&lint).args(["--", "--deny", "warnings"]))
    })
}

/// Tests the `keyshare` binary without its default features. Selecting the whole workspace reuses
/// the dependencies that other checks have built. The benchmarks are excluded, because they would
/// turn the `pqcrypto` feature on again.
pub(crate) fn binary() -> Outcome {
    let packages = "--workspace --exclude keyshare-bench";
    tests_pass(&mut cargo(&format!("test --locked {packages} --no-default-features --test ml_kem")))
}
