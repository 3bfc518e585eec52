//! The table's columns, and a run as a row. `docs/sweeps.md` describes them, and they are stable.

use std::collections::{HashMap, HashSet};

use csv::StringRecord;
use dcop_runtime::metric::Summary;
use dcop_runtime::problem::Solution;

use super::curve;
use super::plan::{Factor, Plan};
use crate::report::{Ended, engine_word, status_word, words};
use crate::setup::Model;

/// The first cell of every row. It changes when an older table could be misread.
pub const FORMAT: &str = "1";

const LEADING: [&str; 5] = ["format", "sweep", "run", "model", "problem"];
const VERDICT: [&str; 3] = ["seed", "status", "error"];
const SOLUTION: [&str; 8] =
    ["objective", "complete", "feasible", "cost", "best_cost", "best_time_ns", "checks", "nccc"];
const COUNTS: [&str; 6] = ["simulated_time_ns", "steps", "messages", "bytes", "lost", "blocked"];
const FIGURES: [&str; 8] = ["count", "mean", "stddev", "min", "p50", "p95", "p99", "max"];
const TRAILING: [&str; 7] =
    ["clock", "protocol", "engine", "threads", "rollbacks", "run_s", "digest"];
const CURVE: &str = "curve";
const CURVE_POINTS: usize = 64;
const STATUSES: [&str; 6] = ["finished", "until", "error", "memory", "timeout", "invalid"];
/// A `d` and 64 bits in hexadecimal.
const DIGEST_CHARS: usize = 17;
/// A spreadsheet's cell holds 32,767 characters.
const ERROR_CHARS: usize = 10_000;

pub type Row = StringRecord;

pub struct Columns {
    pub names: Vec<String>,
    positions: HashMap<String, usize>,
    /// Each factor's column.
    factors: Vec<String>,
    metrics: Vec<MetricColumns>,
}

struct MetricColumns {
    name: String,
    /// Its columns are this, an underscore and a figure's name.
    prefix: String,
}

impl Columns {
    /// A param or metric whose column would clash with another gets `param_` or `metric_` before it.
    pub fn new(models: &[Model], factors: &[Factor], has_problems: bool) -> Columns {
        let setting = |factor: &Factor| match factor.name.as_str() {
            "until" | "latency" | "jitter" => format!("{}_ns", factor.name),
            name => name.to_owned(),
        };
        let fixed = [&LEADING[..], &VERDICT, &SOLUTION, &COUNTS, &TRAILING, &[CURVE]].concat();
        let mut taken: HashSet<_> = fixed.into_iter().map(String::from).collect();
        taken.extend(factors.iter().filter(|factor| !factor.is_param).map(setting));
        let mut claim = |name: &str, kind: &str, columns: fn(&str) -> Vec<String>| {
            let mut name = name.to_owned();
            while columns(&name).iter().any(|column| taken.contains(column)) {
                name = format!("{kind}_{name}");
            }
            taken.extend(columns(&name));
            name
        };
        let factors: Vec<_> = (factors.iter())
            .map(|it| {
                if it.is_param {
                    claim(&it.name, "param", |it| vec![it.into()])
                } else {
                    setting(it)
                }
            })
            .collect();
        let mut metrics = Vec::<MetricColumns>::new();
        for metric in models.iter().flat_map(|model| &model.compiled.model().metrics) {
            if metrics.iter().all(|known| known.name != metric.name) {
                let prefix = claim(&metric.name, "metric", figure_columns);
                metrics.push(MetricColumns { name: metric.name.clone(), prefix });
            }
        }

        let mut names = Vec::from(LEADING.map(String::from));
        names.extend(factors.iter().filter(|name| !TRAILING.contains(&name.as_str())).cloned());
        names.extend(VERDICT.map(String::from));
        names.extend(SOLUTION.map(String::from).into_iter().filter(|_| has_problems));
        names.extend(COUNTS.map(String::from));
        names.extend(metrics.iter().flat_map(|metric| figure_columns(&metric.prefix)));
        names.extend(TRAILING.map(String::from));
        names.extend(has_problems.then(|| CURVE.into()));
        let positions = names.iter().cloned().zip(0..).collect();
        Columns { names, positions, factors, metrics }
    }

    pub fn header(&self) -> Row {
        Row::from(self.names.clone())
    }

    /// Empty where the table has no such column.
    pub fn cell<'a>(&self, row: &'a Row, column: &str) -> &'a str {
        self.positions.get(column).and_then(|&at| row.get(at)).unwrap_or_default()
    }

    pub fn of_mean(&self, metric: &str) -> String {
        let known = self.metrics.iter().find(|known| known.name == metric);
        format!("{}_mean", known.expect("every model's metrics have columns").prefix)
    }

    /// The times at which the best cost so far improved, and to what. `None` if it is malformed.
    pub fn curve(&self, row: &Row) -> Option<Vec<(f64, f64)>> {
        let point = |point: &str| {
            let (cost, time) = point.split_once('@')?;
            time.parse().ok().zip(cost.parse().ok())
        };
        self.cell(row, CURVE).trim_matches(['[', ']']).split_whitespace().map(point).collect()
    }

    /// Whether a row has all of its last cell.
    pub fn is_whole(&self, row: &Row) -> bool {
        let last = row.iter().next_back().unwrap_or_default();
        let has_curve = self.positions.contains_key(CURVE);
        row.len() == self.names.len()
            && if has_curve { last.ends_with(']') } else { last.len() == DIGEST_CHARS }
    }

    /// A column whose cell in this row no run would have written, so that the means would miss it.
    pub fn unreadable(&self, row: &Row) -> Option<String> {
        let status = self.cell(row, "status");
        if !STATUSES.contains(&status) {
            return Some("status".into());
        }
        if self.curve(row).is_none() {
            return Some(CURVE.into());
        }
        let means = self.metrics.iter().map(|metric| self.of_mean(&metric.name));
        let optional = ["cost", "best_cost", "nccc"].map(String::from).into_iter().chain(means);
        let certain = COUNTS.into_iter().chain(["rollbacks", "run_s"]).map(String::from);
        let mut filled = (optional.filter(|column| !self.cell(row, column).is_empty()))
            .chain(certain.filter(|_| status != "invalid"));
        filled.find(|column| self.cell(row, column).parse::<f64>().is_err())
    }
}

