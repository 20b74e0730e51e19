//! What passes between the host and a guest.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::grid::Turn;
use crate::lane::replay::{Replay, Replayed};
use crate::record::{Measurement, Setup};

/// The program must call [`main`](super::main) when it is given these, and perhaps two numbers.
pub(crate) const ARGUMENTS: [&str; 2] = ["lab", "guest"];

/// A guest's payload. If it has replays, the guest's two numbers are a range of those. Otherwise they
/// are a range of rounds to take, and without them the guest measures the paths.
#[derive(Serialize, Deserialize)]
pub(crate) struct Errand<Plan> {
    pub(crate) plan: Plan,
    pub(crate) replays: Vec<Replay>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    Setup(Setup),
    Sample(Turn, Measurement),
    Replayed(Box<Replayed>),
    Failure { cause: String, help: String },
}

impl Message {
    pub(super) fn send(&self, port: &mut dyn Write) -> io::Result<()> {
        port.write_all((serde_json::to_string(self)? + "\n").as_bytes())?;
        port.flush()
    }
}
