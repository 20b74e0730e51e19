//! Tests netem's random seeds, in a QEMU virtual machine whose kernel and `tc` are new enough to
//! accept a seed.
//!
//! Debian 12's kernel and `tc` are too old, so on Debian 12 both are fetched from the backports
//! suite.

use std::path::PathBuf;

use crate::run::{
    cargo, command, failed, path_starting_with, stdout_of, succeed, succeed_if_allowed, workspace,
};
use crate::tools::x86_64_linux_host;
use crate::{Outcome, Shortfall, apt};

const RELEASE: &str = "bookworm";
/// The Debian metapackage that depends on the current cloud kernel package.
const KERNEL_PACKAGE: &str = "linux-image-cloud-amd64";

pub(crate) fn check() -> Outcome {
    x86_64_linux_host()
        .map_err(|_| Shortfall::Unavailable("the guest runs only on x86-64 Linux"))?;
    let tools = workspace().join("target/tools");
    let mut test = cargo("test --locked --workspace --test seeds --");
    test.arg(tools.join("cache/keyshare"));
    // Any other system tries its own `tc` and the usual guest kernel, which may be new enough.
    if let Some(mirror) = apt::mirror_of(RELEASE) {
        let root = backports(&mirror)?;
        succeed(command(root.join("sbin/tc")).arg("-V")).map_err(|_| {
            Shortfall::NotRun(
                "the fetched tc does not start; install iproute2 for its libraries".into(),
            )
        })?;
        test.env("PATH", path_starting_with(&root.join("sbin"))?).env("KEYSHARE_KERNEL", root);
    }
    let why_not = "it needs QEMU, and a guest kernel and tc of 6.6 or later; \
                   its output says what is missing";
    succeed_if_allowed(&mut test, why_not, "the test of netem's seeds failed")
}

/// Returns a folder in which the Linux kernel and iproute2 from Debian's backports are unpacked.
fn backports(mirror: &str) -> Outcome<PathBuf> {
    let suite = format!("{RELEASE}-backports");
    apt::unpacked("backports", mirror, &suite, |apt| {
        let depends = stdout_of(apt.command("apt-cache").args(["depends", KERNEL_PACKAGE]))?;
        let kernel = depends
            .split_whitespace()
            .find(|word| word.starts_with("linux-image-") && *word != KERNEL_PACKAGE)
            .ok_or_else(|| failed(format!("{KERNEL_PACKAGE} depends on no kernel")))?;
        succeed(apt.command("apt-get").args(["download", kernel, "iproute2"]))
    })
}
