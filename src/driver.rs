//! From a checked model to its runs: lowering, the choice of engine, and the runtime.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use dcop_problems::problem::Problem;
use dcop_runtime::observer::Observer;
use dcop_runtime::outcome::{Execution, Outcome, Site, Status};
use dcop_runtime::parallel::{Fabric, Trouble};
use dcop_runtime::program::{Code, Program, Variant};
use dcop_runtime::roster::Roster;
use dcop_runtime::run::{self, Job};
use dcop_runtime::settings::{Clock, Limits, Overrides, Protocol};

use crate::compiler::cps;
use crate::compiler::diagnostic::Span;
use crate::compiler::interp::Interpreter;
use crate::compiler::ir::{Function, FunctionId};
use crate::compiler::jit::{Jit, Listing, Refusal};
use crate::compiler::lower::{Lowered, lower};
use crate::compiler::selection::Selection;
use crate::compiler::typed::{GlobalId, TypedModel};
use crate::setup::compiler_thread;

/// A global of so many instructions is data written out. It runs once and on no clock, so the
/// interpreter is done long before the compiler would be.
const LARGE_LITERAL: usize = 100_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Engine {
    #[default]
    Jit,
    Interp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Ir,
    Cps,
    Clif,
    Asm,
}

/// A param's value. An enum's is the variant's position.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Int(i64),
    Float(f64),
    Bool(bool),
    Time(i64),
    Text(String),
    Variant(usize),
}

#[derive(Clone, Default)]
pub struct Request {
    pub engine: Engine,
    pub arguments: Vec<(GlobalId, Argument)>,
    /// There must be one if the model uses it.
    pub problem: Option<Arc<Problem>>,
    /// What the problem's reader warned of, and which of the model's expressions a flag replaces.
    pub warnings: Vec<String>,
    /// They must be in range.
    pub overrides: Overrides,
    pub limits: Limits,
    pub threads: Option<usize>,
    /// The process ends after this run.
    pub is_last: bool,
}

pub struct Run {
    pub outcome: Outcome,
    pub execution: Execution,
    pub roster: Roster,
    /// Lowering and code generation, as far as this run had to wait for them.
    pub compile_seconds: f64,
}

impl Run {
    /// One that a limit has ended while its files were read.
    pub fn unstarted(trouble: Trouble, request: &Request) -> Run {
        Run::after(run::Run::unstarted(trouble, &request.overrides, None), 0.0)
    }

    fn after(run::Run { outcome, execution, roster }: run::Run, compile_seconds: f64) -> Run {
        Run { outcome, execution, roster, compile_seconds }
    }
}

type Variants = HashMap<(Engine, Variant), Arc<dyn Code>>;

/// A model that keeps its machine code between runs.
#[derive(Clone)]
pub struct Compiled {
    model: Arc<TypedModel>,
    /// Made by the first use, so that a check alone pays nothing for it.
    backend: Arc<OnceLock<Backend>>,
    variants: Arc<Mutex<Variants>>,
}

struct Backend {
    functions: Vec<Function>,
    callees: Vec<Vec<FunctionId>>,
    sites: Vec<(Span, FunctionId)>,
    program: Arc<Program>,
}

impl Compiled {
    pub fn new(model: TypedModel) -> Compiled {
        Compiled { model: Arc::new(model), backend: Arc::default(), variants: Arc::default() }
    }

    pub fn model(&self) -> &TypedModel {
        &self.model
    }

    /// The place, and the name of the function that holds it.
    pub fn site(&self, site: Site) -> (Span, &str) {
        let (span, function) = self.backend().sites[site.0 as usize];
        (span, &self.model.functions[function.0].name)
    }

    /// Its literals, and the values of any run that has not ended.
    pub fn live_objects(&self) -> isize {
        self.backend().program.layouts.live_objects()
    }

    fn backend(&self) -> &Backend {
        self.backend.get_or_init(|| {
            let Lowered { mut functions, callees, mut program, sites } = lower(&self.model);
            cps::transform(&mut functions, &mut program.points);
            Backend { functions, callees, sites, program: Arc::new(program) }
        })
    }

