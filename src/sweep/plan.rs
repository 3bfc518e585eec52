//! Which runs a sweep consists of, and in which order they are numbered.

use std::collections::{BTreeSet, HashSet};
use std::hash::Hasher;
use std::path::PathBuf;
use std::sync::Arc;

use dcop_runtime::problem::Problem;
use dcop_runtime::settings::Overrides;

use super::columns::{self, Columns};
use crate::driver::{Argument, Request};
use crate::report::{engine_word, words};
use crate::setup::{Model, params};
use crate::typed::Type;

/// Every row is held in memory, for the means.
const MAX_RUNS: usize = 1_000_000;

/// What the user asked for.
pub struct Design {
    pub models: Vec<Model>,
    pub sets: Vec<ProblemSet>,
    /// Each param's name and its values as typed.
    pub params: Vec<(String, Vec<String>)>,
    pub settings: Vec<Factor>,
    pub first_seed: Option<i64>,
    pub seeds: Option<u32>,
    /// The engine, threads and limits of every run.
    pub base: Request,
}

/// A file, or a folder whose problems are averaged together.
pub struct ProblemSet {
    pub name: String,
    pub instances: Vec<Instance>,
}

pub struct Instance {
    pub path: PathBuf,
    pub problem: Result<Arc<Problem>, String>,
}

/// A param or a setting, with the values that it takes in turn.
#[derive(Clone)]
pub struct Factor {
    pub name: String,
    pub is_param: bool,
    levels: Vec<Level>,
}

#[derive(Clone)]
pub struct Level {
    /// As people read it.
    pub label: String,
    /// As the table holds it.
    pub cell: String,
    /// Whether the cell counts ns.
    pub is_time: bool,
    apply: Arc<dyn Fn(&mut Request) + Send + Sync>,
}

impl Factor {
    /// `show` gives a value's label and cell.
    pub fn setting<T: Copy + Send + Sync + 'static>(
        name: &str,
        values: &[T],
        show: fn(T) -> (String, String),
        field: fn(&mut Overrides) -> &mut Option<T>,
    ) -> Factor {
        let level = |&value: &T| {
            let (label, cell) = show(value);
            let apply = move |request: &mut Request| *field(&mut request.overrides) = Some(value);
            Level { is_time: label != cell, label, cell, apply: Arc::new(apply) }
        };
        Factor { name: name.into(), is_param: false, levels: values.iter().map(level).collect() }
    }

    /// `None` if the model has no such param.
    fn param(model: &Model, name: &str, values: &[String]) -> Result<Option<Factor>, String> {
        let typed = model.compiled.model();
        let Some(id) = params::find(typed, name) else { return Ok(None) };
        let is_time = typed.globals[id.0].ty == Type::Time;
        let level = |text: &String| {
            let argument =
                params::parse(typed, id, text).map_err(|it| format!("{}: {it}", model.name))?;
            let cell = match (&argument, &typed.globals[id.0].ty) {
                (Argument::Int(int) | Argument::Time(int), _) => int.to_string(),
                (Argument::Float(float), _) => float.to_string(),
                (Argument::Variant(at), Type::Enum(id)) => typed.enums[id.0].variants[*at].clone(),
                (Argument::Bool(truth), _) => columns::truth(*truth),
                _ => columns::text(text),
            };
            let apply = move |request: &mut Request| request.arguments.push((id, argument.clone()));
            Ok(Level { label: words::one_line(text.trim()), cell, is_time, apply: Arc::new(apply) })
        };
        let levels = values.iter().map(level).collect::<Result<_, String>>()?;
        Ok(Some(Factor { name: name.into(), is_param: true, levels }))
    }

    pub fn varies(&self) -> bool {
        self.levels.len() > 1
    }
}

/// A model with one value for each of the factors that apply to it.
pub struct Variant {
    pub model: usize,
    /// Indices into the plan's factors, each with its level.
    pub levels: Vec<(usize, Level)>,
}

/// A variant on one problem. Its runs differ only in their seeds.
pub struct Case {
    pub variant: usize,
    /// The set, and the instance within it.
    pub problem: Option<(usize, usize)>,
}

pub struct Plan {
    pub design: Design,
    /// As the table names the models.
    pub model_names: Vec<String>,
    pub factors: Vec<Factor>,
    pub variants: Vec<Variant>,
    pub cases: Vec<Case>,
    pub columns: Columns,
    /// Differs between any two sweeps whose rows must not be mixed.
    pub fingerprint: String,
}

impl Plan {
    pub fn new(design: Design) -> Result<Plan, String> {
        let model_names = name_models(&design.models)?;
        let (mut factors, mut variants) = (Vec::new(), Vec::new());
        for model in 0..design.models.len() {
            variants.extend(vary(&design, model, &mut factors)?);
        }
        if let Some((name, _)) = (design.params.iter())
            .find(|(name, _)| !factors.iter().any(|it| it.is_param && it.name == *name))
        {
            let models: Vec<_> = design.models.iter().map(|it| it.compiled.model()).collect();
            return Err(params::unknown(name, &models));
        }
        let cases = cases(&design, &variants)?;
        let columns = Columns::new(&design.models, &factors, !design.sets.is_empty());
        let fingerprint = String::new();
        let plan = Plan { design, model_names, factors, variants, cases, columns, fingerprint };
        if plan.runs() > MAX_RUNS {
            return Err(too_many());
        }
        if plan.first_seed().checked_add(plan.seeds() as i64 - 1).is_none() {
            return Err("the last seed would not fit in 64 bits".into());
        }
        Ok(Plan { fingerprint: plan.hash(), ..plan })
    }

