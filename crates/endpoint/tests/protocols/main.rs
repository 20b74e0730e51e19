//! Runs the client against the server over each protocol, as the lab does.

mod handshakes;
mod loss;
mod odd_servers;
mod pair;
mod relay;
mod requests;
