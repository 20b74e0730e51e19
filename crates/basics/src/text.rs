//! Reads the files that users supply, with a limit on their size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use miette::{Result, miette};
use zeroize::Zeroizing;

/// Reads a text file of up to 1 MiB and strips any byte-order mark. The file may hold a private
/// key, so the text is zeroized when dropped.
pub fn read_text(path: &Path) -> Result<Zeroizing<String>> {
    read_long_text(path, 1)
}

/// Reads a text file of up to `limit_mib` MiB and strips any byte-order mark. The text is zeroized
/// when dropped.
pub fn read_long_text(path: &Path, limit_mib: u64) -> Result<Zeroizing<String>> {
    Ok(decode(&read_up_to(path, limit_mib)?))
}

/// Decodes bytes as UTF-8, or as UTF-16 if they start with its byte-order mark. Invalid sequences
/// become U+FFFD.
pub fn decode(bytes: &[u8]) -> Zeroizing<String> {
    Zeroizing::new(encoding_rs::UTF_8.decode(bytes).0.into_owned())
}

/// Reads a binary file of up to 1 MiB. The bytes are zeroized when dropped.
pub fn read_bytes(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    read_up_to(path, 1)
}

fn read_up_to(path: &Path, limit_mib: u64) -> Result<Zeroizing<Vec<u8>>> {
    let limit = limit_mib << 20;
    let read = || -> io::Result<_> {
        let file = File::open(path)?;
        let stated = file.metadata()?.len();
        if stated > limit {
            return Ok(None);
        }
        // Reallocating would leave copies of a private key in memory. A pipe reports no size, so
        // the buffer always starts with at least 1 MiB, which holds any key.
        let mut bytes = Zeroizing::new(Vec::with_capacity(stated.max(1 << 20) as usize + 1));
        file.take(limit + 1).read_to_end(&mut bytes)?;
        Ok(Some(bytes).filter(|bytes| bytes.len() as u64 <= limit))
    };
    let bytes = read().map_err(|error| {
        miette!(
            help = "check the path and its permissions",
            "cannot read {}: {error}",
            path.display()
        )
    })?;
    bytes.ok_or_else(|| {
        miette!(
            help = "check that this is the file you meant",
            "{} is over the limit of {limit_mib} MiB",
            path.display()
        )
    })
}
