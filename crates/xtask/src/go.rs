//! Builds and lints the Go peers in `peers`.

use std::path::PathBuf;
use std::process::Command;

use crate::run::{command, failed, stdout_of, succeed, workspace};
use crate::{Outcome, Shortfall, tools};

const TLS_SOURCE: &str = "peers/go";
/// The folder of the QUIC peer. The QUIC peer is a separate Go module, so that the TLS peer needs
/// only Go's standard library.
const QUIC_SOURCE: &str = "peers/quic-go";

/// Builds the TLS peer that is written in Go, and returns the program's path. The program is linked
/// statically, so it also runs in the QEMU virtual machine.
pub(crate) fn peer() -> Outcome<PathBuf> {
    build(TLS_SOURCE, "peer")
}

pub(crate) fn quic_peer() -> Outcome<PathBuf> {
    fetch_quic_go()?;
    build(QUIC_SOURCE, "quic-peer")
}

fn build(source: &str, name: &str) -> Outcome<PathBuf> {
    let peer = workspace().join("target/go").join(name);
    succeed(go(source)?.args(["build", "-o"]).arg(&peer))?;
    Ok(peer)
}

/// Downloads quic-go. A failed download counts as `NotRun`, since the machine may be offline.
fn fetch_quic_go() -> Outcome {
    succeed(go(QUIC_SOURCE)?.args(["mod", "download"]))
        .map_err(|_| Shortfall::NotRun("`go mod download` could not fetch quic-go".into()))
}

pub(crate) fn lint() -> Outcome {
    // gofmt exits with 0 even when it lists unformatted files, so the list itself is checked.
    let untidy = stdout_of(command(tools::go()?.with_file_name("gofmt")).args(["-l", "peers"]))?;
    if !untidy.is_empty() {
        return Err(failed(format!("gofmt would change {}", untidy.trim().replace('\n', ", "))));
    }
    succeed(go(TLS_SOURCE)?.arg("vet"))?;
    fetch_quic_go()?;
    succeed(go(QUIC_SOURCE)?.arg("vet"))
}

fn go(source: &str) -> Outcome<Command> {
    let mut go = tools::go_with_private_home(&tools::go()?);
    go.current_dir(workspace().join(source));
    // Go makes what it downloads read-only, which would stop `cargo clean`.
    let flags = "-buildvcs=false -modcacherw";
    go.envs([("CGO_ENABLED", "0"), ("GOFLAGS", flags), ("GOWORK", "off")]);
    Ok(go)
}
