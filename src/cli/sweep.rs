//! `dcopc sweep MODEL...`.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::ValueHint;
use dcop_runtime::instant::Time;
use dcop_runtime::settings::{Column, MAX_THREADS, Overrides, Protocol, SettingKey, Value};

use super::flags::{self, ExecutionFlags, ProblemFlags};
use super::output::{self, OutputFile};
use super::progress::Progress;
use super::settings::SettingFlags;
use super::{Done, Exit, ranks, show, survey, terminal};
use crate::driver::{Engine, Request};
use crate::experiment::sweep::resume::{self, Changes};
use crate::experiment::sweep::{self, Design, Factor, Means, Outline, Plan, Row, Sheet, Table};
use crate::mpi::Terms;
use crate::report::words;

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
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    jobs: Option<u16>,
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
    let mut inputs = args.models.clone();
    let plan = args.design(&mut inputs).and_then(|design| Ok(Plan::new(design)?));
    if let Ok(plan) = &plan {
        super::signals::catch(&plan.design.base.limits.interrupt)?;
        if let Some(job) = ranks::job() {
            ranks::confirm(job, &plan.design.base, Terms::of_sweep(plan))?;
            if !job.leads() {
                return Ok(job.serve(plan, args.jobs().min(plan.runs()))?);
            }
        }
    }
    let [csv, report] = args.output.paths();
    let complete = args.complete_table(plan.as_ref());
    let outputs = Vec::from_iter(csv.into_iter().chain(report));
    if let Some(sheet) = &complete {
        inputs.extend(show::possible_inputs(sheet, &outputs));
        output::require_distinct(&paths(&inputs), &outputs)?;
        return show::present(&Means::of(sheet), report, args.output.quiet);
    }
    let plan = plan?;
    output::require_distinct(&paths(&inputs), &outputs)?;
    report.map(OutputFile::probe).transpose()?;

    plan.replaced_settings().iter().for_each(terminal::warning);
    let sheet = args.fill(&plan)?;
    show::present(&Means::of(&sheet), report, args.output.quiet)?;
    if sheet.rows.len() < plan.runs() {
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

fn paths(files: &[PathBuf]) -> Vec<&Path> {
    files.iter().map(PathBuf::as_path).collect()
}

impl OutputFlags {
    fn paths(&self) -> [Option<&Path>; 2] {
        [&self.csv, &self.report].map(Option::as_deref)
    }
}

impl Args {
    /// Adds the files that it reads to `inputs`.
    fn design(&self, inputs: &mut Vec<PathBuf>) -> Done<Design> {
        let mut models = Vec::new();
        for path in &self.models {
            let model = flags::checked_model(path)?;
            inputs.extend(model.files());
            flags::require_problem(&model, !self.problem.is_empty())?;
            models.push(model);
        }
        if !self.problem.is_empty() && models.iter().all(|model| model.reads_problem().is_none()) {
            return Err("--problem is given, but no model reads a problem".to_owned().into());
        }
        let sequential = Value::Word(Protocol::Sequential.word());
        let is_parallel = self.given(SettingKey::Protocol).iter().any(|&it| it != sequential);
        if is_parallel && self.given(SettingKey::Threads).is_empty() {
            terminal::warning(
                "in a sweep, a protocol has one thread unless --threads gives it more",
            );
        }
        let overrides = Overrides { threads: self.fixed().threads.or(Some(1)), ..self.fixed() };
        let base = Request { overrides, ..self.execution.request() };
        let Outline { reading, params, settings, options, .. } = self.outline();
        let outputs = Vec::from_iter(self.output.paths().into_iter().flatten());
        let own = [paths(inputs), outputs.clone()].concat();
        let sets = survey::problem_sets(&self.problem, reading, &base.limits, &own)?;
        for instance in sets.iter().flat_map(|set| &set.instances) {
            let pulled_in = instance.survey.iter().flat_map(|survey| &survey.files);
            inputs.extend(pulled_in.map(PathBuf::from).chain([instance.path.clone()]));
            if instance.survey.is_err() {
                inputs.extend(output::sources_beside(&[&outputs[..], &[&instance.path]].concat()));
            }
        }
        let memory = self.execution.max_memory.map(|bytes| ("max-memory", bytes.to_string()));
        Ok(Design {
            models,
            sets,
            reading,
            params,
            settings,
            first_seed: self.fixed().seed,
            seeds: self.seeds,
            base,
            execution_flags: self.execution_flags().into_iter().chain(memory).collect(),
            options,
        })
    }

    fn given(&self, key: SettingKey) -> &[Value] {
        self.settings.0.iter().find(|(given, _)| *given == key).map_or(&[], |(_, values)| values)
    }

    /// The settings that are no factors.
    fn fixed(&self) -> Overrides {
        let mut fixed = Overrides::default();
        let given = self.settings.0.iter().filter(|(key, it)| Factor::setting(*key, it).is_none());
        given.for_each(|(key, values)| fixed.set(*key, values[0]));
        fixed
    }

    /// Those that were given and bear on a row.
    fn execution_flags(&self) -> Vec<(&'static str, String)> {
        let ExecutionFlags { engine, timeout, .. } = self.execution;
        let flags = [
            (engine != Engine::default()).then(|| ("engine", engine.word().into())),
            self.fixed().threads.filter(|&it| it > 1).map(|it| ("threads", it.to_string())),
            timeout.map(|it| ("timeout", Time(it.as_nanos() as i64).to_string())),
        ];
        flags.into_iter().flatten().collect()
    }

    fn outline(&self) -> Outline<'_> {
        let mut params = Vec::<(String, Vec<String>)>::new();
        for (name, values) in &self.set {
            let values = listed(values);
            match params.iter_mut().find(|(known, _)| known == name) {
                Some((_, known)) => known.extend(values),
                None => params.push((name.clone(), values)),
            }
        }
        let reading = survey::reading(&self.reading);
        let settings = self.settings.0.iter().filter_map(|(key, it)| Factor::setting(*key, it));
        let settings = Vec::from_iter(settings);
        let seeds = self.seeds.unwrap_or(1) as usize;
        // What no column of its own tells.
        let first_seed = self.fixed().seed.or(self.seeds.map(|_| 1));
        let mut options = vec![("seeds", seeds.to_string())];
        options.extend(first_seed.map(|seed| ("seed", seed.to_string())));
        for (key, values) in &self.settings.0 {
            if key.definition().column == Column::Reported {
                options.push((
                    key.name(),
                    Vec::from_iter(values.iter().map(Value::to_string)).join("/"),
                ));
            }
        }
        options.extend(reading.flags().into_iter().chain(self.execution_flags()));
        let options = Vec::from_iter(options.iter().map(|(name, value)| format!("{name}={value}")));
        let (models, problems, options) = (&self.models, &self.problem, options.join(" "));
        Outline { models, problems, reading, params, settings, first_seed, seeds, options }
    }

    fn jobs(&self) -> usize {
        let cores = ranks::job().map_or_else(dcop_runtime::parallel::cores, |job| job.own_cores());
        let threads = self.given(SettingKey::Threads).iter().flat_map(|it| it.to_string().parse());
        self.jobs.map_or((cores / threads.max().unwrap_or(1usize)).max(1), usize::from)
    }

    /// The table to resume, if this command has completed it, whatever has changed since. The file
    /// is only read.
    fn complete_table(&self, plan: Result<&Plan, &Exit>) -> Option<Sheet> {
        let is_stored = |path: &&Path| self.output.resume && !output::is_stream(path);
        let path = self.output.csv.as_deref().filter(is_stored)?;
        let sheet = Sheet::parse(&std::fs::read(path).ok()?).ok()??;
        let cause = match plan.map(|plan| (plan, resume::misfit(plan, &sheet))) {
            Ok((plan, None)) if sheet.rows.len() < plan.runs() => return None,
            Ok((plan, None)) => {
                Changes::of(plan, &sheet).warning(plan).into_iter().for_each(terminal::warning);
                return Some(resume::widened(plan, &sheet));
            }
            Ok((_, Some(misfit))) => misfit,
            Err(Exit::Usage(error)) => error.clone(),
            Err(_) => "The sweep can no longer be run.".into(),
        };
        self.outline().has_completed(&sheet).then(|| {
            terminal::warning(format!(
                "the models or problems have changed since the table was made; its rows are shown \
                 as they are\n{cause}"
            ));
            sheet
        })
    }

    /// The table, with its header and the rows to keep written.
    fn open(&self, plan: &Plan, path: &Path) -> Done<(Table, Sheet)> {
        let failed = |error| output::cannot_write(path, error);
        let refused = |why: String| format!("cannot resume {}: {why}", path.display());
        let opened = match output::is_stream(path) {
            true => output::open_stream(path).map(Table::stream),
            false => Table::open(path),
        };
        let (mut table, mut sheet) = (opened.map_err(failed)?, plan.empty_sheet());
        if self.output.resume {
            let stored = Sheet::parse(&table.contents().map_err(failed)?);
            if let Some(stored) = stored.map_err(refused)? {
                let continued = resume::continued(plan, stored);
                if plan.design.base.limits.interrupt.load(Ordering::Relaxed) {
                    terminal::error("the sweep was interrupted");
                    return Err(Exit::Interrupted);
                }
                let notes;
                (sheet, notes) = continued.map_err(refused)?;
                notes.iter().for_each(terminal::warning);
            }
        } else if !self.output.overwrite && !table.is_empty() {
            let advice = "it exists; --resume completes it, and --overwrite replaces it";
            return Err(failed(std::io::Error::other(advice)));
        }
        table.begin(&sheet).map_err(failed)?;
        Ok((table, sheet))
    }

    /// Does the runs that the table lacks, and gives all rows.
    fn fill(&self, plan: &Plan) -> Done<Sheet> {
        let csv = self.output.csv.as_deref();
        let failed = |error| match csv {
            Some(path) => output::cannot_write(path, error),
            None => format!("cannot start a thread: {error}").into(),
        };
        let (mut table, sheet) = csv.map(|path| self.open(plan, path)).transpose()?.unzip();
        let mut sheet = sheet.unwrap_or_else(|| plan.empty_sheet());
        let missing: Vec<_> = (0..plan.runs()).filter(|it| !sheet.rows.contains_key(it)).collect();

        let (jobs, begun) = (self.jobs().min(missing.len()), AtomicUsize::new(0));
        let next = || missing.get(begun.fetch_add(1, Ordering::Relaxed)).copied();
        let mut progress = Progress::new(self.output.quiet);
        progress.set_length(missing.len() as u64);
        let resumed = sheet.rows.len();
        let take = |finished: Option<(usize, Row)>| {
            if let Some((run, row)) = finished {
                let row = sheet.conformed(&row, &plan.columns);
                table.iter_mut().try_for_each(|table| table.add(&row))?;
                sheet.rows.insert(run, row);
            }
            let [done, all] = [sheet.rows.len(), plan.runs()].map(|it| words::count(it as u64));
            progress
                .update((sheet.rows.len() - resumed) as u64, || format!("{done} of {all} runs"));
            Ok(())
        };
        let executed = match ranks::job() {
            Some(job) => job.deal(plan, &next, jobs, take),
            None => sweep::execute(plan, &next, jobs, take),
        };
        executed.map_err(failed)?;
        table.iter_mut().try_for_each(|table| table.rewrite(&sheet)).map_err(failed)?;
        Ok(sheet)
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
