//! Computes the integrity tag of a QUIC Retry packet (RFC 9001, section 5.8).

use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

/// The fixed AES key for Retry integrity tags. The key and the nonce are public, because the tag
/// shows only that the sender saw the client's Initial packet.
const KEY: [u8; 16] = 0xbe0c690b9f66575a1d766b54e368c84e_u128.to_be_bytes();
const NONCE: [u8; 12] = *b"\x46\x15\x99\xd3\x5d\x63\x2b\xf2\x23\x98\x25\xbb";

pub(super) type Tag = [u8; 16];

/// Computes the integrity tag of a Retry packet. `original_id` is the destination connection ID of
/// the client's Initial packet, and `packet` is the Retry packet without the tag.
pub(super) fn tag(original_id: &[u8], packet: &[u8]) -> Tag {
    let covered = [&[original_id.len() as u8], original_id, packet].concat();
    let sealed = UnboundKey::new(&AES_128_GCM, &KEY).map(LessSafeKey::new).and_then(|key| {
        let nonce = Nonce::assume_unique_for_key(NONCE);
        key.seal_in_place_separate_tag(nonce, Aad::from(covered), &mut [])
    });
    let tag = sealed.ok().and_then(|tag| tag.as_ref().try_into().ok());
    tag.expect("AES-128-GCM takes a key of 16 bytes and gives a tag of 16")
}

#[cfg(test)]
mod tests {
    #[test]
    fn tag_is_that_of_the_example_in_rfc_9001() {
        let [id, packet] = ["8394c8f03e515708", "ff000000010008f067a5502a4262b5746f6b656e"]
            .map(|text| hex::decode(text).unwrap());
        assert_eq!(hex::encode(super::tag(&id, &packet)), "04a265ba2eff4d829058fb3f0f2496ba");
    }
}
