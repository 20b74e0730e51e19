//! Checks with cargo-semver-checks that the crates with stable APIs are still compatible with their
//! first release.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::run::{command, failed, status, succeed, workspace};
use crate::{Outcome, Shortfall, tools};

const RELEASE: &str = "4ee6aed";
const STABLE_PACKAGES: [&str; 3] = ["keyshare-kernels", "keyshare-netsim", "keyshare-provider"];

pub(crate) fn check() -> Outcome {
    let released = released_source()?;
    let checker = tools::semver_checks()?;
    succeed(&mut comparison(&checker, &released, workspace(), &STABLE_PACKAGES))?;

    // Going back to the release would remove ML-KEM, so the reverse comparison is a control.
    let mut control = comparison(&checker, workspace(), &released, &["keyshare-kernels"]);
    let findings = control.output().map_err(failed)?.stdout;
    if !String::from_utf8_lossy(&findings).contains("module_missing") {
        return Err(failed("cargo-semver-checks did not notice a module that was removed"));
    }
    Ok(())
}

/// Returns a command that fails if moving from the `old` workspace to the `new` breaks a user.
fn comparison(checker: &Path, old: &Path, new: &Path, packages: &[&str]) -> Command {
    let mut compare = command(checker);
    compare.args(["semver-checks", "--release-type", "minor", "--baseline-root"]).arg(old);
    compare.arg("--manifest-path").arg(new.join("Cargo.toml"));
    compare.args(packages.iter().flat_map(|package| ["--package", package]));
    compare
}

/// Unpacks the source of the first release (the commit `RELEASE`) from the git history, and returns
/// its folder.
fn released_source() -> Outcome<PathBuf> {
    let mut lookup = command("git");
    lookup.args(["cat-file", "-e", &format!("{RELEASE}^{{commit}}")]);
    if !status(&mut lookup).is_ok_and(|found| found.success()) {
        return Err(Shortfall::Unavailable("the git history of the first release is not here"));
    }
    let folder = workspace().join("target/release-source");
    let archive = folder.with_extension("tar");
    std::fs::create_dir_all(&folder).map_err(failed)?;
    succeed(command("git").args(["archive", RELEASE, "--output"]).arg(&archive))?;
    succeed(command("tar").arg("-xf").arg(&archive).arg("-C").arg(&folder))?;
    Ok(folder)
}
