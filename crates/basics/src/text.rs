//! Reading the files that users give us.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use miette::{Result, miette};
use zeroize::Zeroizing;

/// The text of a file of up to 1 MiB, less any byte-order mark. It may hold a key, so it is
/// wiped when dropped.
pub fn read_text(path: &Path) -> Result<Zeroizing<String>> {
    read_long_text(path, 1)
}

/// The same for a file of up to `limit_mib` MiB.
pub fn read_long_text(path: &Path, limit_mib: u64) -> Result<Zeroizing<String>> {
    Ok(decode(&read_up_to(path, limit_mib)?))
}

/// The text in these bytes, which are UTF-8 unless a byte-order mark says otherwise.
pub fn decode(bytes: &[u8]) -> Zeroizing<String> {
    Zeroizing::new(encoding_rs::UTF_8.decode(bytes).0.into_owned())
}

/// The bytes of a file of up to 1 MiB, which are wiped when dropped.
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
        // Growing would leave copies behind. A pipe states no size, so it gets room for any key.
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
