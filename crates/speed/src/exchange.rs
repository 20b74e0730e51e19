//! Times the parts of a key exchange through rustls's traits, with new keys on both sides each run.

use std::time::{Duration, Instant};

use rustls::NamedGroup;
use rustls::crypto::{CryptoProvider, SupportedKxGroup};

use crate::{Fallible, Timed, time};

pub(crate) type Group = &'static dyn SupportedKxGroup;

/// The part of a key exchange that is timed.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    /// The client generates its key pair and key share.
    Start,
    /// The server computes its key share and the shared secret, which is all of the server's work.
    Respond,
    /// The client computes the shared secret from the server's key share.
    Complete,
    /// The client generates its key share and later computes the secret. The two times are added.
    WholeClient,
}

impl Step {
    pub(crate) fn timed(self, group: Group) -> Timed {
        Box::new(move || match self {
            Self::Start => time(|| group.start()),
            Self::Respond => {
                let client = group.start()?;
                time(|| group.start_and_complete(client.pub_key()))
            }
            Self::Complete => Ok(client_times(group)?[1]),
            Self::WholeClient => Ok(client_times(group)?.into_iter().sum()),
        })
    }
}

/// Runs one key exchange, and returns the client's time to generate its key share and its time to
/// compute the secret. The server's work in between is not counted.
fn client_times(group: Group) -> Fallible<[Duration; 2]> {
    let start = Instant::now();
    let client = group.start()?;
    let starting = start.elapsed();
    let server = group.start_and_complete(client.pub_key())?;
    Ok([starting, time(|| client.complete(&server.pub_key))?])
}

pub(crate) fn group(provider: &CryptoProvider, name: NamedGroup) -> Option<Group> {
    provider.kx_groups.iter().copied().find(|group| group.name() == name)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Mutex;

    use rustls::Error;
    use rustls::crypto::aws_lc_rs::kx_group::X25519;
    use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange};

    use super::*;

    /// An X25519 group that records each client key share that it receives as a server.
    #[derive(Debug, Default)]
    struct Watched(Mutex<HashSet<Vec<u8>>>);

    impl SupportedKxGroup for Watched {
        fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
            X25519.start()
        }

        fn start_and_complete(&self, share: &[u8]) -> Result<CompletedKeyExchange, Error> {
            self.0.lock().unwrap().insert(share.into());
            X25519.start_and_complete(share)
        }

        fn name(&self) -> NamedGroup {
            NamedGroup::X25519
        }
    }

    #[test]
    fn every_run_has_a_new_client_key() {
        for step in [Step::Respond, Step::Complete, Step::WholeClient] {
            let group: &Watched = Box::leak(Box::default());
            let mut run = step.timed(group);
            (0..3).for_each(|_| _ = run().unwrap());
            assert_eq!(group.0.lock().unwrap().len(), 3);
        }
    }
}
