//! The static checks: formatters, linters, rustdoc and the audit of dependencies.

use std::process::Command;

use crate::run::{cargo, command, succeed};
use crate::{Outcome, Shortfall, tools};

const SCRIPTS: [&str; 6] = [
    ".ci/run",
    ".ci/installs",
    "docker/check",
    "fuzz/seed",
    "experiments/run",
    "experiments/slurm.sbatch",
];

pub(crate) fn rustfmt() -> Outcome {
    tools::component("fmt")?;
    succeed(&mut cargo("fmt --all --check"))?;
    // The fuzz targets are a separate workspace, which `--all` does not reach.
    succeed(&mut cargo("fmt --check --manifest-path fuzz/Cargo.toml"))
}

pub(crate) fn clippy() -> Outcome {
    tools::component("clippy")?;
    succeed(&mut cargo("clippy --locked --workspace --all-targets -- --deny warnings"))?;
    // `--all-targets` leaves out the `path` and `seeds` tests, so a second run lints those two.
    succeed(&mut cargo("clippy --locked --workspace --test path --test seeds -- --deny warnings"))
}

pub(crate) fn rustdoc() -> Outcome {
    succeed(cargo("doc --locked --workspace --no-deps").env("RUSTDOCFLAGS", "--deny warnings"))
}

pub(crate) fn shellcheck() -> Outcome {
    succeed(command(tools::shellcheck()?).args(SCRIPTS))
}

pub(crate) fn workflow() -> Outcome {
    succeed(command(tools::linter("actionlint")?).arg(".github/workflows/test.yml"))
}

pub(crate) fn compose_file() -> Outcome {
    let arguments = "--file docker/compose.yaml --profile lab config --quiet".split(' ');
    succeed(command(tools::linter("docker-compose")?).args(arguments))
}

pub(crate) fn dependencies() -> Outcome {
    succeed(&mut deny("check --deny warnings licenses bans sources")?)
}

pub(crate) fn advisories() -> Outcome {
    succeed(&mut deny("fetch db")?)
        .map_err(|_| Shortfall::Unavailable("RustSec's database could not be fetched"))?;
    succeed(&mut deny("check advisories")?)
}

fn deny(arguments: &str) -> Outcome<Command> {
    let mut deny = command(tools::linter("cargo-deny")?);
    deny.args(["--locked", "--workspace"]).args(arguments.split(' '));
    Ok(deny)
}
