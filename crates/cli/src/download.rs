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
    Piped(Pipe),
    Discarded(io::Sink),
}

impl Download {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        if is_standard_output(path) {
            return Ok(Self::Piped(Pipe { reader_left: false }));
        }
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
            Self::Piped(pipe) => pipe,
            Self::Discarded(sink) => sink,
        }
    }

    pub(crate) fn may_block(&self) -> bool {
        matches!(self, Self::Direct(_) | Self::Piped(_))
    }

    /// Whether the body went to a reader that has had enough, such as `head`.
    pub(crate) fn reader_left(&self) -> bool {
        matches!(self, Self::Piped(Pipe { reader_left: true }))
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        if let Self::Pending(file, path) = self {
            file.persist(path)?;
        }
        Ok(())
    }
}

pub(crate) fn is_standard_output(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Standard output.
pub(crate) struct Pipe {
    reader_left: bool,
}

impl Pipe {
    fn watch<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        result.inspect_err(|error| self.reader_left = error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.watch(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.watch(io::stdout().flush())
    }
}
