//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use same_file::is_same_file;
use tempfile::TempPath;

use super::{Done, Exit};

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
        Self::open(path).map_err(|error| cannot_write(path, error))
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
        placed.map_err(|error| cannot_write(&self.named, error))
    }

    pub fn write(path: &Path, text: &str) -> Done {
        let mut file = OutputFile::create(path)?;
        let written = file.writer.write_all(text.as_bytes());
        file.finish(written)
    }
}

pub fn cannot_write(path: &Path, error: io::Error) -> Exit {
    if is_standard_output(path) {
        return Exit::from_stdout(error);
    }
    Exit::Usage(format!("cannot write {}: {error}", path.display()))
}

fn is_standard_output(path: &Path) -> bool {
    ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].map(Path::new).contains(&path)
}

/// Whether it is written in place and never replaced: a device, a pipe, or a name such as
/// `/dev/stdout` for a file that the shell has opened.
pub fn is_stream(path: &Path) -> bool {
    let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    descriptors.iter().any(|name| path.starts_with(name))
        || (path.exists() && !path.is_file() && !path.is_dir())
}

pub fn open_stream(path: &Path) -> io::Result<File> {
    // Opened anew, it would have a position of its own, and what is printed would overwrite it.
    #[cfg(unix)]
    if is_standard_output(path) {
        return Ok(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?.into());
    }
    File::options().append(true).open(path)
}

/// The absolute place that a path names, past any links, whether or not a file is there yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    if path.exists() {
        return fs::canonicalize(path);
    }
    let path = std::path::absolute(path)?;
    let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !names_folder => Ok(fs::canonicalize(folder)?.join(name)),
        _ => Err(io::ErrorKind::IsADirectory.into()),
    }
}

/// Whether both are names of one regular file. Opening anything else, such as a pipe, could block.
fn is_one_file(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && is_same_file(one, other).unwrap_or(false)
}

/// Refuses an output that would change an input or replace another output, by whatever name.
pub fn require_distinct(inputs: &[&Path], outputs: &[&Path]) -> Done {
    for (at, &output) in outputs.iter().enumerate() {
        let name = output.display();
        if let Some(input) = inputs.iter().find(|input| is_one_file(output, input)) {
            let input = input.display();
            return Err(format!("cannot write {name}: it is the input {input}").into());
        }
        let shares_place = |other: &&Path| {
            let places = resolve(output).ok().zip(resolve(other).ok());
            !(is_stream(output) && is_stream(other)) && places.is_some_and(|(a, b)| a == b)
        };
        if outputs[..at].iter().any(shares_place) {
            return Err(format!("cannot write {name}: this command already writes it").into());
        }
    }
    Ok(())
}

/// The modules and Python sources in the folders of these files. Any may be an input of a command
/// whose reading was cut short.
pub fn sources_beside(files: &[&Path]) -> Vec<PathBuf> {
    let places = files.iter().flat_map(|file| [std::path::absolute(file), resolve(file)]).flatten();
    let entries = places.filter_map(|place| place.parent()?.read_dir().ok()).flatten().flatten();
    let is_source = |path: &PathBuf| path.extension().is_some_and(|it| it == "dcop" || it == "py");
    entries.map(|entry| entry.path()).filter(is_source).collect()
}
