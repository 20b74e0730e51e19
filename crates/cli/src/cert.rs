//! `keyshare cert`, which generates a certificate chain and its key for testing.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::SystemTime;

use clap::Args;
use keyshare_basics::thousands;
use keyshare_endpoint::{Algorithm, ChainSpec, Name, Role};
use keyshare_lab::units;
use miette::Result;

use crate::arguments::with_help;
use crate::output::{print, shell_word};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The folder in which to write ca.pem, chain.pem and key.pem
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The key algorithm: ed25519, ecdsa-p256, -p384 or -p521, rsa-2048, -3072 or -4096, or
    /// ml-dsa-44, -65 or -87
    #[arg(long, value_name = "ALG", default_value = "ed25519", value_parser = with_help(Algorithm::from_str))]
    algorithm: Algorithm,
    /// A DNS name or IP address of the server; repeat for more [default: localhost, 127.0.0.1, ::1]
    #[arg(long, value_parser = with_help(Name::from_str))]
    name: Vec<Name>,
    /// Pad the certificate chain to this size, such as 8KB
    #[arg(long, value_name = "SIZE", value_parser = with_help(units::size))]
    chain_size: Option<u64>,
    /// Make a client certificate instead of a server certificate
    #[arg(long)]
    client: bool,
}

pub(crate) fn run(Arguments { out, algorithm, name, chain_size, client }: Arguments) -> Result<()> {
    let names = if name.is_empty() { Name::loopback() } else { name };
    let role = if client { Role::Client } else { Role::Server };
    let issued = ChainSpec { algorithm, size: chain_size, ..ChainSpec::default() }.issue_for(
        role,
        &names,
        SystemTime::now(),
    )?;
    issued.save(&out)?;

    let [ca, chain, key] =
        ["ca.pem", "chain.pem", "key.pem"].map(|file| shell_word(&out.join(file)));
    let usage = if client {
        format!(
            "server:  keyshare serve --client-ca {ca}\n  \
             client:  keyshare get URL --cert {chain} --key {key}"
        )
    } else {
        format!("server:  keyshare serve --cert {chain} --key {key}\n  clients: trust {ca}")
    };
    print(&format!(
        "Made a chain of {} bytes with {} keys.\n  {usage}",
        thousands(issued.chain_bytes),
        algorithm.name(),
    ))
}
