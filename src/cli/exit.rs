//! The ways in which the command can end early.

use std::io;
use std::path::Path;

use dcop_runtime::outcome::Status;

use super::{Done, terminal};
use crate::api::Error;
use crate::setup::paths;

pub enum Exit {
    /// Bad flags, or a file that cannot be read or written. It has yet to be told.
    Usage(String),
    /// The reader of standard output has gone, and wants nothing more.
    ClosedPipe,
    // These have been told already.
    Misused,
    Rejected,
    Failed,
    TimedOut,
    Interrupted,
}

impl Exit {
    pub fn from_stdout(error: io::Error) -> Exit {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Exit::ClosedPipe,
            _ => Exit::Usage(format!("cannot write to standard output: {error}")),
        }
    }

    pub fn cannot_write(path: &Path, error: io::Error) -> Exit {
        if paths::is_standard_output(path) {
            return Exit::from_stdout(error);
        }
        Exit::Usage(Error::Write(path.into(), error).to_string())
    }

    /// For a run whose end has been told.
    pub fn after(status: Status) -> Done {
        match status {
            Status::Finished | Status::Until => Ok(()),
            Status::Error | Status::Memory => Err(Exit::Failed),
            Status::Timeout => Err(Exit::TimedOut),
            Status::Interrupted => Err(Exit::Interrupted),
        }
    }

    pub fn code(&self) -> u8 {
        match self {
            Exit::ClosedPipe => 0,
            Exit::Rejected => 1,
            Exit::Usage(_) | Exit::Misused => 2,
            Exit::Failed => 3,
            Exit::TimedOut => 124,
            Exit::Interrupted => 130,
        }
    }

    pub fn report(self) -> u8 {
        if let Exit::Usage(message) = &self {
            terminal::error(message);
        }
        self.code()
    }
}

impl From<String> for Exit {
    fn from(message: String) -> Exit {
        Exit::Usage(message)
    }
}

impl From<Error> for Exit {
    fn from(error: Error) -> Exit {
        match error {
            Error::Write(path, error) => Exit::cannot_write(&path, error),
            Error::Memory(why) => {
                terminal::error(format!("{why}\n`--max-memory` sets it."));
                Exit::Failed
            }
            Error::Cancelled => {
                terminal::error(error);
                Exit::Interrupted
            }
            Error::Model(_) | Error::Input(_) | Error::System(_) => Exit::Usage(error.to_string()),
        }
    }
}
