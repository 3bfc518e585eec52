//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use super::{Done, Exit};
use crate::setup::paths::{is_stream, open_stream, resolve};

/// The temporary files of the outputs that are being written.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary files, and then ends the process by `exit`, which runs no destructor.
pub fn abandon(exit: impl FnOnce()) {
    // While it is held, no other file is begun.
    let paths = unfinished();
    paths.iter().for_each(|path| _ = fs::remove_file(path));
    exit();
}

/// It is written under a temporary name beside its place, which dropping it removes.
pub struct OutputFile {
    named: PathBuf,
    writer: BufWriter<File>,
    /// From where to where it moves. A device or a pipe is written directly.
    rename: Option<(TempPath, PathBuf)>,
}

impl OutputFile {
    pub fn create(path: &Path) -> Done<OutputFile> {
        Self::open(path).map_err(|error| Exit::cannot_write(path, error))
    }

    /// Fails as `create` would, but leaves nothing behind if the process is then killed.
    pub fn probe(path: &Path) -> Done {
        // Closing a pipe would tell its reader that all is written.
        if is_stream(path) { Ok(()) } else { OutputFile::create(path).map(drop) }
    }

    fn open(path: &Path) -> io::Result<OutputFile> {
        let (file, rename) = if is_stream(path) {
            (open_stream(path)?, None)
        } else {
            let place = resolve(path)?;
            let folder = place.parent().ok_or(io::ErrorKind::IsADirectory)?;
            let mut unfinished = unfinished();
            unfinished.retain(|path| path.exists());
            let temporary = tempfile::Builder::new()
                .prefix(".dcopc-")
                .make_in(folder, |name| File::create_new(name))?;
            unfinished.push(temporary.path().to_owned());
            if let Ok(existing) = fs::metadata(path) {
                // A rename would replace even a file that is protected from writing.
                File::options().write(true).open(&place)?;
                temporary.as_file().set_permissions(existing.permissions())?;
            }
            let (file, temporary) = temporary.into_parts();
            (file, Some((temporary, place)))
        };
        Ok(OutputFile { named: path.to_owned(), writer: BufWriter::new(file), rename })
    }

    pub fn writer(&mut self) -> &mut BufWriter<File> {
        &mut self.writer
    }

    /// Puts it in its place, if `written` says that all went well.
    pub fn finish(mut self, written: io::Result<()>) -> Done {
        let placed = written.and_then(|()| self.writer.flush()).and_then(|()| {
            let Some((temporary, place)) = self.rename else { return Ok(()) };
            self.writer.get_ref().sync_all()?;
            Ok(temporary.persist(place)?)
        });
        placed.map_err(|error| Exit::cannot_write(&self.named, error))
    }

    pub fn write(path: &Path, text: &str) -> Done {
        let mut file = OutputFile::create(path)?;
        let written = file.writer.write_all(text.as_bytes());
        file.finish(written)
    }
}
