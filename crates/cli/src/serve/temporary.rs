//! Temporary certificates for a server that was started without `--cert`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use keyshare_endpoint::{Identity, Name, TemporaryCa};
use miette::{Context, IntoDiagnostic, Result};
use tempfile::NamedTempFile;

use super::Arguments;
use crate::output::{shell_word, this_program};

/// Generates temporary certificates for loopback, the listening address and each `--name`. Also
/// returns a file with their root certificate, which is deleted when it is dropped.
pub(super) fn issue(arguments: &Arguments) -> Result<(Vec<Identity>, NamedTempFile)> {
    let (mut names, address) = (Name::loopback(), arguments.listen.ip());
    let listening = (!address.is_unspecified()).then(|| address.to_string().parse()).transpose()?;
    for name in listening.iter().chain(&arguments.name) {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    let TemporaryCa { root, identities } = TemporaryCa::new(&names)?;
    let root = tempfile::Builder::new()
        .prefix("keyshare-ca-")
        .suffix(".pem")
        .tempfile()
        .and_then(|mut file| file.write_all(root.as_bytes()).map(|()| file))
        .into_diagnostic()
        .wrap_err("cannot save a temporary CA; give --cert and --key instead")?;
    Ok((identities, root))
}

/// Returns the message that shows how to connect to the server while trusting the file `root`.
pub(super) fn usage_hint(mut address: SocketAddr, root: &Path, http3: bool) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let [page, json] = ["", "connection.json"]
        .map(|path| shell_word(format!("https://{address}/{path}").as_ref()));
    let (root, days) = (shell_word(root), TemporaryCa::DAYS);
    let flag = if http3 { " --http3" } else { "" };
    format!(
        "The certificate is temporary, and lasts {days} days. Try:\n  \
         {} get {page} --ca {root}{flag}\n  \
         curl --cacert {root} {json}\n\
         or open the page in a browser, which will warn that it does not know the issuer.",
        this_program()
    )
}
