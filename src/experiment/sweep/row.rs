//! Turns a run into a row of the table.
//!
//! What the plan knows is filled in apart from the results, since resuming compares those cells
//! with a stored row's without doing the run.

use dcop_problems::problem::Solution;
use dcop_runtime::metric::Summary;
use dcop_runtime::settings::Protocol;

use super::cells::{of_datum, or_empty, text, truth};
use super::columns::{CONTEXT, CURVE, Columns, FORMAT, LEADING, Row, figure_columns};
use super::plan::Plan;
use super::problems::Unread;
use super::{curve, replay};
use crate::compiler::typed::Type;
use crate::report::fields::{FIELDS, MESSAGE_CHARS};
use crate::report::{Ended, words};

const CURVE_POINTS: usize = 64;

struct Cells<'a> {
    columns: &'a Columns,
    cells: Vec<String>,
}

impl Cells<'_> {
    fn set(&mut self, names: &[impl AsRef<str>], values: impl IntoIterator<Item = String>) {
        for (name, value) in names.iter().zip(values) {
            let at = self.columns.position(name.as_ref()).expect("the plan has the column");
            self.cells[at] = value;
        }
    }
}

/// The cells that are known before the run.
pub fn planned(plan: &Plan, run: usize) -> Row {
    let columns = &plan.columns;
    let mut cells = Cells { columns, cells: vec![String::new(); columns.names.len()] };
    let case = plan.case(run);
    let variant = &plan.variants[case.variant];
    let instance = plan.instance(case);
    let problem = text(&instance.map(|it| it.path.to_string_lossy()).unwrap_or_default());
    let model = text(&plan.model_names[variant.model]);
    let number = (run + 1).to_string();
    cells.set(&LEADING, [FORMAT.into(), plan.fingerprint.clone(), number, model, problem]);
    cells.set(&["seed"], [or_empty(plan.seed(run))]);

    let mut times = Vec::new();
    for (factor, level) in &variant.levels {
        let at = plan.layout.factors[*factor];
        cells.cells[at] = level.cell.clone();
        times.extend(level.is_time.then_some(columns.names[at].as_str()));
    }
    let metrics = &plan.design.models[variant.model].compiled.model().metrics;
    let is_time = |name: &str| metrics.iter().any(|it| it.name == name && it.ty == Type::Time);
    let timed = plan.layout.metrics.iter().filter(|(name, _)| is_time(name));
    times.extend(timed.map(|(_, prefix)| prefix.as_str()));

    let survey = instance.and_then(|it| it.survey.as_ref().ok());
    let (model, request) = plan.request(run);
    let mut warnings = model.replaced_settings(&request.overrides);
    warnings.extend(survey.iter().flat_map(|it| it.warnings.clone()));
    let warnings = warnings.join(" | ");
    cells.set(&["warnings"], [text(&words::clipped(&warnings, MESSAGE_CHARS))]);
    let context = [
        or_empty(case.problem.map(|(set, _)| text(&plan.design.sets[set].name))),
        times.join(" "),
        plan.runs().to_string(),
        plan.design.options.clone(),
        plan.model_hashes[variant.model].clone(),
        or_empty(survey.map(|it| format!("p{:016x}", it.fingerprint))),
    ];
    cells.set(&CONTEXT, context);
    Row::from(cells.cells)
}

/// `ended` is an error when the run's problem could not be read.
pub fn of(plan: &Plan, run: usize, ended: Result<Ended, &Unread>) -> Row {
    let cells = planned(plan, run).iter().map(String::from).collect();
    let mut cells = Cells { columns: &plan.columns, cells };
    match ended {
        Ok(ended) => results(&mut cells, plan, ended),
        Err(unread) => {
            let status = if unread.is_too_large { "memory" } else { "invalid" };
            let cause = text(unread.why.lines().next().unwrap_or_default());
            cells.set(&["status", "error", "deadlocked"], [status.into(), cause, truth(false)]);
        }
    }
    if !ended.is_ok_and(|it| it.run.outcome.status.reached_its_end() && !it.deadlocked()) {
        let command = replay::of_run(plan, run);
        cells.set(&["replay"], [text(&words::clipped(&command, MESSAGE_CHARS))]);
    }
    Row::from(cells.cells)
}

fn results(cells: &mut Cells, plan: &Plan, ended: Ended) {
    let is_parallel = ended.run.execution.protocol != Protocol::Sequential;
    for field in FIELDS.iter().filter(|field| is_parallel || !field.is_parallel) {
        if let Some(at) = field.column.and_then(|column| cells.columns.position(column)) {
            cells.cells[at] = of_datum((field.cell)(ended));
        }
    }
    let outcome = &ended.run.outcome;
    if let Some(solution) = &outcome.solution {
        cells.set(&[CURVE], [curve_cell(solution)]);
    }
    for (name, prefix) in &plan.layout.metrics {
        if let Some(metric) = outcome.metrics.iter().find(|metric| metric.name == *name) {
            cells.set(&figure_columns(prefix), figures(&metric.summary));
        }
    }
}

fn figures(it: &Summary) -> impl Iterator<Item = String> {
    let ranked = [it.min, it.p50, it.p95, it.p99, it.max].map(or_empty);
    [it.count.to_string(), or_empty(it.mean), or_empty(it.stddev)].into_iter().chain(ranked)
}

/// `[12@0 9@2000000]`: each new best cost and its time.
fn curve_cell(solution: &Solution) -> String {
    let rank = |cost| solution.objective.to_minimise(cost);
    let mut bests = solution.curve.clone();
    bests.retain(|&(_, cost)| rank(cost) < f64::INFINITY);
    bests.dedup_by(|(_, cost), (_, best)| rank(*cost) >= rank(*best));
    let kept = curve::thinned(&bests, CURVE_POINTS, |(time, cost)| (time as f64, cost));
    let points = kept.iter().map(|(time, cost)| format!("{cost}@{time}"));
    format!("[{}]", points.collect::<Vec<_>>().join(" "))
}