fn figure_columns(prefix: &str) -> Vec<String> {
    FIGURES.iter().map(|figure| format!("{prefix}_{figure}")).collect()
}

/// Keeps a user's text on one line, and from being a spreadsheet's formula.
pub fn text(text: &str) -> String {
    let line = words::one_line(text);
    if line.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{line}") } else { line }
}

/// R would read `true` as text.
pub fn truth(value: bool) -> String {
    value.to_string().to_uppercase()
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

struct Cells<'a> {
    columns: &'a Columns,
    cells: Vec<String>,
}

impl Cells<'_> {
    fn set(&mut self, names: &[impl AsRef<str>], values: impl IntoIterator<Item = String>) {
        for (name, value) in names.iter().zip(values) {
            self.cells[self.columns.positions[name.as_ref()]] = value;
        }
    }
}

/// `ended` is an error when the run's problem could not be read.
pub fn row(plan: &Plan, run: usize, ended: Result<Ended, &str>) -> Row {
    let columns = &plan.columns;
    let mut cells = Cells { columns, cells: vec![String::new(); columns.names.len()] };
    let case = plan.case(run);
    let variant = &plan.variants[case.variant];
    let problem = plan.instance(case).map(|it| it.path.to_string_lossy()).unwrap_or_default();
    let model = &plan.model_names[variant.model];
    let number = (run + 1).to_string();
    cells.set(
        &LEADING,
        [FORMAT.into(), plan.fingerprint.clone(), number, text(model), text(&problem)],
    );
    match ended {
        Ok(ended) => results(&mut cells, ended),
        Err(why) => {
            let cause = text(why.lines().next().unwrap_or_default());
            cells.set(&VERDICT, [or_empty(plan.seed(run)), "invalid".into(), cause]);
        }
    }
    for (factor, level) in &variant.levels {
        cells.set(&[&columns.factors[*factor]], [level.cell.clone()]);
    }
    Row::from(cells.cells)
}

fn results(cells: &mut Cells, Ended { model, request, run }: Ended) {
    let (outcome, execution) = (&run.outcome, &run.execution);
    let error = outcome.failure.as_ref().map(|failure| {
        let place = failure.chain.first().map(|&site| format!("{}: ", model.location(site)));
        text(&(or_empty(place) + &words::clipped(&failure.message, ERROR_CHARS)))
    });
    let status = status_word(outcome.status).into();
    cells.set(&VERDICT, [execution.seed.to_string(), status, error.unwrap_or_default()]);
    if let Some(solution) = &outcome.solution {
        cells.set(&SOLUTION, solution_cells(solution));
        cells.set(&[CURVE], [curve_cell(solution)]);
    }
    let messages = &outcome.messages;
    let counts =
        [outcome.steps, messages.sent, messages.bytes, messages.lost, outcome.blocked.len() as u64];
    let time = outcome.simulated_time.to_string();
    cells.set(&COUNTS, [time].into_iter().chain(counts.map(|count| count.to_string())));
    for columns in &cells.columns.metrics {
        if let Some(metric) = outcome.metrics.iter().find(|metric| metric.name == columns.name) {
            cells.set(&figure_columns(&columns.prefix), figures(&metric.summary));
        }
    }
    let trailing = [
        execution.clock.word().into(),
        execution.protocol.word().into(),
        engine_word(request.engine).into(),
        execution.threads.to_string(),
        execution.sync.rollbacks.to_string(),
        format!("{:.6}", execution.run_seconds),
        format!("d{:016x}", outcome.digest),
    ];
    cells.set(&TRAILING, trailing);
}

fn solution_cells(solution: &Solution) -> [String; 8] {
    [
        solution.objective.to_string(),
        truth(solution.complete),
        truth(solution.feasible),
        or_empty(solution.cost),
        or_empty(solution.best_cost),
        or_empty(solution.best_time_ns),
        solution.checks.to_string(),
        solution.nccc.to_string(),
    ]
}

fn figures(it: &Summary) -> impl Iterator<Item = String> {
    let ranked = [it.min, it.p50, it.p95, it.p99, it.max].map(or_empty);
    [it.count.to_string(), or_empty(it.mean), or_empty(it.stddev)].into_iter().chain(ranked)
}

/// `[12@0 9@2000000]`: each new best cost and its time.
fn curve_cell(solution: &Solution) -> String {
    let rank = |cost| solution.objective.to_minimise(cost);
    let mut bests = solution.curve.clone();
    bests.dedup_by(|(_, cost), (_, best)| rank(*cost) >= rank(*best));
    let kept = curve::thinned(&bests, CURVE_POINTS, |(time, cost)| (time as f64, cost));
    let points = kept.iter().map(|(time, cost)| format!("{cost}@{time}"));
    format!("[{}]", points.collect::<Vec<_>>().join(" "))
}
