//! Tests how an ML-KEM library is chosen, and that all the libraries interoperate.

use keyshare_kernels::Backend;
use keyshare_provider::{
    ALL_KX_GROUPS, MlKem, all_kx_groups_with, default_provider, hybrid_only_provider, kx_group,
    provider_with, provider_with_backend,
};
use rustls::crypto::{SupportedKxGroup, aws_lc_rs};
use rustls::version::TLS13;
use rustls::{HandshakeKind, NamedGroup, PeerMisbehaved};

use crate::outcome;
use crate::support::{Chain, Pair};

type Group = &'static dyn SupportedKxGroup;

const GROUPS: [NamedGroup; 2] = [NamedGroup::X25519MLKEM768, NamedGroup::MLKEM768];

fn choices() -> impl Iterator<Item = (Backend, MlKem)> {
    Backend::available().flat_map(|backend| MlKem::available().map(move |each| (backend, each)))
}

fn group_with((backend, ml_kem): (Backend, MlKem), name: NamedGroup) -> Group {
    let groups = all_kx_groups_with(backend, ml_kem).unwrap();
    *groups.iter().find(|group| group.name() == name).unwrap()
}

fn pqcrypto_runs() -> bool {
    #[cfg(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux"))]
    return is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt");
    #[cfg(not(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux")))]
    false
}

#[test]
fn default_is_ours_where_it_has_avx2_code_and_else_that_of_the_first_release() {
    for backend in Backend::available() {
        let is_portable =
            !cfg!(target_arch = "x86_64") || ["x86-64", "portable"].contains(&backend.name());
        let expected = match () {
            () if cfg!(feature = "mlkem") && !is_portable => MlKem::Keyshare,
            () if pqcrypto_runs() => MlKem::PqCrypto,
            () => MlKem::AwsLc,
        };
        assert_eq!(MlKem::default_for(backend), expected, "{backend:?}");
        let [default, chosen] =
            [provider_with_backend(backend), provider_with(backend, expected).unwrap()];
        assert_eq!(format!("{:?}", default.kx_groups), format!("{:?}", chosen.kx_groups));
    }
    assert_eq!(MlKem::available().next(), Some(MlKem::default_for(Backend::detect())));
}

#[test]
fn library_is_either_available_or_refused_with_a_way_out() {
    for (ml_kem, name, expected) in [
        (MlKem::Keyshare, "keyshare", cfg!(feature = "mlkem")),
        (MlKem::PqCrypto, "pqcrypto", pqcrypto_runs()),
        (MlKem::AwsLc, "aws-lc", true),
    ] {
        assert_eq!(ml_kem.name(), name);
        assert_eq!(MlKem::available().filter(|&each| each == ml_kem).count(), expected.into());
        let refusal = provider_with(Backend::detect(), ml_kem).err();
        assert_eq!(refusal.is_none(), expected, "{name}");
        assert_eq!(all_kx_groups_with(Backend::detect(), ml_kem).err(), refusal);

        let Some(message) = refusal.map(|refusal| refusal.to_string()) else { continue };
        let cause = match ml_kem {
            MlKem::Keyshare => "feature \"mlkem\"",
            _ if !cfg!(all(target_arch = "x86_64", target_os = "linux")) => "x86-64 Linux",
            _ if cfg!(feature = "pqcrypto") => "BMI2",
            _ => "feature \"pqcrypto\"",
        };
        assert!([name, cause, "\"aws-lc\""].iter().all(|it| message.contains(it)), "{message}");
    }
}

/// All libraries give the same results, so this test reads the library from the `Debug` output.
#[test]
fn every_group_holds_the_chosen_library_and_ours_the_chosen_backend() {
    for choice @ (backend, ml_kem) in choices() {
        let expected = match ml_kem {
            MlKem::Keyshare => format!("Some(Keyshare({backend:?}))"),
            other => format!("Some({other:?})"),
        };
        let default_group = provider_with(backend, ml_kem).unwrap().kx_groups[0];
        for group in GROUPS.map(|name| group_with(choice, name)).iter().chain([&default_group]) {
            assert!(format!("{group:?}").contains(&expected), "{group:?}");
        }
        let all = all_kx_groups_with(backend, ml_kem).unwrap().iter().map(|group| group.name());
        assert!(all.eq(ALL_KX_GROUPS.iter().map(|group| group.name())));
    }
}

