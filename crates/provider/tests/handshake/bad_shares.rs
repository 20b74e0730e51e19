//! Tests that both a client and a server answer a bad key share with an `illegal_parameter` alert.

use std::fmt;

use keyshare_provider::{ALL_KX_GROUPS, kx_group};
use rcgen::PKCS_ED25519;
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::version::TLS13;
use rustls::{Error, NamedGroup, PeerMisbehaved};

use crate::ours;
use crate::support::Pair;

type Group = &'static dyn SupportedKxGroup;
type Corrupt = dyn Fn(&mut Vec<u8>) + Send + Sync;

#[test]
fn share_of_wrong_length_is_refused_in_every_group() {
    for &group in ALL_KX_GROUPS {
        for by_client in [true, false] {
            let lengths: [fn(usize) -> usize; 5] =
                [|_| 1, |n| n / 2, |n| n - 1, |n| n + 1, |n| n + 32];
            for length in lengths {
                assert_illegal_parameter(group, by_client, move |share| {
                    share.resize(length(share.len()), 9)
                });
            }
        }
    }
}

#[test]
fn every_x25519_point_with_an_all_zero_result_is_refused() {
    let near_p = |low| std::array::from_fn(|i| [low, 0xff, 0x7f][i.div_ceil(30)]);
    let small = |low| std::array::from_fn(|i| if i == 0 { low } else { 0 });
    let of_order_8 = [
        "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800",
        "5f9c95bca3508c24b1d0b1559c83ef5b04445cc4581c8e86d8224eddd09f1157",
    ]
    .map(|hex| std::array::from_fn(|i| u8::from_str_radix(&hex[2 * i..][..2], 16).unwrap()));
    let points: [[u8; 32]; 5] = [small(0), small(1), near_p(0xec), near_p(0xed), near_p(0xee)];

    for mut point in points.into_iter().chain(of_order_8) {
        for ignored_bit in [0, 0x80] {
            point[31] |= ignored_bit;
            for group in [kx_group::X25519MLKEM768, kx_group::X25519] {
                for by_client in [true, false] {
                    assert_illegal_parameter(group, by_client, move |share| {
                        *share.last_chunk_mut().unwrap() = point
                    });
                }
            }
        }
    }
}

#[test]
fn nist_point_off_its_curve_is_refused() {
    for group in [kx_group::SECP256R1MLKEM768, kx_group::SECP384R1MLKEM1024] {
        for by_client in [true, false] {
            assert_illegal_parameter(group, by_client, |share| share[40] ^= 1);
        }
    }
}

/// Only the client's share is corrupted here. The server's share is an ML-KEM ciphertext, and any
/// ciphertext of the right length is valid.
#[test]
fn ml_kem_coefficient_out_of_range_is_refused_in_every_group() {
    for (group, start, coefficients) in [
        (kx_group::X25519MLKEM768, 0, 768),
        (kx_group::SECP256R1MLKEM768, 65, 768),
        (kx_group::SECP384R1MLKEM1024, 97, 1024),
        (kx_group::MLKEM768, 0, 768),
        (kx_group::MLKEM1024, 0, 1024),
    ] {
        for index in [0, 1, coefficients - 2, coefficients - 1] {
            for value in [3329_u32, 4095] {
                let pair = (value << (12 * (index % 2))).to_le_bytes();
                assert_illegal_parameter(group, true, move |share| {
                    share[start + index / 2 * 3..][..3].copy_from_slice(&pair[..3])
                });
            }
        }
    }
}

/// A key exchange group that makes a valid key share, and corrupts it with a callback before
/// sending.
struct Corrupter(Group, Box<Corrupt>);

impl fmt::Debug for Corrupter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

struct CorruptedShare(NamedGroup, Vec<u8>);

impl SupportedKxGroup for Corrupter {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let mut share = self.0.start()?.pub_key().to_vec();
        self.1(&mut share);
        Ok(Box::new(CorruptedShare(self.name(), share)))
    }

    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let mut completed = self.0.start_and_complete(client_share)?;
        self.1(&mut completed.pub_key);
        Ok(completed)
    }

    fn name(&self) -> NamedGroup {
        self.0.name()
    }
}

impl ActiveKeyExchange for CorruptedShare {
    fn complete(self: Box<Self>, _: &[u8]) -> Result<SharedSecret, Error> {
        panic!("the corrupted share was accepted")
    }

    fn pub_key(&self) -> &[u8] {
        &self.1
    }

    fn group(&self) -> NamedGroup {
        self.0
    }
}

fn assert_illegal_parameter(
    group: Group,
    by_client: bool,
    corrupt: impl Fn(&mut Vec<u8>) + Send + Sync + 'static,
) {
    let corrupter = ours(Box::leak(Box::new(Corrupter(group, Box::new(corrupt)))));
    let (client, server) =
        if by_client { (corrupter, ours(group)) } else { (ours(group), corrupter) };
    let mut pair = Pair::new(client, server, &PKCS_ED25519, &TLS13);
    assert_eq!(pair.connect(), Err(PeerMisbehaved::InvalidKeyShare.into()), "{group:?}");

    // The refusing side must end with a plaintext alert record: fatal (2), illegal_parameter (47).
    let (refuser, mut wire) = (if by_client { &mut pair.server } else { &mut pair.client }, vec![]);
    refuser.write_tls(&mut wire).unwrap();
    assert!(wire.ends_with(&[21, 3, 3, 0, 2, 2, 47]), "{wire:?}");
}
