//! The lines that turn X25519MLKEM768 on in common servers, and keep classical groups for older
//! clients. The tests in `crates/cli/tests/interop/recipes.rs` give them to the real programs.

use serde::Serialize;

/// How to turn the hybrid on in one program.
#[derive(Debug, Serialize)]
pub struct Recipe {
    /// The name of the program.
    pub software: &'static str,
    /// The oldest version in which the lines work, and the library that it needs.
    pub least_version: &'static str,
    /// Where the lines go.
    pub place: &'static str,
    /// The lines of configuration.
    pub lines: &'static [&'static str],
}

/// The recipes for web servers and reverse proxies.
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

/// The recipes for servers of SMTP.
pub const SMTP_RECIPES: &[Recipe] = &[Recipe {
    software: "Postfix",
    least_version: "3.10, built with OpenSSL 3.5 or later",
    place: "main.cf",
    lines: &["tls_eecdh_auto_curves = X25519MLKEM768 X25519 X448 prime256v1 secp384r1 secp521r1"],
}];

/// The recipes for servers of IMAP and POP3.
pub const MAILBOX_RECIPES: &[Recipe] = &[Recipe {
    software: "Dovecot",
    least_version: "2.3, built with OpenSSL 3.5 or later",
    place: "dovecot.conf or conf.d/10-ssl.conf, in place of any other ssl_curve_list",
    lines: &["ssl_curve_list = X25519MLKEM768:X25519:prime256v1:secp384r1"],
}];

/// The recipes for servers that speak PostgreSQL's protocol.
pub const POSTGRES_RECIPES: &[Recipe] = &[Recipe {
    software: "PostgreSQL",
    least_version: "18, built with OpenSSL 3.5 or later",
    place: "postgresql.conf, in place of any ssl_ecdh_curve",
    lines: &["ssl_groups = 'X25519MLKEM768:X25519:prime256v1:secp384r1'"],
}];