#[test]
fn every_choice_agrees_with_every_other_and_with_rustls_in_both_roles() {
    let theirs = [aws_lc_rs::kx_group::X25519MLKEM768, aws_lc_rs::kx_group::MLKEM768];
    for peer in theirs {
        let ours = choices().map(|choice| group_with(choice, peer.name()));
        let groups = Vec::from_iter(ours.chain([peer]));
        for client in &groups {
            for server in &groups {
                let pending = client.start().unwrap();
                let answer = server.start_and_complete(pending.pub_key()).unwrap();
                let secret = pending.complete(&answer.pub_key).unwrap();
                let agree = secret.secret_bytes() == answer.secret.secret_bytes();
                assert!(agree, "{client:?}, {server:?}");
            }
        }
    }
}

#[test]
fn every_pairing_of_libraries_completes_a_handshake() {
    let chain = Chain::new(&rcgen::PKCS_ED25519);
    let provider = |ml_kem| provider_with(Backend::detect(), ml_kem).unwrap();
    let servers = MlKem::available().map(provider);
    for server in servers.chain([default_provider(), hybrid_only_provider()]) {
        for client in MlKem::available().map(provider) {
            let pair = Pair::of(chain.client(client, &[&TLS13]), chain.server(server.clone()));
            assert_eq!(outcome(pair), (NamedGroup::X25519MLKEM768, HandshakeKind::Full));
        }
    }
}

#[test]
fn key_that_fails_the_modulus_check_is_an_invalid_share_with_every_choice() {
    for group in choices().flat_map(|choice| GROUPS.map(|name| group_with(choice, name))) {
        let mut share = group.start().unwrap().pub_key().to_vec();
        share[..2].copy_from_slice(&3329_u16.to_le_bytes());
        let refusal = group.start_and_complete(&share).err();
        assert_eq!(refusal, Some(PeerMisbehaved::InvalidKeyShare.into()), "{group:?}");
    }
}

#[test]
fn share_of_wrong_length_is_invalid_with_every_choice() {
    for group in choices().flat_map(|choice| GROUPS.map(|name| group_with(choice, name))) {
        let client_share = group.start().unwrap().pub_key().to_vec();
        let server_share = group.start_and_complete(&client_share).unwrap().pub_key;
        let lengths: [fn(usize) -> usize; 5] =
            [|_| 0, |n| n - 32, |n| n - 1, |n| n + 1, |n| n + 32];
        for length in lengths {
            let resized = |share: &[u8]| {
                Vec::from_iter(share.iter().copied().cycle().take(length(share.len())))
            };
            let by_server = group.start_and_complete(&resized(&client_share)).err();
            let by_client = group.start().unwrap().complete(&resized(&server_share)).err();
            for refusal in [by_server, by_client] {
                assert_eq!(refusal, Some(PeerMisbehaved::InvalidKeyShare.into()), "{group:?}");
            }
        }
    }
}

/// Keyshare's ML-KEM takes its randomness from the provider, so its output would repeat if the
/// provider failed to draw fresh bytes.
#[test]
fn no_part_of_a_share_or_a_secret_repeats() {
    let chosen = choices().flat_map(|choice| GROUPS.map(|name| group_with(choice, name)));
    for group in chosen.chain([kx_group::X25519MLKEM768, kx_group::MLKEM768]) {
        let client = group.start().unwrap();
        let [first, second] = [(); 2].map(|()| {
            let answer = group.start_and_complete(client.pub_key()).unwrap();
            [group.start().unwrap().pub_key(), &answer.pub_key, answer.secret.secret_bytes()]
                .concat()
        });
        assert!(first.chunks(32).zip(second.chunks(32)).all(|(a, b)| a != b), "{group:?}");
    }
}
