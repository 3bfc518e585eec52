//! The flags that several subcommands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueHint;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::settings::SettingFlags;
use super::{Done, Exit, ranks, terminal};
use crate::api::{Engine, Format, Options, Problem};
use crate::driver::Request;
use crate::setup::{CheckedModel, Source, values};

/// Parses one of `all` from its word.
pub fn choice<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    word: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&choice| word(choice))).try_map(move |typed| {
        all.iter().copied().find(|&choice| word(choice) == typed).ok_or("no such choice")
    })
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as rounds=200")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

/// The options of one run.
#[derive(clap::Args)]
pub struct RequestFlags {
    /// Give a param a value; repeat it for several
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, help_heading = "Input")]
    pub set: Vec<(String, String)>,
    /// A constraint problem; repeat it for a pyDCOP problem in several files
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Input")]
    pub problem: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: ProblemFlags,
    #[command(flatten)]
    pub settings: SettingFlags,
    #[command(flatten)]
    pub execution: ExecutionFlags,
}

impl RequestFlags {
    /// Reads the params and the problem, and shows the reader's warnings.
    pub fn request(&self, model: &CheckedModel) -> Done<Request> {
        let (request, _) = self.read(model)?;
        request.warnings.iter().for_each(terminal::warning);
        Ok(request)
    }

    /// Also gives the files that the problem was read from. See also [`require_problem`].
    pub fn read(&self, model: &CheckedModel) -> Done<(Request, Vec<PathBuf>)> {
        let options = self.options()?;
        // A mistaken param is told before a large problem is read.
        let request = options.request(model)?;
        if self.problem.is_empty() {
            return Ok((request, Vec::new()));
        }
        let problem = Problem::from_files(&self.problem, self.reading.format, self.reading.colors)?;
        if model.reads_problem().is_none() {
            terminal::warning(format!("{} never reads the problem that it is given", model.name));
        }
        Ok((options.problem(&problem).request(model)?, problem.files().into()))
    }

    /// All but the problem.
    pub fn options(&self) -> Done<Options> {
        let options = self.settings.add_to(self.execution.options())?;
        Ok(self.set.iter().fold(options, |options, (param, value)| options.set(param, value)))
    }
}

/// Finds and checks a model, and shows its diagnostics.
pub fn checked_model(model: &Path) -> Done<CheckedModel> {
    checked_source(Source::find(model)?)
}

pub fn checked_source(source: Source) -> Done<CheckedModel> {
    let checked = CheckedModel::check(source);
    let (sources, diagnostics) = match &checked {
        Ok(model) => (&model.sources, &model.warnings),
        Err(rejected) => (&rejected.sources, &rejected.diagnostics),
    };
    terminal::tell(sources.render(diagnostics, terminal::colour()));
    checked.map_err(|_| Exit::Rejected)
}

pub fn require_problem(model: &CheckedModel, given: bool) -> Done {
    match model.reads_problem() {
        Some(location) if !given => Err(format!(
            "this model needs a problem, which it reads at {location}\n\
             Add `--problem FILE`, and for a .col graph `--colors K`."
        )
        .into()),
        _ => Ok(()),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct ProblemFlags {
    /// How many colours a DIMACS graph is to be coloured with
    #[arg(long, value_name = "K", requires = "problem")]
    pub colors: Option<u32>,
    /// The problem's format, where its extension does not tell
    #[arg(long, requires = "problem")]
    pub format: Option<Format>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Execution")]
pub struct ExecutionFlags {
    /// Compile to machine code, or interpret
    #[arg(long, default_value = "jit")]
    #[arg(value_parser = choice(Engine::ALL, Engine::word))]
    pub engine: Engine,
    /// End a run after so much wall time, such as 30s
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    pub timeout: Option<Duration>,
    /// End a run at so much memory, such as 4GiB [default: 80% of what the machine allows]
    #[arg(long, value_name = "SIZE", value_parser = values::bytes)]
    pub max_memory: Option<u64>,
}

impl ExecutionFlags {
    pub fn options(&self) -> Options {
        let sharers = ranks::job().map_or(1, |job| job.ranks_on_host());
        let options = Options::new().engine(self.engine).sharing_memory(sharers);
        let options = self.timeout.into_iter().fold(options, Options::timeout);
        self.max_memory.into_iter().fold(options, Options::max_memory)
    }
}
