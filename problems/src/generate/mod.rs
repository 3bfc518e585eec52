//! Seeded random problems. One has the same costs in every format.

mod graph;
mod instance;
mod kinds;
#[cfg(test)]
mod tests;
mod write;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use crate::formats::Format;
use instance::Instance;

// clap hands a global flag's value to the parent command too, so these ids must not be the parent's.
#[derive(Args)]
#[command(
    subcommand_value_name = "KIND",
    subcommand_help_heading = "Kinds",
    disable_help_subcommand = true
)]
pub struct GenerateArgs {
    #[command(subcommand)]
    kind: kinds::Kind,
    /// The same seed and flags give the same problem
    #[arg(id = "SEED", long = "seed", global = true, default_value_t = 1, help_heading = "Output")]
    seed: u64,
    /// The file's format [default: by the extension of --output, else yaml]
    #[arg(
        id = "FORMAT",
        long = "format",
        global = true,
        ignore_case = true,
        help_heading = "Output"
    )]
    format: Option<Written>,
    /// Write to this file, rather than to standard output
    #[arg(id = "FILE", long = "output", short = 'o', global = true, help_heading = "Output")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Written {
    #[value(alias = "yml")]
    Yaml,
    #[value(alias = "xml")]
    Xcsp,
    Wcsp,
}

pub struct Generated {
    instance: Instance,
    format: Written,
}

impl GenerateArgs {
    pub fn output(&self) -> Option<&Path> {
        self.output.as_deref()
    }

    /// An error says what is wrong with the flags.
    pub fn generate(&self) -> Result<Generated, String> {
        let format = match (self.format, self.output().and_then(Format::of_extension)) {
            (Some(format), _) => format,
            (None, None | Some(Format::Yaml)) => Written::Yaml,
            (None, Some(Format::Xcsp)) => Written::Xcsp,
            (None, Some(Format::Wcsp)) => Written::Wcsp,
            (None, Some(Format::Dimacs)) => {
                return Err("a DIMACS graph has no costs: write a .yaml, .xml or .wcsp file".into());
            }
        };
        Ok(Generated { instance: self.kind.generate(&mut graph::Draws::new(self.seed))?, format })
    }
}

impl Generated {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.format {
            Written::Yaml => write::yaml(&self.instance, out),
            Written::Xcsp => write::xcsp(&self.instance, out),
            Written::Wcsp => write::wcsp(&self.instance, out),
        }
    }
}