    fn select(&self, variant: Variant) -> Selection<'_> {
        let Backend { functions, callees, program, .. } = self.backend();
        Selection::new(&self.model, functions, callees, program.points.len(), variant)
    }

    /// A limit does not wait for a large model's lowering.
    fn program(&self, limits: &Limits) -> Result<Arc<Program>, Trouble> {
        if self.backend.get().is_none() {
            let this = self.clone();
            limits.unless_reached(compiler_thread(), move || _ = this.backend())?;
        }
        Ok(self.backend().program.clone())
    }

    /// Nor for its code.
    fn code(&self, key: (Engine, Variant), limits: &Limits) -> Result<Arc<dyn Code>, Trouble> {
        if let Some(code) = self.variants.try_lock().ok().and_then(|it| it.get(&key).cloned()) {
            return Ok(code);
        }
        let this = self.clone();
        limits.unless_reached(compiler_thread(), move || {
            let mut variants = this.variants.lock().expect("no compilation has panicked");
            if let Entry::Vacant(entry) = variants.entry(key) {
                entry.insert(this.generate(key.0, key.1)?);
            }
            Ok(variants[&key].clone())
        })?
    }

    fn generate(&self, engine: Engine, variant: Variant) -> Result<Arc<dyn Code>, Trouble> {
        let selection = self.select(variant);
        let is_data = variant == Variant::Setup
            && selection.functions().any(|(_, function)| function.instructions() > LARGE_LITERAL);
        if engine == Engine::Interp || is_data {
            return Ok(Arc::new(Interpreter::new(&selection)));
        }
        Ok(Arc::new(Jit::compile(&selection).map_err(|refusal| self.explain(refusal))?))
    }

    fn explain(&self, refusal: Refusal) -> Trouble {
        let (status, cause) = match refusal {
            Refusal::TooLarge(id) => {
                let name = &self.model.functions[id.0].name;
                (Status::Error, format!("`{name}` is too large to compile; split it"))
            }
            Refusal::NoAddressSpace => (
                Status::Memory,
                "the system has no room for the machine code; allow it more".into(),
            ),
        };
        let message = format!("{cause}, or run with `--engine interp`");
        Trouble { status, message, chain: Vec::new() }
    }

    /// Machine code is shown as the flags alone would have it, whatever the model's settings.
    pub fn emit(&self, stage: Stage, request: &Request) -> Result<String, String> {
        let print = |functions: &[Function]| {
            functions
                .iter()
                .enumerate()
                .map(|(id, function)| format!("fn{id}: {function}\n"))
                .collect()
        };
        let listing = match stage {
            Stage::Ir => return Ok(print(&lower(&self.model).functions)),
            Stage::Cps => return Ok(print(&self.backend().functions)),
            Stage::Clif => Listing::Clif,
            Stage::Asm => Listing::Assembly,
        };
        let Overrides { clock, protocol, .. } = request.overrides;
        let agents = Variant::for_agents(
            clock.unwrap_or(Clock::Cpu),
            protocol.unwrap_or(Protocol::Sequential),
        );
        let list = |variant| Jit::list(&self.select(variant), listing);
        let listed: Result<_, _> = [Variant::Setup, agents].into_iter().map(list).collect();
        listed.map_err(|refusal| self.explain(refusal).message)
    }

    /// An error in a global or a setting is an outcome too.
    pub fn run(&self, request: &Request, observer: &mut dyn Observer) -> Run {
        self.run_over(None, request, observer)
    }

    /// As `run`, with the workers of a parallel protocol connected by `fabric`.
    pub fn run_over(
        &self,
        fabric: Option<&dyn Fabric>,
        request: &Request,
        observer: &mut dyn Observer,
    ) -> Run {
        let began = Instant::now();
        let limits =
            Limits { since: request.limits.since.or(Some(began)), ..request.limits.clone() };
        let program = match self.program(&limits) {
            Ok(program) => program,
            Err(trouble) => {
                let run = run::Run::unstarted(trouble, &request.overrides, fabric);
                return Run::after(run, began.elapsed().as_secs_f64());
            }
        };
        let compile_seconds = Mutex::new(began.elapsed().as_secs_f64());
        let code = |variant| {
            let began = Instant::now();
            let code = self.code((request.engine, variant), &limits);
            *compile_seconds.lock().expect("adding cannot panic") += began.elapsed().as_secs_f64();
            code
        };
        let job = Job {
            program,
            code: &code,
            arguments: request
                .arguments
                .iter()
                .map(|(global, value)| self.argument(*global, value))
                .collect(),
            problem: request.problem.clone(),
            overrides: request.overrides.clone(),
            limits: limits.clone(),
            threads: request.threads,
            is_last: request.is_last,
            fabric,
        };
        let run = run::run(&job, observer);
        Run::after(run, *compile_seconds.lock().expect("adding cannot panic"))
    }

    fn argument(&self, global: GlobalId, value: &Argument) -> (usize, run::Argument) {
        let position = self.model.global_order.iter().position(|&id| id == global);
        let value = match *value {
            Argument::Int(value) | Argument::Time(value) => run::Argument::Word(value as u64),
            Argument::Float(value) => run::Argument::Word(value.to_bits()),
            Argument::Bool(value) => run::Argument::Word(value.into()),
            Argument::Variant(at) => run::Argument::Word(at as u64),
            Argument::Text(ref text) => run::Argument::Text(text.clone()),
        };
        (position.expect("the order holds every global"), value)
    }
}
