//! Configuration snippets that enable X25519MLKEM768 in common servers, and keep classical groups
//! for older clients. `crates/cli/tests/interop/recipes.rs` tests the snippets on the real
//! programs.

use serde::Serialize;

/// Instructions for enabling the hybrid key exchange X25519MLKEM768 in one server program.
#[derive(Debug, Serialize)]
pub struct Recipe {
    /// The name of the server program, such as `nginx`.
    pub software: &'static str,
    /// The oldest version of the program that accepts the configuration, and the TLS library it
    /// needs.
    pub least_version: &'static str,
    /// The configuration file and section in which the lines belong.
    pub place: &'static str,
    /// The configuration lines that enable the hybrid key exchange.
    pub lines: &'static [&'static str],
}

/// The instructions for enabling X25519MLKEM768 in web servers and reverse proxies.
pub const WEB_RECIPES: &[Recipe] = &[
    Recipe {
        software: "nginx",
        least_version: "1.11.0, built with OpenSSL 3.5 or later",
        place: "the http block of nginx.conf, in place of every other ssl_ecdh_curve",
        lines: &["ssl_ecdh_curve X25519MLKEM768:X25519:prime256v1:secp384r1;"],
    },
    Recipe {
        software: "HAProxy",
        least_version: "2.2, built with OpenSSL 3.5 or later",
        place: "the global section of haproxy.cfg, with no curves or ecdhe on any bind line",
        lines: &["ssl-default-bind-curves X25519MLKEM768:X25519:prime256v1:secp384r1"],
    },
    Recipe {
        software: "Apache",
        least_version: "2.4.8, built with OpenSSL 3.5 or later",
        place: "each VirtualHost with SSLEngine on, in place of any other Groups or Curves",
        lines: &["SSLOpenSSLConfCmd Groups X25519MLKEM768:X25519:prime256v1:secp384r1"],
    },
    Recipe {
        software: "Caddy",
        least_version: "2.10.0",
        place: "the site's block of the Caddyfile, or only its curves line if the site has a tls block",
        lines: &["tls {", "    curves x25519mlkem768 x25519 secp256r1 secp384r1", "}"],
    },
];

/// The instructions for enabling X25519MLKEM768 in SMTP servers.
pub const SMTP_RECIPES: &[Recipe] = &[Recipe {
    software: "Postfix",
    least_version: "3.10, built with OpenSSL 3.5 or later",
    place: "main.cf",
    lines: &["tls_eecdh_auto_curves = X25519MLKEM768 X25519 X448 prime256v1 secp384r1 secp521r1"],
}];

/// The instructions for enabling X25519MLKEM768 in IMAP and POP3 servers.
pub const MAILBOX_RECIPES: &[Recipe] = &[Recipe {
    software: "Dovecot",
    least_version: "2.3, built with OpenSSL 3.5 or later",
    place: "dovecot.conf or conf.d/10-ssl.conf, in place of any other ssl_curve_list",
    lines: &["ssl_curve_list = X25519MLKEM768:X25519:prime256v1:secp384r1"],
}];

/// The instructions for enabling X25519MLKEM768 in PostgreSQL.
pub const POSTGRES_RECIPES: &[Recipe] = &[Recipe {
    software: "PostgreSQL",
    least_version: "18, built with OpenSSL 3.5 or later",
    place: "postgresql.conf, in place of any ssl_ecdh_curve",
    lines: &["ssl_groups = 'X25519MLKEM768:X25519:prime256v1:secp384r1'"],
}];