    pub fn seeds(&self) -> usize {
        self.design.seeds.unwrap_or(1) as usize
    }

    fn first_seed(&self) -> i64 {
        self.design.first_seed.unwrap_or(1)
    }

    pub fn runs(&self) -> usize {
        self.cases.len().saturating_mul(self.seeds())
    }

    pub fn case(&self, run: usize) -> &Case {
        &self.cases[run / self.seeds()]
    }

    pub fn instance(&self, case: &Case) -> Option<&Instance> {
        case.problem.map(|(set, instance)| &self.design.sets[set].instances[instance])
    }

    /// `None` leaves the model its own.
    pub fn seed(&self, run: usize) -> Option<i64> {
        let is_chosen = self.design.seeds.is_some() || self.design.first_seed.is_some();
        is_chosen.then(|| self.first_seed() + (run % self.seeds()) as i64)
    }

    /// An error if the run's problem could not be read.
    pub fn request(&self, run: usize) -> Result<(&Model, Request), String> {
        let case = self.case(run);
        let variant = &self.variants[case.variant];
        let mut request = self.design.base.clone();
        variant.levels.iter().for_each(|(_, level)| (level.apply)(&mut request));
        request.overrides.seed = self.seed(run);
        request.problem = self.instance(case).map(|it| it.problem.clone()).transpose()?;
        Ok((&self.design.models[variant.model], request))
    }

    fn hash(&self) -> String {
        let design = &self.design;
        let mut hasher = fnv::FnvHasher::default();
        let mut add = |text: &str| {
            hasher.write(text.as_bytes());
            hasher.write(&[0xff]);
        };
        for (model, name) in design.models.iter().zip(&self.model_names) {
            add(name);
            let files = model.compiled.model().functions.iter().map(|it| it.span.file);
            for file in files.collect::<BTreeSet<_>>() {
                model.sources.text(file).lines().for_each(&mut add);
            }
        }
        for instance in design.sets.iter().flat_map(|set| &set.instances) {
            add(&instance.path.to_string_lossy());
            add(&instance.problem.as_ref().map_or(0, |problem| problem.fingerprint()).to_string());
        }
        for variant in &self.variants {
            for (factor, level) in &variant.levels {
                add(&self.factors[*factor].name);
                add(&level.cell);
            }
        }
        let base = &design.base;
        let timeout = base.limits.timeout.map_or(0, |timeout| timeout.as_nanos());
        let seed = self.seed(0).map(|seed| seed.to_string()).unwrap_or_default();
        let engine = engine_word(base.engine);
        add(&format!("{seed} {} {timeout} {engine} {}", self.seeds(), base.threads.unwrap_or(1)));
        // The letter keeps a spreadsheet from reading `12e4…` as a number.
        format!("s{:016x}", hasher.finish())
    }
}

fn too_many() -> String {
    format!("a sweep may have at most {} runs", words::count(MAX_RUNS as u64))
}

/// Short names, or whole paths where two would be alike.
fn name_models(models: &[Model]) -> Result<Vec<String>, String> {
    let name = |model: &Model| {
        if models.iter().filter(|other| other.name == model.name).count() > 1 {
            return Err(format!("the model {} is given twice", model.name));
        }
        let alike = models.iter().filter(|other| other.short_name() == model.short_name());
        Ok(if alike.count() > 1 { model.name.clone() } else { model.short_name() })
    };
    models.iter().map(name).collect()
}

/// One model's variants. Factors that it is the first to use are added to `factors`.
fn vary(design: &Design, model: usize, factors: &mut Vec<Factor>) -> Result<Vec<Variant>, String> {
    let mut own = Vec::new();
    for (name, values) in &design.params {
        own.extend(Factor::param(&design.models[model], name, values)?);
    }
    own.extend(design.settings.iter().filter(|factor| !factor.levels.is_empty()).cloned());
    if own.iter().fold(1usize, |count, it| count.saturating_mul(it.levels.len())) > MAX_RUNS {
        return Err(too_many());
    }
    let mut combinations = vec![Vec::new()];
    for factor in own {
        let mut cells = HashSet::new();
        if let Some(level) = factor.levels.iter().find(|level| !cells.insert(&level.cell)) {
            return Err(format!("the value {} is given twice for `{}`", level.label, factor.name));
        }
        let is_same = |it: &Factor| it.name == factor.name && it.is_param == factor.is_param;
        let index = factors.iter().position(is_same).unwrap_or_else(|| {
            factors.push(factor.clone());
            factors.len() - 1
        });
        let extended = |levels: &Vec<(usize, Level)>, level: &Level| {
            levels.iter().cloned().chain([(index, level.clone())]).collect()
        };
        combinations = (combinations.iter())
            .flat_map(|levels| factor.levels.iter().map(|level| extended(levels, level)))
            .collect();
    }
    Ok(combinations.into_iter().map(|levels| Variant { model, levels }).collect())
}

/// A model that reads no problem runs once, however many there are.
fn cases(design: &Design, variants: &[Variant]) -> Result<Vec<Case>, String> {
    let reads = |variant: &usize| design.models[variants[*variant].model].reads_problem().is_some();
    let (readers, others): (Vec<_>, Vec<_>) = (0..variants.len()).partition(reads);
    let mut cases: Vec<_> = others.iter().map(|&variant| Case { variant, problem: None }).collect();
    for (set, problems) in design.sets.iter().enumerate() {
        for instance in 0..problems.instances.len() {
            let problem = Some((set, instance));
            cases.extend(readers.iter().map(|&variant| Case { variant, problem }));
            if cases.len() > MAX_RUNS {
                return Err(too_many());
            }
        }
    }
    Ok(cases)
}
