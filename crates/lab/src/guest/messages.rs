//! What passes between the host and a guest.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::grid::Turn;
use crate::record::{Measurement, Setup};

/// The program must call [`main`](super::main) when it is given these, and perhaps two numbers.
pub(crate) const ARGUMENTS: [&str; 2] = ["lab", "guest"];

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    Setup(Setup),
    Sample(Turn, Measurement),
    Failure { cause: String, help: String },
}

impl Message {
    pub(super) fn send(&self, port: &mut dyn Write) -> io::Result<()> {
        port.write_all((serde_json::to_string(self)? + "\n").as_bytes())?;
        port.flush()
    }
}
