//! Command-line flags and value parsers that several subcommands share.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use clap::error::ErrorKind;
use keyshare_endpoint::{Group, MlKem, Provider, Role, Roots, TlsOptions};
use keyshare_lab::units;
use miette::{Report, Result, ensure};

use crate::output::{explained, warn};

#[derive(Args)]
pub(crate) struct TlsArguments {
    /// Key exchange groups by IANA name, separated by "," or ":"
    #[arg(long, value_name = "LIST", value_parser = with_help(Group::parse_list))]
    // Spelling out `std::vec::Vec` keeps clap from treating the flag as a repeatable one.
    groups: Option<std::vec::Vec<Group>>,
    /// The rustls crypto provider: keyshare, or aws-lc to compare against
    #[arg(long, default_value = "keyshare", value_parser = with_help(Provider::from_str))]
    provider: Provider,
    /// The ML-KEM-768 library for Keyshare's provider: keyshare, pqcrypto or aws-lc [default:
    /// keyshare on x86-64 with AVX2 and ADX]
    #[arg(long, value_name = "LIBRARY", value_parser = with_help(MlKem::from_str))]
    ml_kem: Option<MlKem>,
}

impl TlsArguments {
    pub(crate) fn options(&self) -> TlsOptions {
        TlsOptions { provider: self.provider(), groups: self.groups.clone() }
    }

    /// Returns the provider that `--provider` and `--ml-kem` select together.
    ///
    /// Exits with a usage error if that provider cannot use that ML-KEM library. clap cannot make
    /// this check, because it depends on the values of two flags.
    pub(crate) fn provider(&self) -> Provider {
        let Some(ml_kem) = self.ml_kem else { return self.provider };
        self.provider.with_ml_kem(ml_kem).unwrap_or_else(|refusal| {
            let message = format!("--ml-kem {}\n", explained(&refusal));
            clap::Error::raw(ErrorKind::InvalidValue, message).exit()
        })
    }
}

/// Parses a timeout with a unit, such as `500ms` or `5s`, which must be from 1 ms to one day.
pub(crate) fn timeout(text: &str) -> Result<Duration> {
    let time = units::duration(text)?;
    let allowed = Duration::from_millis(1)..=Duration::from_secs(24 * 3600);
    ensure!(allowed.contains(&time), help = "use from 1ms to 86400s", "{text:?} is out of range");
    Ok(time)
}

/// Adapts a value parser for clap, so that clap's message includes the `help:` line of the error.
pub(crate) fn with_help<T>(
    parse: fn(&str) -> Result<T, Report>,
) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| parse(text).map_err(|error| explained(&error))
}

/// Reads the CA certificates to trust for peers in the role `peer`, and prints a warning for each
/// part of the file that is not used.
pub(crate) fn roots(path: &Path, peer: Role) -> Result<Roots> {
    let roots = Roots::from_file(path, peer)?;
    roots.warnings().iter().for_each(warn);
    Ok(roots)
}
