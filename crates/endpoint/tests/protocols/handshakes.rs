//! Checks what handshakes over QUIC negotiate, and that the client and the server report the same.

use std::time::SystemTime;

use keyshare_endpoint::Protocol::Http3;
use keyshare_endpoint::{
    AddressValidation, ChainSpec, Client, ClientAuth, Group, Identity, KeyLog, Name, Role, Roots,
    ServerSettings,
};
use serde_json::json;

use crate::pair::{Site, settings, soon, url};
use crate::relay::{Relay, Sender};

#[tokio::test]
async fn both_ends_see_the_same_group_suite_and_flights() {
    let site = Site::start(None, settings()).await;
    for group in [Group::HYBRID, Group::X25519] {
        let [ours, theirs] =
            site.both_views(&site.client_for(group, false).with_protocol(Http3)).await;
        for view in [&ours, &theirs] {
            assert_eq!(view["group"], group.name());
            assert_eq!(view["cipher_suite"], "TLS_AES_256_GCM_SHA384");
            assert_eq!(view["handshake_kind"], "full");
            assert_eq!(view["chain_bytes"], site.chain.chain_bytes);
        }
        assert_eq!(ours["tls_flights"], theirs["flight_bytes"]);
        assert_eq!(ours["tls_flights"][2], 4 + 48, "a Finished is a header and a SHA-384 hash");
        assert_eq!((&ours["connect_ms"], &theirs["protocol"]), (&json!(0.), &json!("HTTP/3")));
    }
}

#[tokio::test]
async fn hello_retry_adds_its_flights_to_the_first_two() {
    let site = Site::start(None, settings()).await;
    let [ours, theirs] =
        site.both_views(&site.client_for(Group::HYBRID, true).with_protocol(Http3)).await;
    assert_eq!([&ours["handshake_kind"], &theirs["handshake_kind"]], ["hello-retry"; 2]);
    let [a, b, c, d, e]: [u64; 5] = serde_json::from_value(theirs["flight_bytes"].clone()).unwrap();
    assert_eq!(ours["tls_flights"], json!([a + c, b + d, e]));
}

#[tokio::test]
async fn returning_client_resumes_and_another_does_not() {
    let site = Site::start(None, ServerSettings { tickets: true, ..settings() }).await;
    let client = site.client(Http3).with_resumption();
    let other = client.fresh_client();
    for (caller, kind) in
        [(&client, "full"), (&client, "resumed"), (&other, "full"), (&other, "resumed")]
    {
        let [ours, theirs] = site.both_views(caller).await;
        assert_eq!([&ours["handshake_kind"], &theirs["handshake_kind"]], [kind; 2]);
        assert_eq!(ours["tls_flights"], theirs["flight_bytes"]);
    }
}

#[tokio::test]
async fn client_hello_is_padded_to_the_same_size_every_time() {
    let site = Site::start(None, settings()).await;
    let client = site.client(Http3).with_client_hello_bytes(4000).unwrap();
    for _ in 0..5 {
        assert_eq!(site.both_views(&client).await[1]["flight_bytes"][0], 4000);
    }
    assert!(site.client(Http3).with_client_hello_bytes(100).is_err());
}

#[tokio::test]
async fn compression_shrinks_the_servers_flight() {
    let site = Site::start(None, ServerSettings { compression: true, ..settings() }).await;
    let flight = async |client| site.both_views(&client).await[0]["tls_flights"][1].as_u64();
    assert!(flight(site.client(Http3).with_compression()).await < flight(site.client(Http3)).await);
}

#[tokio::test]
async fn client_certificate_is_verified_and_its_lack_is_explained() {
    let chain = ChainSpec::default().issue_for(Role::Client, &Name::loopback(), SystemTime::now());
    let chain = chain.unwrap();
    let client_auth = Some(ClientAuth { roots: Roots::of(&chain).unwrap(), required: true });
    let site = Site::start(None, ServerSettings { client_auth, ..settings() }).await;
    for protocol in keyshare_endpoint::Protocol::ALL {
        let known = site.client(protocol).with_identity(&Identity::of(&chain).unwrap()).unwrap();
        assert_eq!(site.both_views(&known).await[1]["client_certificate"], true);
        let error = site.client(protocol).fetch(&site.url("/"), &mut Vec::new()).await.unwrap_err();
        assert!(format!("{error:#}").contains("requires a client certificate"), "{error:#}");
    }
}

#[tokio::test]
async fn both_ends_log_the_same_secrets() {
    let logs = [KeyLog::in_memory(), KeyLog::in_memory()];
    let site = Site::start(None, ServerSettings { key_log: Some(logs[0].clone()), ..settings() });
    let site = site.await;
    site.both_views(&site.client(Http3).with_key_log(logs[1].clone())).await;
    let [server, client] = logs.map(|log| log.text());
    assert!(client.contains("SERVER_HANDSHAKE_TRAFFIC_SECRET "));
    assert!(client.lines().all(|line| server.contains(line)));
}

/// Makes one request, and returns the length of the address validation token in the client's first
/// and last Initial packets.
async fn tokens_presented(client: &Client, site: &Site) -> [u8; 2] {
    let relay = Relay::to(site.address).await;
    soon(client.fetch(&url(relay.address, "/bytes/50000"), &mut Vec::new())).await.unwrap();
    let initials =
        relay.sent_by(Sender::Client).into_iter().filter(|bytes| bytes[0] & 0xb0 == 0x80);
    let lengths = Vec::from_iter(initials.map(|initial| {
        let source_id = 6 + usize::from(initial[5]);
        initial[source_id + 1 + usize::from(initial[source_id])]
    }));
    [lengths[0], lengths[lengths.len() - 1]]
}

#[tokio::test]
async fn token_is_presented_only_by_a_client_that_keeps_it_and_was_given_one() {
    let validating = |address_validation| ServerSettings { address_validation, ..settings() };
    let site = Site::start(None, validating(AddressValidation::Token)).await;
    let (keeper, forgetter) = (site.client(Http3).with_address_token(), site.client(Http3));
    for is_known in [false, true, true] {
        assert_eq!(tokens_presented(&keeper, &site).await[0] > 0, is_known);
        assert_eq!(tokens_presented(&forgetter, &site).await, [0, 0]);
    }
    assert_eq!(tokens_presented(&keeper.fresh_client(), &site).await, [0, 0]);

    let site = Site::start(None, validating(AddressValidation::None)).await;
    let keeper = site.client(Http3).with_address_token();
    for _ in 0..2 {
        assert_eq!(tokens_presented(&keeper, &site).await, [0, 0]);
    }
}

#[tokio::test]
async fn retry_makes_the_client_start_again_with_a_token() {
    let settings = ServerSettings { address_validation: AddressValidation::Retry, ..settings() };
    let site = Site::start(None, settings).await;
    let [first, last] = tokens_presented(&site.client(Http3), &site).await;
    assert!(first == 0 && last > 0, "{first} {last}");
}
