//! The interoperability checks against other TLS stacks. Each check runs one test module of
//! `crates/cli/tests/interop`.

use std::path::PathBuf;

use crate::run::{cargo, tests_pass};
use crate::{Outcome, Shortfall, go, tools};

pub(crate) fn post_quantum_openssl() -> Outcome {
    run("openssl::post_quantum::", &[("KEYSHARE_OPENSSL", tools::post_quantum_openssl()?)])
}

pub(crate) fn classical_openssl() -> Outcome {
    run("openssl::classical::", &[("KEYSHARE_OPENSSL", tools::classical_openssl()?)])
}

pub(crate) fn go() -> Outcome {
    run("go::", &[("KEYSHARE_GO_PEER", go::peer()?)])
}

pub(crate) fn quic_go() -> Outcome {
    run("http3::", &[("KEYSHARE_QUIC_PEER", go::quic_peer()?)])
}

pub(crate) fn curl() -> Outcome {
    run("curl::", &[("KEYSHARE_CURL", tools::curl()?)])
}

pub(crate) fn nginx() -> Outcome {
    on_linux()?;
    run("nginx::", &[("KEYSHARE_NGINX", tools::nginx()?)])
}

pub(crate) fn probe() -> Outcome {
    run("probe::", &[("KEYSHARE_OPENSSL", tools::post_quantum_openssl()?)])
}

pub(crate) fn debian_servers() -> Outcome {
    on_linux()?;
    let (bubblewrap, servers) = (tools::bubblewrap()?, tools::debian_servers()?);
    run("recipes::debian::", &[("KEYSHARE_BWRAP", bubblewrap), ("KEYSHARE_DEBIAN", servers)])
}

pub(crate) fn conda_forge_servers() -> Outcome {
    on_linux()?;
    let programs = [
        ("KEYSHARE_BWRAP", tools::bubblewrap()?),
        ("KEYSHARE_NGINX", tools::nginx()?),
        ("KEYSHARE_CADDY", tools::caddy()?),
        ("KEYSHARE_POSTGRES", tools::postgres()?),
    ];
    run("recipes::conda_forge::", &programs)
}

pub(crate) fn chromium() -> Outcome {
    on_linux()?;
    let (chromium, certutil) = (tools::chromium()?, tools::certutil()?);
    run("chromium::", &[("KEYSHARE_CHROMIUM", chromium), ("KEYSHARE_CERTUTIL", certutil)])
}

fn on_linux() -> Outcome {
    let why = || Shortfall::NotRun("the test sets this peer up only on Linux".into());
    cfg!(target_os = "linux").then_some(()).ok_or_else(why)
}

fn run(module: &str, programs: &[(&str, PathBuf)]) -> Outcome {
    let mut test = cargo("test --locked --workspace --test interop -- --ignored");
    tests_pass(test.arg(module).envs(programs.iter().cloned()))
}
