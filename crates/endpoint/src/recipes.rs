//! The lines of configuration that turn the hybrid on in common servers.

use serde::Serialize;

/// How to turn X25519MLKEM768 on in one program.
#[derive(Debug, Serialize)]
pub struct Recipe {
    /// The program's name.
    pub software: &'static str,
    /// The oldest version in which the lines work.
    pub least_version: &'static str,
    /// Where the lines go.
    pub place: &'static str,
    /// The lines themselves.
    pub lines: &'static [&'static str],
}

/// These are for servers that speak TLS from the first byte.
pub const WEB_RECIPES: &[Recipe] = &[Recipe {
    software: "nginx",
    least_version: "1.11.0, built with OpenSSL 3.5 or later",
    place: "in the http block of nginx.conf",
    lines: &["ssl_ecdh_curve X25519MLKEM768:X25519:prime256v1:secp384r1;"],
}];
/// These are for mail servers.
pub const SMTP_RECIPES: &[Recipe] = &[];
/// These are for IMAP and POP3.
pub const MAILBOX_RECIPES: &[Recipe] = &[];
/// These are for PostgreSQL.
pub const POSTGRES_RECIPES: &[Recipe] = &[];
