//! The lab inside a guest: the netem engine on one lane, sending what it finds to the host.

use std::io::{self, Write};
use std::ops::Range;

use keyshare_netsim::{Engine, Privilege, vm};
use miette::{IntoDiagnostic, Result};
use serde::{Deserialize, Serialize};

use crate::explain;
use crate::grid::Turn;
use crate::record::Setup;
use crate::run::lane::Lane;
use crate::run::{Plan, Rig, host};
use crate::sample::Measurement;

/// The program must call [`main`] when it is given these, and perhaps two numbers.
pub(crate) const ARGUMENTS: [&str; 2] = ["lab", "guest"];

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    Setup(Setup),
    Sample(Turn, Measurement),
    Failure { cause: String, help: String },
}

impl Message {
    fn send(&self, port: &mut dyn Write) -> io::Result<()> {
        port.write_all((serde_json::to_string(self)? + "\n").as_bytes())?;
        port.flush()
    }
}

/// The whole life of a guest. It takes the samples of `rounds`, or without any measures the paths.
pub fn main(rounds: Option<Range<usize>>) -> Result<()> {
    vm::serve(|payload, port| {
        if let Err(error) = work(payload, rounds, port) {
            let help = error.help().map(|help| help.to_string()).unwrap_or_default();
            drop(Message::Failure { cause: format!("{error:#}"), help }.send(port));
        }
    })
    .map_err(explain)
}

fn work(payload: &[u8], rounds: Option<Range<usize>>, port: &mut dyn Write) -> Result<()> {
    let plan: Plan = serde_json::from_slice(payload).into_diagnostic()?;
    let (scenario, privilege) = (&plan.scenario, Privilege::acquire().map_err(explain)?);
    let rig = Rig { plan: &plan, privilege: &privilege, link: Engine::Netem };
    let mut send = |message: Message| message.send(port).into_diagnostic();
    let Some(rounds) = rounds else {
        let lanes = vec![1; scenario.networks.len()];
        return send(Message::Setup(host::calibrate(rig, &lanes)?));
    };

    for network in 0..scenario.networks.len() {
        let own = scenario.rounds_of(network);
        let own = own.start.max(rounds.start)..own.end.min(rounds.end);
        if !own.is_empty() {
            let mut lane = Lane::open(rig, network, None)?;
            for turn in own.flat_map(|round| scenario.turns(round)) {
                send(Message::Sample(turn, lane.sample(turn, 1)?))?;
            }
        }
    }
    Ok(())
}
