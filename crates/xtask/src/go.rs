//! Builds and lints the Go peer in `peers/go`.

use std::path::PathBuf;
use std::process::Command;

use crate::run::{command, failed, stdout_of, succeed, workspace};
use crate::{Outcome, tools};

const SOURCE: &str = "peers/go";

/// It is linked statically, so it runs in a guest too.
pub(crate) fn peer() -> Outcome<PathBuf> {
    let peer = workspace().join("target/go/peer");
    succeed(go()?.args(["build", "-o"]).arg(&peer))?;
    Ok(peer)
}

pub(crate) fn lint() -> Outcome {
    // It succeeds whatever it finds.
    let untidy = stdout_of(command(tools::go()?.with_file_name("gofmt")).args(["-l", SOURCE]))?;
    if !untidy.is_empty() {
        return Err(failed(format!("gofmt would change {}", untidy.trim().replace('\n', ", "))));
    }
    succeed(go()?.arg("vet"))
}

fn go() -> Outcome<Command> {
    let mut go = tools::go_at_home(&tools::go()?);
    go.current_dir(workspace().join(SOURCE));
    go.envs([("CGO_ENABLED", "0"), ("GOFLAGS", "-buildvcs=false"), ("GOWORK", "off")]);
    Ok(go)
}
