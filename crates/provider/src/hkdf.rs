//! HKDF (RFC 5869) over the HMAC of aws-lc-rs, keyed once for each secret.
//!
//! The HKDF of aws-lc-rs repeats the extraction and the keying for every output. That takes up to
//! eight runs of the hash's compression function, where this module takes two.

use std::sync::OnceLock;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::digest;
use aws_lc_rs::hmac::{self, Algorithm, Key};
use rustls::crypto::hmac::Tag;
use rustls::crypto::tls13::{self, HkdfExpander, OkmBlock, OutputLengthError};
use zeroize::{Zeroize, Zeroizing};

pub(crate) static SHA256: Hkdf =
    Hkdf { algorithm: &hmac::HMAC_SHA256, without_psk: &SHA256_WITHOUT_PSK };
pub(crate) static SHA384: Hkdf =
    Hkdf { algorithm: &hmac::HMAC_SHA384, without_psk: &SHA384_WITHOUT_PSK };

static SHA256_WITHOUT_PSK: OnceLock<WithoutPsk> = OnceLock::new();
static SHA384_WITHOUT_PSK: OnceLock<WithoutPsk> = OnceLock::new();

/// The longest HMAC message that HKDF-Expand builds on the stack. It has room for the previous
/// output block, any label of the TLS key schedule, and a transcript hash.
const INLINE_MESSAGE_LEN: usize = 160;

pub(crate) struct Hkdf {
    algorithm: &'static Algorithm,
    without_psk: &'static OnceLock<WithoutPsk>,
}

impl Hkdf {
    fn key(&self, bytes: &[u8]) -> Key {
        Key::new(*self.algorithm, bytes)
    }

    fn zeros(&self) -> &'static [u8] {
        &[0; OkmBlock::MAX_LEN][..self.algorithm.tag_len()]
    }

    fn extract(&self, salt: &Key, secret: &[u8]) -> Expander {
        Expander(self.key(sign(salt, secret, &mut block())))
    }

    fn without_psk(&self) -> &'static WithoutPsk {
        self.without_psk.get_or_init(|| WithoutPsk::new(self))
    }
}

impl tls13::Hkdf for Hkdf {
    fn extract_from_zero_ikm(&self, salt: Option<&[u8]>) -> Box<dyn HkdfExpander> {
        match salt {
            Some(_) => self.extract_from_secret(salt, self.zeros()),
            None => Box::new(self.without_psk()),
        }
    }

    fn extract_from_secret(&self, salt: Option<&[u8]>, secret: &[u8]) -> Box<dyn HkdfExpander> {
        // HMAC pads its key with zeros, so an empty salt is the RFC's default.
        let (salt, known) = (salt.unwrap_or_default(), self.without_psk());
        Box::new(match verify_slices_are_equal(salt, known.salt.as_ref()) {
            Ok(()) => self.extract(&known.keyed_salt, secret),
            Err(_) => self.extract(&self.key(salt), secret),
        })
    }

    fn expander_for_okm(&self, okm: &OkmBlock) -> Box<dyn HkdfExpander> {
        Box::new(Expander(self.key(okm.as_ref())))
    }

    fn hmac_sign(&self, key: &OkmBlock, message: &[u8]) -> Tag {
        Tag::new(sign(&self.key(key.as_ref()), message, &mut block()))
    }
}

/// The start of the TLS 1.3 key schedule for a handshake without a pre-shared key (PSK). Up to the
/// salt of the handshake secret, that schedule is public and the same for every connection (RFC
/// 8446, section 7.1), so it is computed once. `docs/provider.md` gives the time that this saves.
struct WithoutPsk {
    early_secret: Expander,
    /// The encoded `HkdfLabel` with which the early secret is expanded to `salt`.
    info: Vec<u8>,
    salt: OkmBlock,
    keyed_salt: Key,
}

impl WithoutPsk {
    fn new(hkdf: &Hkdf) -> Self {
        let early_secret = hkdf.extract(&hkdf.key(&[]), hkdf.zeros());
        let hash = digest(hkdf.algorithm.digest_algorithm(), &[]);
        let length = hash.as_ref().len() as u8;
        let info = [&[0, length, 13][..], b"tls13 derived", &[length], hash.as_ref()].concat();
        let salt = early_secret.expand_block(&[&info]);
        Self { early_secret, info, keyed_salt: hkdf.key(salt.as_ref()), salt }
    }
}

impl HkdfExpander for &WithoutPsk {
    fn expand_slice(&self, info: &[&[u8]], output: &mut [u8]) -> Result<(), OutputLengthError> {
        self.early_secret.expand_slice(info, output)
    }

    fn expand_block(&self, info: &[&[u8]]) -> OkmBlock {
        if info.iter().copied().flatten().eq(&self.info) {
            return self.salt.clone();
        }
        self.early_secret.expand_block(info)
    }

    fn hash_len(&self) -> usize {
        self.early_secret.hash_len()
    }
}

/// A secret that is ready for HKDF-Expand, held as HMAC's keyed inner and outer hash states. aws-lc
/// wipes those states when they are dropped.
struct Expander(Key);

impl Expander {
    /// Fills `output` by HKDF-Expand. The caller must ensure that `output` is at most 255 hash
    /// blocks long.
    fn fill(&self, info: &[&[u8]], output: &mut [u8]) {
        // The message is the previous block, the info and a counter. It is in one piece because
        // signing in parts allocates, and returns a tag that cannot be wiped.
        let hash_len = self.hash_len();
        let length = hash_len + info.iter().map(|part| part.len()).sum::<usize>() + 1;
        let (mut inline, mut spilled) = ([0; INLINE_MESSAGE_LEN], Vec::new());
        let message = inline.get_mut(..length).unwrap_or_else(|| {
            spilled.resize(length, 0);
            &mut spilled
        });
        let mut end = hash_len;
        for part in info {
            message[end..][..part.len()].copy_from_slice(part);
            end += part.len();
        }

        let mut block = block();
        for (counter, chunk) in (1..=u8::MAX).zip(output.chunks_mut(hash_len)) {
            message[end] = counter;
            if counter == 1 {
                sign(&self.0, &message[hash_len..], &mut block);
            } else {
                message[..hash_len].copy_from_slice(&block[..hash_len]);
                sign(&self.0, message, &mut block);
                message[..hash_len].zeroize();
            }
            chunk.copy_from_slice(&block[..chunk.len()]);
        }
    }
}

impl HkdfExpander for Expander {
    fn expand_slice(&self, info: &[&[u8]], output: &mut [u8]) -> Result<(), OutputLengthError> {
        if output.len() > usize::from(u8::MAX) * self.hash_len() {
            return Err(OutputLengthError);
        }
        self.fill(info, output);
        Ok(())
    }

    fn expand_block(&self, info: &[&[u8]]) -> OkmBlock {
        let output = &mut block()[..self.hash_len()];
        self.fill(info, output);
        OkmBlock::new(output)
    }

    fn hash_len(&self) -> usize {
        self.0.algorithm().tag_len()
    }
}

type Block = Zeroizing<[u8; OkmBlock::MAX_LEN]>;

fn block() -> Block {
    Zeroizing::new([0; OkmBlock::MAX_LEN])
}

fn sign<'a>(key: &Key, message: &[u8], tag: &'a mut Block) -> &'a [u8] {
    hmac::sign_to_buffer(key, message, &mut **tag).expect("a block holds the tag of any hash")
}
