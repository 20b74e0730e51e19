//! Reads and writes PEM text.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use miette::{Report, Result, bail, ensure, miette};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use zeroize::Zeroizing;

const BEGIN: &str = "-----BEGIN ";
const END: &str = "-----END ";
const DASHES: &str = "-----";
pub(super) const DAMAGED: &str = "the file is damaged; copy or export it again";
/// A base64 decoder that accepts input with or without `=` padding, which some tools leave out.
pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// One block of a PEM file, from a BEGIN line to the matching END line.
pub(super) struct Section<'a> {
    /// The position of the block in the file, counted from 1.
    pub(super) number: usize,
    pub(super) label: String,
    body: &'a str,
}

/// Splits PEM text into all its blocks, whatever their labels. PEM libraries are not used here,
/// because they silently skip a block whose BEGIN line is damaged, is indented, or follows other
/// text on the same line, as in files joined by `cat`.
pub(super) fn sections(text: &str) -> Result<Vec<Section<'_>>> {
    let mut pieces = text.split(BEGIN);
    refuse_stray_markers(pieces.next().unwrap_or_default(), 1)?;
    let section = |(number, piece)| {
        let (label, rest) = str::split_once(piece, DASHES).unwrap_or((piece, ""));
        // An overlong label could contain key material, so it must never reach an error message.
        if label.len() > 40 || label.contains(['\n', '\r']) {
            return Err(bad_block(number));
        }
        let Some((body, after)) = rest.split_once(&format!("{END}{label}{DASHES}")) else {
            bail!(help = DAMAGED, "PEM block {number} has no END line");
        };
        refuse_stray_markers(after, number + 1)?;
        Ok(Section { number, label: label.to_ascii_uppercase(), body })
    };
    (1..).zip(pieces).map(section).collect()
}

/// Returns whether the text has DER, UTF-16 or bare base64 outside its PEM blocks, which suggests
/// that a file in another format was joined to it.
pub(super) fn has_data_outside_blocks(text: &str) -> bool {
    // The base64 of a certificate always begins with "MI".
    let is_base64 = |line: &str| line.starts_with("MI") && line.len() >= 60 && !line.contains(' ');
    let is_binary = |c: char| c <= '\u{6}';
    let mut pieces = text.split(BEGIN);
    let mut outside =
        pieces.next().into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once(END)?.1)));
    outside.any(|text| text.contains(is_binary) || text.lines().map(str::trim).any(is_base64))
}

/// Fails if the text between PEM blocks has a damaged BEGIN or END line. A word processor may turn
/// hyphens into dashes, and a careless copy may leave hyphens out.
fn refuse_stray_markers(between_blocks: &str, number: usize) -> Result<()> {
    let is_marker = |line: &str| {
        let words = line.trim_start_matches(['-', '\u{2013}', '\u{2014}']);
        let has =
            |word: &str| words.get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word));
        words.len() < line.len() && (has("BEGIN") || has("END "))
    };
    ensure!(
        !between_blocks.split(['\n', '\r']).map(str::trim).any(is_marker),
        help = "begin each block with five hyphens and capitals, as in -----BEGIN CERTIFICATE-----",
        "PEM block {number} has a bad BEGIN line"
    );
    Ok(())
}

/// Returns the error for a malformed PEM block. The decoder's message is left out, because it can
/// quote the file, which may hold a private key.
fn bad_block(number: usize) -> Report {
    miette!(help = DAMAGED, "PEM block {number} has a bad BEGIN line or bad base64")
}

impl Section<'_> {
    /// Decodes the block's base64. The decoder is not constant-time, so the block must hold no
    /// secret.
    pub(super) fn content(&self) -> Result<Vec<u8>> {
        let compact = String::from_iter(self.body.split_whitespace());
        BASE64.decode(compact).map_err(|_| bad_block(self.number))
    }

    /// Decodes the block as a private key, using rustls's constant-time base64 decoder.
    fn private_key(&self) -> Result<Zeroizing<PrivateKeyDer<'static>>> {
        let Self { label, body, .. } = self;
        let mut block = Zeroizing::new(String::with_capacity(body.len() + 200));
        block.extend([BEGIN, label, DASHES, "\n"]);
        block.extend(body.split_whitespace());
        block.extend(["\n", END, label, DASHES, "\n"]);
        let key = PrivateKeyDer::from_pem_slice(block.as_bytes());
        key.map(Zeroizing::new).map_err(|_| bad_block(self.number))
    }
}

pub(super) fn private_key(text: &str) -> Result<Zeroizing<PrivateKeyDer<'static>>> {
    const LABELS: [&str; 3] = ["PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY"];
    if text.contains("BEGIN ENCRYPTED PRIVATE KEY") || text.contains("Proc-Type: 4,ENCRYPTED") {
        bail!(
            help = "decrypt it with `openssl pkey -in FILE -out key.pem`",
            "the key is encrypted"
        );
    }
    let mut keys = sections(text)?;
    keys.retain(|block| LABELS.contains(&block.label.as_str()));
    match &keys[..] {
        [key] => key.private_key(),
        [] => bail!(
            help = "give a file with a BEGIN PRIVATE KEY block; `openssl pkey -inform der` converts DER",
            "no PEM private key found"
        ),
        _ => bail!(help = "keep only the leaf's key in it", "there is more than one private key"),
    }
}

pub(super) fn encode(certificates: &[CertificateDer<'_>]) -> String {
    certificates.iter().map(|der| encode_block("CERTIFICATE", der)).collect()
}

pub(super) fn encode_block(label: &str, content: &[u8]) -> String {
    let style = ::pem::EncodeConfig::new().set_line_ending(::pem::LineEnding::LF);
    ::pem::encode_config(&::pem::Pem::new(label, content), style)
}
