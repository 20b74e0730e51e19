//! The destination to which `keyshare get` writes the response body, as chosen by `--output`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub(super) enum Download {
    /// A temporary file, and the path that it is renamed to once the body is complete. A failed
    /// download therefore leaves an existing file at that path untouched.
    Pending(NamedTempFile, PathBuf),
    /// A device or named pipe, which is written to directly because a rename cannot replace it.
    Direct(File),
    Piped(Pipe),
    Discarded(io::Sink),
}

impl Download {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        if is_standard_output(path) {
            return Ok(Self::Piped(Pipe { reader_closed: false }));
        }
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|file| !file.is_file()) {
            return File::create(path).map(Self::Direct);
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        // `tempfile` would make the file private (mode 0600). Creating the file here gives it the
        // default permissions.
        let file = tempfile::Builder::new()
            .prefix(".keyshare-")
            .make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self::Pending(file, path))
    }

    pub(super) fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Pending(file, _) => file,
            Self::Direct(file) => file,
            Self::Piped(pipe) => pipe,
            Self::Discarded(sink) => sink,
        }
    }

    /// Returns whether a write can block indefinitely, as a write to a pipe or a device can.
    pub(super) fn may_block(&self) -> bool {
        matches!(self, Self::Direct(_) | Self::Piped(_))
    }

    /// Returns whether the program reading standard output closed the pipe early, as `head` does.
    pub(super) fn reader_closed(&self) -> bool {
        matches!(self, Self::Piped(Pipe { reader_closed: true }))
    }

    /// Renames the temporary file, if the body went to one, to the path that the user gave.
    pub(super) fn finish(self) -> io::Result<()> {
        if let Self::Pending(file, path) = self {
            file.persist(path)?;
        }
        Ok(())
    }
}

pub(super) fn is_standard_output(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A writer for standard output that remembers whether a write failed with a broken pipe.
pub(super) struct Pipe {
    reader_closed: bool,
}

impl Pipe {
    fn note_broken_pipe<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        result.inspect_err(|error| self.reader_closed = error.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.note_broken_pipe(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.note_broken_pipe(io::stdout().flush())
    }
}
