//! Splits ASN.1 values into their parts and reassembles them, keeping unedited bytes unchanged.

use x509_parser::asn1_rs::{Any, FromBer};

pub(super) const INTEGER: u8 = 0x02;
pub(super) const OCTET_STRING: u8 = 0x04;
pub(super) const SEQUENCE: u8 = 0x30;

/// Returns the tag byte of the constructed, context-specific field that ASN.1 writes `[number]`.
pub(super) const fn context(number: u8) -> u8 {
    0xa0 | number
}

/// Splits `bytes` into the first ASN.1 value, with its tag and length, and the bytes that follow.
/// The parser accepts BER, because some PKCS#7 files use indefinite lengths.
pub(super) fn first(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (rest, _) = Any::from_ber(bytes).ok()?;
    Some(bytes.split_at(bytes.len() - rest.len()))
}

/// Splits `bytes` into consecutive ASN.1 values, or returns `None` if any value is malformed.
pub(super) fn split(mut bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let mut values = Vec::new();
    while !bytes.is_empty() {
        let value;
        (value, bytes) = first(bytes)?;
        values.push(value);
    }
    Some(values)
}

/// Returns the ASN.1 values inside a constructed value, or inside an OCTET STRING that wraps ASN.1.
pub(super) fn children(value: &[u8]) -> Option<Vec<&[u8]>> {
    split(Any::from_ber(value).ok()?.1.data)
}

pub(super) fn wrap(tag: u8, content: &[u8]) -> Vec<u8> {
    let mut value = yasna::construct_der(|writer| writer.write_bytes(content));
    value[0] = tag;
    value
}

pub(super) fn bit_string(bytes: &[u8]) -> Vec<u8> {
    yasna::construct_der(|writer| writer.write_bitvec_bytes(bytes, 8 * bytes.len()))
}

pub(super) fn object_identifier(arcs: &[u64]) -> Vec<u8> {
    let identifier = yasna::models::ObjectIdentifier::from_slice(arcs);
    yasna::construct_der(|writer| writer.write_oid(&identifier))
}

/// Returns a copy of the ASN.1 `value` with one nested value edited. `path` lists the child index
/// to follow at each depth, and `change` edits the children of the value at the end of `path`. All
/// enclosing lengths are encoded again.
pub(super) fn edit(
    value: &[u8],
    path: &[usize],
    change: impl FnOnce(&mut Vec<Vec<u8>>) -> Option<()>,
) -> Option<Vec<u8>> {
    let mut parts = Vec::from_iter(children(value)?.into_iter().map(<[u8]>::to_vec));
    match path.split_first() {
        Some((&index, below)) => parts[index] = edit(parts.get(index)?, below, change)?,
        None => change(&mut parts)?,
    }
    Some(wrap(value[0], &parts.concat()))
}
