//! Builds a QEMU guest's initramfs. It holds the running executable, `tc`, their libraries, kernel
//! modules, and a payload: bytes that the caller passes to the program in the guest.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use super::kernel::{Kernel, Source};
use super::{MODULES, PAYLOAD, missing_requirements};
use crate::{Error, Subsystem, programs};

pub(super) const PROGRAM: &str = "/init";
/// The folder in the virtual machine that holds `tc`, netem's jitter distribution table and the
/// shared libraries.
pub(super) const TOOLS: &str = "/tools";
const JITTER_TABLE: &str = "paretonormal.dist";

/// The kernel and the initramfs that a QEMU virtual machine boots. The initramfs is an unnamed
/// temporary file, so it does not outlive this process.
pub struct Image {
    pub(super) kernel: Kernel,
    pub(super) archive: File,
    fingerprint: String,
}

impl Image {
    /// Builds a boot image for a QEMU virtual machine. It holds this program, the `payload` bytes
    /// that the program will receive there, and the kernel modules of the named TCP congestion
    /// controls.
    ///
    /// If `KEYSHARE_KERNEL` is set, the kernel comes from that folder, which must have `boot` and
    /// `lib/modules`. Otherwise Debian's kernel is used, and is downloaded once into `cache` with
    /// `apt-get`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Missing`] for the first thing that the host lacks, as listed by
    /// [`missing_requirements`].
    pub fn build(
        cache: &Path,
        congestion_controls: &[&str],
        payload: &[u8],
    ) -> Result<Self, Error> {
        missing_requirements(cache).into_iter().next().map_or(Ok(()), Err)?;
        let kernel = Source::find(cache)?.fetch(cache)?;
        let files = contents(&kernel, congestion_controls)?;
        let pack = || {
            let mut hash = Sha256::new_with_prefix(fs::read(&kernel.image)?);
            let archive = tempfile::tempfile()?;
            let mut output = BufWriter::new(&archive);
            let folders = files.keys().flat_map(|name| name.ancestors().skip(1));
            for folder in
                folders.filter(|folder| folder.parent().is_some()).collect::<BTreeSet<_>>()
            {
                append(&mut output, folder, cpio::newc::ModeFileType::Directory, &[])?;
            }
            let read = files.iter().map(|(name, source)| (name.as_path(), fs::read(source)));
            for (name, bytes) in read.chain([(Path::new(PAYLOAD), Ok(payload.to_vec()))]) {
                let bytes = bytes?;
                hash.update(&bytes);
                append(&mut output, name, cpio::newc::ModeFileType::Regular, &bytes)?;
            }
            cpio::newc::trailer(output)?.flush()?;
            io::Result::Ok((archive, hex::encode(hash.finalize())))
        };
        let (archive, fingerprint) =
            pack().map_err(Subsystem::Guest.failed_to("pack the guest's files"))?;
        Ok(Self { kernel, archive, fingerprint })
    }

    /// Returns a SHA-256 hash of the kernel and of every file in the image. A run of the virtual
    /// machine can be reproduced exactly only with an image that has the same hash.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Image")
            .field("kernel", &self.kernel.image)
            .field("fingerprint", &self.fingerprint)
            .finish_non_exhaustive()
    }
}

/// Returns a map from the path of each file in the virtual machine to the file on the host that
/// supplies it.
fn contents(
    kernel: &Kernel,
    congestion_controls: &[&str],
) -> Result<BTreeMap<PathBuf, PathBuf>, Error> {
    let inside = |folder: &str, file: PathBuf| {
        (Path::new(folder).join(file.file_name().unwrap_or_default()), file)
    };
    // The program is read through `/proc`, because a rebuild may have replaced the file on disk.
    let (program, tc) =
        (PathBuf::from(format!("/proc/{}/exe", std::process::id())), programs::tc()?);
    let mut files = BTreeMap::new();
    for executable in [&program, &tc] {
        // `ldd` fails on a static program, which needs nothing.
        let needs = programs::output_of("ldd", Command::new(programs::ldd()?).arg(executable));
        for line in needs.unwrap_or_default().lines() {
            let named = line.trim().rsplit_once(" (").map_or("", |(named, _address)| named);
            match named.split_once(" => ").unwrap_or((named, named)) {
                (loader, file) if loader.starts_with('/') => {
                    files.insert(loader.into(), file.into())
                }
                (name, file) if file.starts_with('/') => {
                    files.insert(Path::new(TOOLS).join(name), file.into())
                }
                _ => None,
            };
        }
    }
    let tables =
        ["lib/*/tc", "lib*/tc", "share/tc"].map(|folder| format!("{folder}/{JITTER_TABLE}"));
    let table = tables.iter().find_map(|table| programs::matching(Path::new("/usr"), table).pop());
    files.extend(table.into_iter().chain([tc]).map(|file| inside(TOOLS, file)));

    let modules = ["drivers/net/veth".into(), "net/sched/sch_netem".into()].into_iter();
    let modules =
        modules.chain(congestion_controls.iter().map(|name| format!("net/ipv4/tcp_{name}")));
    files.extend(modules.filter_map(|name| kernel.module(&name)).map(|file| inside(MODULES, file)));
    files.insert(PROGRAM.into(), program);
    Ok(files)
}

fn append(
    archive: &mut impl Write,
    name: &Path,
    kind: cpio::newc::ModeFileType,
    bytes: &[u8],
) -> io::Result<()> {
    let entry =
        cpio::NewcBuilder::new(&name.to_string_lossy()).mode(0o755).set_mode_file_type(kind);
    let mut entry = entry.write(archive, bytes.len().try_into().map_err(io::Error::other)?);
    entry.write_all(bytes)?;
    entry.finish().map(drop)
}
