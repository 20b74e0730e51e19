use std::net::Ipv4Addr;
use std::time::Duration;

use miette::Result;

use super::with_shares;
use crate::{
    ChainSpec, Client, Group, Handshake, Identity, Issued, Name, Provider, Roots, Server,
    ServerSettings, Target, TlsOptions,
};

const TIMEOUT: Duration = Duration::from_secs(60);
const LARGEST: usize = Group::MAX_SHARE_BYTES;

fn sized(client_bytes: usize, server_bytes: usize) -> Group {
    Group::sized(client_bytes, server_bytes).unwrap()
}

async fn serve(tls: TlsOptions) -> (Issued, Target) {
    let issued = ChainSpec::default().issue(&Name::loopback()).unwrap();
    let settings = ServerSettings { tls, tickets: true, ..ServerSettings::default() };
    let identities = [Identity::of(&issued).unwrap()];
    let server = Server::bind((Ipv4Addr::LOCALHOST, 0).into(), &identities, &settings).await;
    let server = server.unwrap();
    let target = server.address().unwrap().to_string().parse().unwrap();
    tokio::spawn(server.run());
    (issued, target)
}

async fn handshake(provider: Provider, client: Group, server: Group) -> Result<Handshake> {
    let (issued, target) = serve(TlsOptions::only(provider, server)).await;
    let client = Client::for_lab(provider, client, false, &issued, TIMEOUT)?;
    Ok(client.connect(&target).await?.handshake().clone())
}

#[tokio::test]
async fn handshake_differs_from_x25519_by_exactly_the_shares() {
    // Each 16 KiB of a hello needs another record, which has a header of five bytes.
    let on_wire = |share: usize| (share + 5 * (share / 16_384)) as u64;
    for provider in [Provider::Keyshare, Provider::AwsLc] {
        let real = handshake(provider, Group::X25519, Group::X25519).await.unwrap();
        for [client, server] in [[1, 1], [800, 768], [1, LARGEST], [LARGEST, LARGEST]] {
            let group = sized(client, server);
            let made = handshake(provider, group, group).await.unwrap();
            assert_eq!(made.handshake_bytes_sent + 32, real.handshake_bytes_sent + on_wire(client));
            assert_eq!(
                made.handshake_bytes_received + 32,
                real.handshake_bytes_received + on_wire(server)
            );
            assert_eq!(
                (&*made.negotiated.group, made.negotiated.post_quantum),
                ("sized-kem", false)
            );
        }
    }
}

#[tokio::test]
async fn largest_share_survives_a_retry_with_the_largest_padding_and_a_ticket() {
    let (provider, group) = (Provider::Keyshare, sized(LARGEST, LARGEST));
    let (issued, target) = serve(TlsOptions::only(provider, group)).await;
    let client = Client::for_lab(provider, group, true, &issued, TIMEOUT).unwrap();
    let client = client.with_resumption().with_client_hello_bytes(16_000).unwrap();
    for kind in ["hello-retry", "resumed"] {
        let exchange = client.fetch(&target, &mut Vec::new()).await.unwrap();
        assert_eq!(exchange.handshake.negotiated.handshake_kind.name(), kind);
    }
}

#[tokio::test]
async fn share_of_the_wrong_length_is_refused_by_either_side() {
    for other in [sized(799, 768), sized(801, 768), sized(800, 767), sized(800, 769)] {
        let error = handshake(Provider::Keyshare, sized(800, 768), other).await.unwrap_err();
        let error = format!("{error:#}");
        assert!(
            error.contains("invalid key share") || error.contains("illegal parameter"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn ordinary_server_neither_takes_the_offer_nor_calls_it_post_quantum() {
    let (issued, target) = serve(TlsOptions::default()).await;
    let groups = Some(vec![sized(800, 768), Group::X25519]);
    let options = TlsOptions { groups, ..TlsOptions::default() };
    let client = Client::new(&options, Some(Roots::of(&issued).unwrap()), TIMEOUT).unwrap();
    let mut page = Vec::new();
    let exchange = client.fetch(&target, &mut page).await.unwrap();
    assert_eq!(exchange.handshake.negotiated.group, "X25519");
    assert!(String::from_utf8(page).unwrap().contains("offered no post-quantum group"));
}

#[test]
fn it_has_no_name_that_a_user_can_give_and_no_size_out_of_range() {
    assert!("sized-kem".parse::<Group>().is_err());
    assert!(Group::parse_list("X25519,sized-kem").is_err());
    for [client, server] in [[0, 1], [1, 0], [LARGEST + 1, 1], [1, LARGEST + 1]] {
        assert!(Group::sized(client, server).is_err());
    }
    assert_eq!([sized(3, 4).sizes_only(), Group::HYBRID.sizes_only()], [Some([3, 4]), None]);
}

#[test]
fn one_object_is_leaked_for_each_pair_of_sizes() {
    assert!(std::ptr::addr_eq(with_shares([5, 6]), with_shares([5, 6])));
    assert!(!std::ptr::addr_eq(with_shares([5, 6]), with_shares([6, 5])));
}
