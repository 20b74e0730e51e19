//! The data that the host gives to a QEMU guest, and the messages that the guest sends back.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::grid::SampleId;
use crate::lane::replay::{Replay, Replayed};
use crate::record::{Measurement, Setup};

/// The command-line arguments with which the program starts inside a guest, optionally followed by
/// the two ends of a range. The program must then call [`main`](super::main).
pub(crate) const ARGUMENTS: [&str; 2] = ["lab", "guest"];

/// The work that the host packs into a guest's image.
///
/// The range on the guest's command line selects from `replays` if there are any, and otherwise
/// selects the rounds to sample. A guest that gets no range calibrates the paths.
#[derive(Serialize, Deserialize)]
pub(crate) struct Payload<Plan> {
    pub(crate) plan: Plan,
    pub(crate) replays: Vec<Replay>,
}

/// A result that a guest sends to the host, as one line of JSON.
#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    Setup(Setup),
    Sample(SampleId, Measurement),
    Replayed(Box<Replayed>),
    Failure { cause: String, help: String },
}

impl Message {
    pub(super) fn send(&self, port: &mut dyn Write) -> io::Result<()> {
        port.write_all((serde_json::to_string(self)? + "\n").as_bytes())?;
        port.flush()
    }
}
