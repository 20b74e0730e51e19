//! Where `get` puts a body.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub(crate) enum Download {
    /// Takes the place of the file at the path once it is whole, so that a failure loses nothing.
    Pending(NamedTempFile, PathBuf),
    /// A device or a pipe, which cannot be replaced.
    Direct(File),
    Discarded(io::Sink),
}

impl Download {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|file| !file.is_file()) {
            return File::create(path).map(Self::Direct);
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        // Made by us, so that it has the usual permissions and not those of a secret.
        let file = tempfile::Builder::new()
            .prefix(".keyshare-")
            .make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self::Pending(file, path))
    }

    pub(crate) fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Pending(file, _) => file,
            Self::Direct(file) => file,
            Self::Discarded(sink) => sink,
        }
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        if let Self::Pending(file, path) = self {
            file.persist(path)?;
        }
        Ok(())
    }
}
