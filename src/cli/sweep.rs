//! `dcopc sweep MODEL...`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::ValueHint;
use dcop_runtime::instant::Time;
use dcop_runtime::settings::{Advance, Protocol, Window};

use super::flags::{self, ExecutionFlags, ProblemFlags, SettingFlags};
use super::output::{self, OutputFile};
use super::progress::Progress;
use super::{Done, Exit, ranks, terminal};
use crate::driver::Request;
use crate::formats::Format;
use crate::mpi::Terms;
use crate::report::{page, words};
use crate::setup::{Model, values};
use crate::sweep::{
    self, Design, Existing, Factor, Instance, Means, Plan, ProblemSet, Row, Rows, Table,
};

const EXAMPLES: &str = "\
Every setting but --seed may be given several values, with commas between them. Within a string
for --set, write a comma as `\\,`.

Examples:
  dcopc sweep dsa mgm --problem graphs/ --colors 3 --set p=0.3,0.7 --seeds 30 --csv runs.csv
  dcopc sweep retransmit --loss 0,0.1,0.3 --seeds 10 --report sweep.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// .dcop files, or the names of bundled models
    #[arg(required = true, value_name = "MODEL", value_hint = ValueHint::FilePath)]
    models: Vec<PathBuf>,
    /// Run each combination with so many seeds, counting from --seed or 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    seeds: Option<u32>,
    /// Runs at a time [default: the cores, divided by --threads]
    #[arg(long, short, value_name = "N", value_parser = values::threads)]
    jobs: Option<usize>,
    /// Deal the runs out to the ranks of the MPI job that started it
    #[arg(long)]
    pub mpi: bool,
    /// Values for a param, in each model that has it; repeat it for several
    #[arg(long, value_name = "NAME=A,B,...", value_parser = flags::assignment)]
    #[arg(help_heading = "Input")]
    set: Vec<(String, String)>,
    /// A problem, or a folder of problems to average over; repeat it for several
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath, help_heading = "Input")]
    problem: Vec<PathBuf>,
    #[command(flatten)]
    reading: ProblemFlags,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    execution: ExecutionFlags,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct OutputFlags {
    /// Write a table with one row for each run
    #[arg(long, value_name = "FILE.csv", value_hint = ValueHint::FilePath)]
    csv: Option<PathBuf>,
    /// Do only the runs that the table lacks
    #[arg(long, requires = "csv", conflicts_with = "overwrite")]
    resume: bool,
    /// Replace the table if there is one
    #[arg(long, requires = "csv")]
    overwrite: bool,
    /// Write a page with the means and the anytime curves
    #[arg(long, value_name = "FILE.html", value_hint = ValueHint::FilePath)]
    report: Option<PathBuf>,
    /// Show no means and no progress bar
    #[arg(long, short)]
    quiet: bool,
}

pub fn main(args: Args) -> Done {
    let plan = Plan::new(args.design()?)?;
    let interrupt = &plan.design.base.limits.interrupt;
    super::signals::catch(interrupt)?;
    if let Some(job) = ranks::job() {
        ranks::confirm(job, &plan.design.base, Terms::of_sweep(&plan))?;
        if !job.leads() {
            return Ok(job.serve(&plan, args.jobs().min(plan.runs()))?);
        }
    }
    let [csv, report] = [&args.output.csv, &args.output.report].map(Option::as_deref);
    let problems = plan.design.sets.iter().flat_map(|set| &set.instances);
    let models = args.models.iter().map(PathBuf::as_path);
    let inputs: Vec<_> = problems.map(|it| it.path.as_path()).chain(models).collect();
    output::require_distinct(&inputs, &Vec::from_iter(csv.into_iter().chain(report)))?;
    report.map(OutputFile::probe).transpose()?;

    let rows = args.fill(&plan, csv)?;
    let means = Means::of(&plan, &rows);
    let reported = report.map(|path| OutputFile::write(path, &page::of_sweep(&means)));
    let printed = if args.output.quiet { Ok(()) } else { terminal::print(means.render()) };
    reported.transpose()?;
    printed?;
    if interrupt.load(Ordering::Relaxed) && rows.len() < plan.runs() {
        let advice = match csv {
            None => "",
            Some(_) if args.output.overwrite => "; --resume in place of --overwrite completes it",
            Some(_) => "; the same command with --resume completes it",
        };
        terminal::error(format!("the sweep was interrupted{advice}"));
        return Err(Exit::Interrupted);
    }
    Ok(())
}

