//! The lab inside a guest: the netem engine on one lane, sending what it finds to the host.

pub(crate) mod messages;

use std::io::Write;
use std::ops::Range;

use keyshare_netsim::{Engine, Privilege, vm};
use miette::{IntoDiagnostic, Result};

use crate::explain;
use crate::lane::{Lane, Rig, host};
use crate::plan::Plan;
use messages::{Errand, Message};

/// The whole life of a guest. `range` is of the rounds or the replays that its errand asks for.
pub fn main(range: Option<Range<usize>>) -> Result<()> {
    vm::serve(|payload, port| {
        if let Err(error) = work(payload, range, port) {
            let help = error.help().map(|help| help.to_string()).unwrap_or_default();
            drop(Message::Failure { cause: format!("{error:#}"), help }.send(port));
        }
    })
    .map_err(explain)
}

fn work(payload: &[u8], range: Option<Range<usize>>, port: &mut dyn Write) -> Result<()> {
    let Errand::<Plan> { plan, replays } = serde_json::from_slice(payload).into_diagnostic()?;
    let privilege = Privilege::acquire().map_err(explain)?;
    let rig = Rig { plan: &plan, privilege: &privilege, link: Engine::Netem };
    let mut send = |message: Message| message.send(port).into_diagnostic();
    let Some(range) = range else {
        let lanes = vec![1; plan.paths.len()];
        return send(Message::Setup(host::calibrate(rig, &lanes)?));
    };

    if !replays.is_empty() {
        for replay in &replays[range] {
            replay
                .run(rig)?
                .map(|replayed| send(Message::Replayed(replayed.into())))
                .transpose()?;
        }
        return Ok(());
    }
    for (network, rounds) in plan.grid.by_network(range) {
        let mut lane = Lane::open(rig, network, None)?;
        for turn in rounds.into_iter().flat_map(|round| plan.grid.turns(round)) {
            send(Message::Sample(turn, lane.sample(turn, 1)?))?;
        }
    }
    Ok(())
}
