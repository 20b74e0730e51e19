//! `keyshare demo`, which shows one hybrid handshake and then runs a small built-in lab scenario.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use clap::Args;
use keyshare_endpoint::{ChainSpec, Identity, Name, Roots, Server, ServerSettings};
use keyshare_lab::{Engine, RunOptions, Scenario};
use miette::Result;

use crate::get::{Fetched, fetch};
use crate::lab;
use crate::output::{explained, print};

const SCENARIO: &str = include_str!("demo.toml");
const DEFAULT_FOLDER: &str = "keyshare-demo";

#[derive(Args)]
pub(crate) struct Arguments {
    /// The folder for the results [default: keyshare-demo, numbered if that is taken]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    let (results, lab) =
        lab::claim_and_open(arguments.out.as_deref(), DEFAULT_FOLDER, Some(Engine::Userspace))?;
    print("1. A hybrid handshake on loopback, with new Ed25519 certificates\n")?;
    print(&handshake()?.to_string())?;

    print("\n2. What it costs on a fast and a slow path, with real TCP over an emulated link\n")?;
    match lab {
        Ok(lab) => {
            let scenario = Scenario::from_text(SCENARIO, Path::new("demo.toml"))?;
            lab::measure(&lab, &scenario, &results, RunOptions::default())
        }
        Err(reason) => print(&format!("The lab did not run: {}", explained(&reason))),
    }
}

/// Starts a server with new certificates on loopback, and makes one request to that server.
#[tokio::main(flavor = "current_thread")]
async fn handshake() -> Result<Fetched> {
    let issued = ChainSpec::default().issue(&Name::loopback())?;
    let settings = ServerSettings::default();
    let server =
        Server::bind((Ipv4Addr::LOCALHOST, 0).into(), &[Identity::of(&issued)?], &settings).await?;
    let target = server.address()?.to_string().parse()?;
    tokio::spawn(server.run());
    fetch(&target, &settings.tls, Roots::from_pem(&issued.ca)?).await
}