impl Args {
    fn design(&self) -> Done<Design> {
        let models: Vec<Model> =
            self.models.iter().map(|it| flags::checked_model(it)).collect::<Done<_>>()?;
        for model in &models {
            flags::require_problem(model, !self.problem.is_empty())?;
        }
        if !self.problem.is_empty() && models.iter().all(|model| model.reads_problem().is_none()) {
            return Err("--problem is given, but no model reads a problem".to_owned().into());
        }
        let mut params = Vec::<(String, Vec<String>)>::new();
        for (name, values) in &self.set {
            let values = listed(values);
            match params.iter_mut().find(|(known, _)| known == name) {
                Some((_, known)) => known.extend(values),
                None => params.push((name.clone(), values)),
            }
        }
        let is_parallel = self.settings.protocol.iter().any(|&it| it != Protocol::Sequential);
        if is_parallel && self.execution.threads.is_none() {
            terminal::warning(
                "in a sweep, a protocol has one thread unless --threads gives it more",
            );
        }
        let threads = Some(self.execution.threads.unwrap_or(1));
        Ok(Design {
            models,
            sets: self
                .problem
                .iter()
                .map(|path| self.problem_set(path))
                .collect::<Result<_, _>>()?,
            params,
            settings: factors(&self.settings),
            first_seed: self.settings.seed,
            seeds: self.seeds,
            base: Request { threads, ..self.execution.request() },
        })
    }

