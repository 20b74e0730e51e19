//! Reading the small files that users give us.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use miette::{Result, bail, miette};
use zeroize::Zeroizing;

const LIMIT_BYTES: usize = 1 << 20;

/// The text of a file of up to 1 MiB, less any byte-order mark. It may hold a key, so it is
/// wiped when dropped.
pub fn read_text(path: &Path) -> Result<Zeroizing<String>> {
    Ok(decode(&read_bytes(path)?))
}

/// The text in these bytes, which are UTF-8 unless a byte-order mark says otherwise.
pub fn decode(bytes: &[u8]) -> Zeroizing<String> {
    Zeroizing::new(encoding_rs::UTF_8.decode(bytes).0.into_owned())
}

/// The bytes of a file of up to 1 MiB, which are wiped when dropped.
pub fn read_bytes(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    // Sized once, since growing would leave copies behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(LIMIT_BYTES + 1));
    File::open(path)
        .and_then(|file| file.take(LIMIT_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            miette!(
                help = "check the path and its permissions",
                "cannot read {}: {error}",
                path.display()
            )
        })?;
    if bytes.len() > LIMIT_BYTES {
        bail!(
            help = "check that this is the file you meant",
            "{} is over the limit of 1 MiB",
            path.display()
        );
    }
    Ok(bytes)
}
