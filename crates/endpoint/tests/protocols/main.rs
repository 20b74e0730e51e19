//! Tests the client against the server over each version of HTTP, as the lab uses them.

mod handshakes;
mod loss;
mod odd_servers;
mod pair;
mod relay;
mod requests;