    /// In a folder, a file that cannot be read costs only its own runs.
    fn problem_set(&self, path: &Path) -> Result<ProblemSet, String> {
        let name = path.display().to_string();
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            let entries =
                path.read_dir().and_then(|it| it.map(|entry| Ok(entry?.path())).collect());
            files = entries.map_err(|error| format!("cannot read {name}: {error}"))?;
            files.retain(|file| {
                let is_hidden = file.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
                let has_format = self.reading.format.or(Format::of_extension(file)).is_some();
                has_format && !is_hidden && !file.is_dir()
            });
            files.sort();
        }
        let load = |file: &PathBuf| Instance {
            path: file.clone(),
            problem: self.reading.load(std::slice::from_ref(file)),
        };
        let instances: Vec<_> = files.iter().map(load).collect();
        let mut errors = instances.iter().filter_map(|instance| instance.problem.as_ref().err());
        if instances.iter().all(|instance| instance.problem.is_err()) {
            let none = || format!("{name} holds no .col, .yaml, .yml, .xml, .xcsp or .wcsp file");
            return Err(errors.next().cloned().unwrap_or_else(none));
        }
        errors.for_each(|error| {
            terminal::warning(format!("{error}\nIts runs are marked `invalid`."))
        });
        let objectives = instances.iter().flat_map(|it| &it.problem).map(|it| it.objective());
        if objectives.collect::<HashSet<_>>().len() > 1 {
            terminal::warning(format!("the means of {name} mix costs with utilities to maximise"));
        }
        Ok(ProblemSet { name, instances })
    }

    fn jobs(&self) -> usize {
        let cores = ranks::job().map_or_else(dcop_runtime::parallel::cores, |job| job.own_cores());
        self.jobs.unwrap_or((cores / self.execution.threads.unwrap_or(1)).max(1))
    }

    /// Does the runs that the table lacks, and gives all rows.
    fn fill(&self, plan: &Plan, csv: Option<&Path>) -> Done<Rows> {
        let failed = |error| match csv {
            Some(path) => output::cannot_write(path, error),
            None => format!("cannot start a thread: {error}").into(),
        };
        let existing = match self.output {
            OutputFlags { resume: true, .. } => Existing::Resume,
            OutputFlags { overwrite: true, .. } => Existing::Overwrite,
            _ => Existing::Refuse,
        };
        let open = |path| {
            if output::is_stream(path) {
                return Ok((Table::stream(output::open_stream(path)?, plan)?, Rows::new()));
            }
            Table::open(path, plan, existing)
        };
        let (mut table, rows) = csv.map(open).transpose().map_err(failed)?.unzip();
        let mut rows = rows.unwrap_or_default();
        let missing: Vec<_> = (0..plan.runs()).filter(|run| !rows.contains_key(run)).collect();

        let (jobs, begun) = (self.jobs().min(missing.len()), AtomicUsize::new(0));
        let next = || missing.get(begun.fetch_add(1, Ordering::Relaxed)).copied();
        let mut progress = Progress::new(self.output.quiet);
        progress.set_length(missing.len() as u64);
        let resumed = rows.len();
        let take = |finished: Option<(usize, Row)>| {
            if let Some((run, row)) = finished {
                table.iter_mut().try_for_each(|table| table.add(&row))?;
                rows.insert(run, row);
            }
            let [done, all] = [rows.len(), plan.runs()].map(|runs| words::count(runs as u64));
            progress.update((rows.len() - resumed) as u64, || format!("{done} of {all} runs"));
            Ok(())
        };
        let executed = match ranks::job() {
            Some(job) => job.deal(plan, &next, jobs, take),
            None => sweep::execute(plan, &next, jobs, take),
        };
        executed.map_err(failed)?;

        // In order, a table does not depend on which run ended first.
        if let Some(path) = csv.filter(|path| !output::is_stream(path)) {
            let mut sorted = OutputFile::create(path)?;
            let header = plan.columns.header();
            let written = Table::write(sorted.writer(), [&header].into_iter().chain(rows.values()));
            sorted.finish(written)?;
        }
        Ok(rows)
    }
}

/// The values between commas. One that follows a backslash is part of a value.
fn listed(text: &str) -> Vec<String> {
    let mut values = Vec::<String>::new();
    for piece in text.split(',') {
        match values.pop_if(|last| last.ends_with('\\')) {
            Some(last) => values.push(format!("{},{piece}", &last[..last.len() - 1])),
            None => values.push(piece.into()),
        }
    }
    values
}

fn factors(flags: &SettingFlags) -> Vec<Factor> {
    fn plain(value: impl ToString) -> (String, String) {
        (value.to_string(), value.to_string())
    }
    fn time(ns: i64) -> (String, String) {
        (Time(ns).to_string(), ns.to_string())
    }
    let window = |window| match window {
        Window::Count(count) => plain(count),
        Window::Span(ns) => plain(Time(ns)),
    };
    let advance = |advance| match advance {
        Advance::Adaptive => plain("adaptive"),
        Advance::Probability(p) => plain(p),
    };
    vec![
        Factor::setting("clock", &flags.clock, |it| plain(it.word()), |it| &mut it.clock),
        Factor::setting("until", &flags.until, time, |it| &mut it.until),
        Factor::setting("latency", &flags.latency, time, |it| &mut it.latency),
        Factor::setting("jitter", &flags.jitter, time, |it| &mut it.jitter),
        Factor::setting("loss", &flags.loss, plain, |it| &mut it.loss),
        Factor::setting("protocol", &flags.protocol, |it| plain(it.word()), |it| &mut it.protocol),
        Factor::setting("window", &flags.window, window, |it| &mut it.window),
        Factor::setting("advance", &flags.advance, advance, |it| &mut it.advance),
        Factor::setting("forecast", &flags.forecast, |it| plain(it.word()), |it| &mut it.forecast),
    ]
}
