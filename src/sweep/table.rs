//! The CSV file: rows are added as runs end, and read back to resume.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;

use super::columns::{Columns, FORMAT, Row};
use super::plan::Plan;
use crate::report::words;

/// Of a cell that a message quotes.
const CELL_CHARS: usize = 40;

/// By their run's number, from 0.
pub type Rows = BTreeMap<usize, Row>;

/// What to do with a table that is there already.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Refuse,
    Resume,
    Overwrite,
}

/// It is locked while open, so that two sweeps never write one table.
pub struct Table {
    file: File,
    /// Where the last whole row ends; `None` in a stream.
    length: Option<u64>,
}

impl Table {
    /// A device or a pipe, which is only written.
    pub fn stream(file: File, plan: &Plan) -> io::Result<Table> {
        let mut table = Table { file, length: None };
        table.add(&plan.columns.header())?;
        Ok(table)
    }

    /// Also gives the rows that it holds.
    pub fn open(path: &Path, plan: &Plan, existing: Existing) -> io::Result<(Table, Rows)> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        // Some cluster file systems have no locks, which is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another sweep is writing it"));
        }
        let mut bytes = Vec::new();
        match existing {
            Existing::Refuse if file.metadata()?.len() > 0 => {
                let advice = "it exists; --resume completes it, and --overwrite replaces it";
                return Err(io::Error::other(advice));
            }
            Existing::Resume => _ = file.read_to_end(&mut bytes)?,
            _ => {}
        }
        let (rows, kept) = read(&bytes, plan).map_err(io::Error::other)?;
        file.set_len(kept.len() as u64)?;
        let mut table = Table { file, length: Some(kept.len() as u64) };
        match kept.last() {
            None => table.add(&plan.columns.header())?,
            Some(b'\n') => {}
            Some(_) => table.append(b"\n")?,
        }
        Ok((table, rows))
    }

    pub fn add(&mut self, row: &Row) -> io::Result<()> {
        let mut line = Vec::new();
        Table::write(&mut line, [row])?;
        self.append(&line)
    }

    fn append(&mut self, line: &[u8]) -> io::Result<()> {
        let written = self.file.write_all(line);
        match &mut self.length {
            Some(length) if written.is_ok() => *length += line.len() as u64,
            // If the torn row cannot be removed either, resuming drops it.
            Some(length) => _ = self.file.set_len(*length),
            None => {}
        }
        written
    }

    pub fn write<'a>(out: impl Write, rows: impl IntoIterator<Item = &'a Row>) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        rows.into_iter().try_for_each(|row| writer.write_record(row))?;
        writer.flush()
    }
}

/// No cell holds a line break, so what follows the last one is a row that was cut off as it was
/// written, unless it is whole and an editor dropped its line break.
fn without_torn_row<'a>(bytes: &'a [u8], columns: &Columns) -> &'a [u8] {
    let ends = bytes.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |end| end + 1);
    let mut last = csv::ReaderBuilder::new().has_headers(false).from_reader(&bytes[ends..]);
    match last.records().next() {
        Some(Ok(row)) if columns.is_whole(&row) => bytes,
        _ => &bytes[..ends],
    }
}

/// The rows, and the part of the file to keep.
fn read<'a>(bytes: &'a [u8], plan: &Plan) -> Result<(Rows, &'a [u8]), String> {
    const RESAVED: &str = "If a spreadsheet saved it, save it as UTF-8 with commas between the \
                           cells, the columns as they were, and numbers plain.";
    const DIFFERENT: &str = "it is the table of a different sweep: the models, problems, values, \
                             seeds, engine, threads and timeout must be the same";
    let columns = &plan.columns;
    let mut rows = Rows::new();
    if columns.names.join(",").as_bytes().starts_with(bytes) {
        return Ok((rows, &[]));
    }
    let kept = without_torn_row(bytes, columns);
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(kept);
    let malformed = |error: csv::Error| format!("{error}\n{RESAVED}");
    let header = reader.headers().map_err(malformed)?.clone();
    if !header.iter().take(2).eq(["format", "sweep"]) {
        return Err(format!(
            "it is not the table of a sweep, which begins `format,sweep`\n{RESAVED}"
        ));
    }
    let changed = (0..header.len().max(columns.names.len()))
        .find(|&at| header.get(at) != columns.names.get(at).map(String::as_str));
    // Counting the header, as a spreadsheet does.
    for (row, line) in reader.records().zip(2..) {
        let row = row.map_err(malformed)?;
        if row.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        if row.len() != header.len() {
            let (cells, due) = (words::counted(row.len() as u64, "cell"), header.len());
            return Err(format!("line {line} has {cells}, and the header has {due}"));
        }
        if &row[0] != FORMAT {
            let found = words::clipped(&row[0], CELL_CHARS);
            return Err(format!(
                "on line {line} its format is {found}, and this dcopc writes format {FORMAT}"
            ));
        }
        if row[1] != plan.fingerprint {
            return Err(DIFFERENT.into());
        }
        if let Some(at) = changed {
            let due = columns.names.get(at).map_or("absent".into(), |name| format!("`{name}`"));
            return Err(format!("its columns were changed: column {} should be {due}", at + 1));
        }
        if let Some(column) = columns.unreadable(&row) {
            let cell = words::clipped(columns.cell(&row, &column), CELL_CHARS);
            return Err(format!("line {line} has `{cell}` for `{column}`\n{RESAVED}"));
        }
        let number = columns.cell(&row, "run").parse::<usize>().ok();
        let number = number.filter(|number| (1..=plan.runs()).contains(number));
        if number.is_none_or(|number| rows.insert(number - 1, row).is_some()) {
            return Err(format!("line {line} has a run number that is wrong, or used before"));
        }
    }
    if changed.is_some() { Err(DIFFERENT.into()) } else { Ok((rows, kept)) }
}
