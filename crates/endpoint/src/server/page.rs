//! Renders the server's status page, which shows each client the handshake that it just made.

use keyshare_basics::thousands;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::handshake::{ClientInfo, Readiness};
use crate::Group;

/// One part of a handshake flight (its key share, its certificates or the rest), as the status page
/// draws it: the CSS class, the label and the size in bytes.
type Part = (&'static str, &'static str, u64);

struct Flight {
    name: &'static str,
    from_client: bool,
    bytes: u64,
    parts: Vec<Part>,
}

pub(super) fn render(client: &ClientInfo) -> String {
    let negotiated = &client.negotiated;
    let verdict = if negotiated.post_quantum { "post-quantum" } else { "classical" };
    let is_quic = client.protocol.is_quic();
    let flights = flights(client);
    let largest = flights.iter().map(|flight| flight.bytes).max().unwrap_or(1);
    html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta name="color-scheme" content="light dark";
            // Without this empty icon, a browser would request /favicon.ico.
            link rel="icon" href="data:,";
            title { "Keyshare: " (verdict) }
            style { (PreEscaped(include_str!("page.css"))) }
            header class=(verdict) {
                h1 { "Your key exchange is " (verdict) }
                p { "This connection uses " strong { (negotiated.group) } ". " (meaning(client)) }
            }
            (advice(client))
            h2 { "Your handshake, to scale" }
            div.ends { span { "You" } span { "This server" } }
            ol { @for flight in &flights { (draw(flight, largest)) } }
            p.aside {
                "Sizes are bytes of TLS, as the server read and wrote them."
                @if is_quic { " QUIC's own headers, padding and acknowledgements come on top." }
            }
            h2 { "Details" }
            dl {
                dt { "Group" } dd { (negotiated.group) }
                dt { "Cipher suite" } dd { (negotiated.cipher_suite) }
                dt { "Handshake" } dd { "TLS 1.3, " (negotiated.handshake_kind) }
                dt { "Protocol" } dd { (client.protocol) @if is_quic { ", over QUIC" } }
                @if client.has_certificate { dt { "Your certificate" } dd { "verified" } }
            }
            p.aside {
                "The verdict is on the key exchange alone. Signatures are a separate matter: they "
                "cannot be forged after the fact, so they are less urgent. "
                a href="/connection.json" { "The same as JSON" } "."
            }
        }
    }
    .into_string()
}

fn meaning(client: &ClientInfo) -> &'static str {
    if client.negotiated.post_quantum {
        "Someone who records it today cannot decrypt it later with a quantum computer."
    } else {
        "Someone who records it today could decrypt it later with a quantum computer."
    }
}

fn advice(client: &ClientInfo) -> Markup {
    html! {
        @if client.negotiated.post_quantum {
            @if client.flights.len() > 3 {
                p {
                    "It took an extra round trip, because your client's first message had no key "
                    "share for this group. Put the group first in the client's list to save that."
                }
            }
        } @else {
            h2 { "What to do" }
            p { (who_lacks_the_hybrid(client.readiness)) }
            @if !client.readiness.server_has_hybrid {
                p { "Start the server with " code { "--groups X25519MLKEM768,X25519" } "." }
            }
            @if !client.readiness.client_has_hybrid {
                p { "To give your client the hybrid:" }
                ul {
                    li { "In a browser: update it. Chrome 131, Firefox 132 and Safari 26 have the hybrid." }
                    li { "In a program: use OpenSSL 3.5, Go 1.24 or rustls 0.23.27, or newer." }
                    li {
                        "If it is up to date: its own list of groups may leave the hybrid out, or a "
                        "proxy or an antivirus may be connecting in its place."
                    }
                }
            }
        }
    }
}

/// Returns a sentence that says whether the client, the server or both lack the hybrid key
/// exchange. rustls prefers any post-quantum group, so a classical connection means that a side
/// lacks it.
fn who_lacks_the_hybrid(readiness: Readiness) -> &'static str {
    match readiness {
        Readiness { server_has_hybrid: false, client_has_hybrid: true, .. } => {
            "This server lacks the hybrid, X25519MLKEM768. Your client is ready: it offered that \
             group, but this server did not take it."
        }
        Readiness { server_has_hybrid: false, .. } => {
            "This server lacks the hybrid, X25519MLKEM768, and so does your client. Both must change."
        }
        Readiness { client_has_post_quantum: true, .. } => {
            "Your client lacks the hybrid, X25519MLKEM768: it offered only post-quantum groups that \
             are not turned on here. This server has the hybrid."
        }
        Readiness { .. } => {
            "Your client lacks the hybrid, X25519MLKEM768: it offered no post-quantum group. This \
             server has the hybrid."
        }
    }
}

fn flights(client: &ClientInfo) -> Vec<Flight> {
    let shares = client.group.map_or([0; 2], Group::share_bytes);
    let [client_share, server_share] = shares.map(|bytes| ("share", "key share", bytes as u64));
    // Flights are counted from the end, because a HelloRetryRequest adds two flights at the start.
    let flights = client.flights.iter().rev().enumerate().map(|(from_end, &bytes)| {
        let from_client = from_end % 2 == 0;
        let (name, mut parts) = match from_end {
            0 if client.protocol.is_quic() => ("Finished", vec![]),
            0 => ("Finished, and any of the request that came with it", vec![]),
            1 if client.chain_bytes == 0 => {
                ("ServerHello, resuming your session", vec![server_share])
            }
            1 => {
                let chain = ("chain", "certificates", client.chain_bytes);
                ("ServerHello, certificates and signature", vec![server_share, chain])
            }
            2 => ("ClientHello", vec![client_share]),
            _ if from_client => ("First ClientHello", vec![]),
            _ => ("HelloRetryRequest", vec![]),
        };
        let rest = bytes.saturating_sub(parts.iter().map(|part| part.2).sum());
        parts.push(("rest", "the rest", rest));
        Flight { name, from_client, bytes, parts }
    });
    flights.rev().collect()
}

fn draw(flight: &Flight, largest: u64) -> Markup {
    let width = |bytes: u64| format!("width: {:.2}%", 100. * bytes as f64 / largest as f64);
    html! {
        li class=(if flight.from_client { "sent" } else { "received" }) {
            p { (flight.name) ": " strong { (thousands(flight.bytes)) "\u{a0}bytes" } }
            div.arrow {}
            div.bar { @for &(class, _, bytes) in &flight.parts { span class=(class) style=(width(bytes)) {} } }
            @if flight.parts.len() > 1 {
                p.key {
                    @for &(class, name, bytes) in &flight.parts {
                        span { i class=(class) {} (name) " " (thousands(bytes)) } " "
                    }
                }
            }
        }
    }
}
