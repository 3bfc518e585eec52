//! The CSV file, to which rows are added as runs end.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::columns::Row;
use super::sheet::{Sheet, csv_of};

/// It is locked while open, so that two sweeps never write one table.
pub struct TableFile {
    file: File,
    /// Its place, past any links, and where its last whole row ends. A stream has neither.
    stored: Option<(PathBuf, u64)>,
}

impl TableFile {
    /// A device or a pipe, which is only written.
    pub fn stream(file: File) -> TableFile {
        TableFile { file, stored: None }
    }

    /// Changes nothing that is there.
    pub fn open(path: &Path) -> io::Result<TableFile> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        // Some cluster file systems have no locks, which is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another sweep is writing it"));
        }
        let length = file.metadata()?.len();
        Ok(TableFile { file, stored: Some((fs::canonicalize(path)?, length)) })
    }

    pub fn is_empty(&self) -> bool {
        self.stored.as_ref().is_none_or(|(_, length)| *length == 0)
    }

    pub fn contents(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.stored.is_some() {
            self.file.rewind()?;
            self.file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// Makes it hold the sheet, ready for more rows.
    pub fn begin(&mut self, sheet: &Sheet) -> io::Result<()> {
        if self.stored.is_some() {
            self.rewrite(sheet)
        } else {
            self.file.write_all(&sheet.to_csv())
        }
    }

    pub fn add(&mut self, row: &Row) -> io::Result<()> {
        let line = csv_of([row]);
        let Some((_, length)) = &mut self.stored else { return self.file.write_all(&line) };
        self.file.seek(SeekFrom::Start(*length))?;
        // If the torn row cannot be removed either, resuming drops it.
        self.file.write_all(&line).inspect_err(|_| _ = self.file.set_len(*length))?;
        *length += line.len() as u64;
        Ok(())
    }

    /// Puts the rows in order, so that a table does not depend on which run ended first.
    pub fn rewrite(&mut self, sheet: &Sheet) -> io::Result<()> {
        let (old, new) = (self.contents()?, sheet.to_csv());
        let Some((place, length)) = &mut self.stored else { return Ok(()) };
        if old.starts_with(&new) || sheet.rows.is_empty() {
            overwrite(&mut self.file, &new)?;
        } else if let Ok(replaced) = replace(place, &new) {
            self.file = replaced;
        } else {
            // The folder takes no new file. Growing first, a full disk costs no row.
            let blanks = vec![b'\n'; new.len().saturating_sub(old.len())];
            self.file.write_all(&blanks).inspect_err(|_| _ = self.file.set_len(*length))?;
            overwrite(&mut self.file, &new)?;
        }
        *length = new.len() as u64;
        Ok(())
    }
}

fn overwrite(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}

/// By a rename, so that a crash leaves the old table or the new.
fn replace(place: &Path, bytes: &[u8]) -> io::Result<File> {
    let mut new =
        tempfile::Builder::new().prefix(".dcopc-").tempfile_in(place.with_file_name(""))?;
    new.as_file().set_permissions(fs::metadata(place)?.permissions())?;
    new.write_all(bytes)?;
    new.as_file().sync_all()?;
    let _ = new.as_file().try_lock();
    Ok(new.persist(place)?)
}
