//! Tests of `probe` and `get` on a host name that has several addresses.

#![cfg(target_os = "linux")]

mod peers;
mod support;

use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use keyshare_lateness::again_if_late;
use peers::probing::{assert_verdict, probe};
use peers::{Mock, serve_on, stay_silent, two_addresses};
use serde_json::{Value, json};
use support::Folder;

/// Returns a `--resolve` flag that maps `localhost` to two addresses, 127.0.0.N for each N given.
fn in_order(port: u16, last_bytes: [u8; 2]) -> String {
    format!("--resolve localhost:{port}:127.0.0.{},127.0.0.{}", last_bytes[0], last_bytes[1])
}

fn statuses(found: &Value) -> Vec<Value> {
    found["addresses"].as_array().unwrap().iter().map(|one| one["status"].clone()).collect()
}

/// Fills the accept queue of `listener`, so that Linux drops further SYNs to it. The queue stays
/// full until the returned connections are dropped.
fn fill_queue(listener: &TcpListener) -> Vec<TcpStream> {
    rustix::net::listen(listener, 0).unwrap();
    let connect = || {
        TcpStream::connect_timeout(&listener.local_addr().unwrap(), Duration::from_millis(500)).ok()
    };
    std::iter::from_fn(connect).collect()
}

#[test]
fn one_classical_address_fails_the_name_in_either_order() {
    let (folder, [first, second]) = (Folder::with_chain("ed25519"), two_addresses());
    serve_on(first, Mock::of(&folder).handler());
    let port = serve_on(second, Mock::of(&folder).classical().handler());
    for order in [[1, 2], [2, 1]] {
        let (status, found) =
            probe(&folder, port, &format!("--require-hybrid {}", in_order(port, order)));
        assert_eq!(
            (status, &found["hybrid"], &found["modern_client"]["group"]),
            (1, &json!(false), &json!("X25519"))
        );
        assert_verdict(&found, &format!("at 127.0.0.2:{port}, a modern client gets X25519"));
        assert!(found["advice"][0].as_str().unwrap().starts_with("at 127.0.0.2"));
        assert_eq!(statuses(&found)[usize::from(order[0] - 1)], "hybrid");
    }
}

#[test]
fn each_resolve_for_a_name_adds_its_address_to_a_probe() {
    let (folder, [first, second]) = (Folder::with_chain("ed25519"), two_addresses());
    serve_on(first, Mock::of(&folder).classical().handler());
    let port = serve_on(second, Mock::of(&folder).handler());
    let rules = [1, 2].map(|last| format!("--resolve localhost:{port}:127.0.0.{last}")).join(" ");
    assert_eq!(statuses(&probe(&folder, port, &rules).1), ["no-hybrid", "hybrid"]);
    assert_eq!(folder.get(port, &format!("/ {rules}"))["post_quantum"], true);
}

#[test]
fn address_that_refuses_is_listed_and_does_not_count() {
    let (folder, [first, _]) = (Folder::with_chain("ed25519"), two_addresses());
    let port = serve_on(first, Mock::of(&folder).handler());
    let (status, found) =
        probe(&folder, port, &format!("--require-hybrid {}", in_order(port, [3, 1])));
    assert_eq!((status, statuses(&found)), (0, vec![json!("unreachable"), json!("hybrid")]));
    assert_eq!(probe(&folder, port, &format!("--require-hybrid {}", in_order(port, [3, 4]))).0, 1);
}

#[test]
fn address_that_connects_and_then_fails_counts() {
    again_if_late(100, || {
        for serve in [drop as fn(TcpStream), stay_silent] {
            let (folder, [first, second]) = (Folder::with_chain("ed25519"), two_addresses());
            serve_on(first, Mock::of(&folder).handler());
            let port = serve_on(second, serve);
            let (status, found) = probe(
                &folder,
                port,
                &format!("--require-hybrid --timeout 0.5 {}", in_order(port, [1, 2])),
            );
            assert_eq!((status, statuses(&found)), (1, vec![json!("hybrid"), json!("unknown")]));
        }
    });
}

#[test]
fn address_that_drops_connects_is_passed_over_by_get_and_named_by_probe() {
    let (folder, [dropping, second]) = (Folder::with_chain("ed25519"), two_addresses());
    let (_queued, port) = (fill_queue(&dropping), serve_on(second, Mock::of(&folder).handler()));
    // Linux gives up on a connect only after two minutes, so the first address cannot fail in time.
    assert_eq!(
        folder.get(port, &format!("/ --timeout 60 {}", in_order(port, [1, 2])))["status"],
        200
    );
    again_if_late(200, || {
        let (status, found) =
            probe(&folder, port, &format!("--timeout 2 {}", in_order(port, [1, 2])));
        assert_eq!((status, statuses(&found)), (0, vec![json!("unreachable"), json!("hybrid")]));
        assert_verdict(&found, &format!("no answer came from 127.0.0.1:{port}"));
    });
}
