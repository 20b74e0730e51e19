//! The `keyshare` command. This crate parses arguments and prints results; the other crates of the
//! workspace do the work.

#![forbid(unsafe_code)]

mod arguments;
mod cert;
mod completions;
mod connection;
mod cost;
mod demo;
mod folders;
mod get;
mod lab;
mod output;
mod passwords;
mod probe;
mod serve;
mod signals;
mod speed;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Find out what post-quantum TLS will cost a service.
#[derive(Parser)]
#[command(name = "keyshare", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show a hybrid TLS handshake, then measure its cost on a fast and a slow emulated network
    Demo(demo::Arguments),
    /// Measure the bytes and time that post-quantum TLS adds with your certificates and network
    Cost(cost::Arguments),
    /// Generate a root, an intermediate and a server certificate
    Cert(cert::Arguments),
    /// Run a TLS 1.3 server
    Serve(serve::Arguments),
    /// Fetch a URL, and show what was negotiated and where the time and bytes went
    Get(get::Arguments),
    /// Find out whether a server, or a whole fleet, is ready for post-quantum clients
    Probe(probe::Arguments),
    /// Benchmark each of Keyshare's backends against aws-lc-rs on this CPU
    Speed(speed::Arguments),
    /// Measure TLS across emulated networks
    #[command(subcommand)]
    Lab(lab::Command),
    /// Print a tab-completion script for your shell
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    let result = match Cli::try_parse().unwrap_or_else(|error| passwords::exit_with(&error)).command
    {
        Command::Demo(arguments) => demo::run(arguments),
        Command::Cost(arguments) => cost::run(arguments),
        Command::Cert(arguments) => cert::run(arguments),
        Command::Serve(arguments) => return serve::run(arguments),
        Command::Get(arguments) => get::run(&arguments),
        Command::Probe(arguments) => probe::run(&arguments),
        Command::Speed(arguments) => speed::run(arguments),
        Command::Lab(command) => lab::run(command),
        Command::Completions(arguments) => completions::run(&arguments, Cli::command()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(&passwords::hide(format!("error: {}", output::explained(&error))));
            ExitCode::FAILURE
        }
    }
}
