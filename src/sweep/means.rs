//! A table's rows, averaged for the terminal and the page.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::columns::{Columns, Row};
use super::curve;
use super::estimate::Estimate;
use super::plan::{Plan, Variant};
use super::table::Rows;
use crate::report::words;
use crate::typed::Type;

/// More curves than this, in one plot, could not be told apart.
const CURVES_A_SET: usize = 24;
const TROUBLES_SHOWN: usize = 5;

/// `web/page/data.d.ts` declares this shape.
#[derive(Serialize)]
pub struct Means {
    title: String,
    headline: String,
    measures: Vec<Measure>,
    sets: Vec<Set>,
    /// The first few ways in which runs did not reach their end.
    troubles: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Measure {
    label: String,
    is_time: bool,
    /// Whether it is something that a run uses up, and not its result.
    is_amount: bool,
    #[serde(skip)]
    column: String,
    /// Whether it is among the few that a terminal has room for.
    #[serde(skip)]
    is_main: bool,
    /// The models that have a metric of this name and kind; `None` if it is no metric.
    #[serde(skip)]
    models: Option<Vec<usize>>,
}

#[derive(Serialize)]
struct Set {
    /// Empty for the models that read no problem.
    name: String,
    /// What its intervals are taken over.
    basis: String,
    groups: Vec<Group>,
}

/// The runs of one variant on one set.
#[derive(Serialize)]
struct Group {
    label: String,
    model: String,
    /// The factors that vary.
    levels: Vec<Coordinate>,
    /// `30`, or `27 of 30`, and how many had a cost if not all did.
    runs: String,
    /// These two have an entry for each measure. An infinite mean is written, but not plotted.
    written: Vec<Option<String>>,
    estimates: Vec<Option<Estimate>>,
    curve: Vec<(f64, Estimate)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Coordinate {
    factor: String,
    label: String,
    is_time: bool,
    number: Option<f64>,
}

fn reached_its_end(columns: &Columns, row: &Row) -> bool {
    matches!(columns.cell(row, "status"), "finished" | "until")
}

impl Means {
    pub fn of(plan: &Plan, rows: &Rows) -> Means {
        let columns = &plan.columns;
        let measures = measures(plan);
        // By set and variant: for each problem, the rows that count.
        let mut grouped = BTreeMap::<_, BTreeMap<_, Vec<Vec<&Row>>>>::new();
        for (index, case) in plan.cases.iter().enumerate() {
            let runs = rows.range(index * plan.seeds()..(index + 1) * plan.seeds());
            let runs = runs.map(|(_, row)| row).filter(|row| reached_its_end(columns, row));
            let set = grouped.entry(case.problem.map(|(set, _)| set)).or_default();
            set.entry(case.variant).or_default().push(runs.collect());
        }
        let set = |(set, variants): (Option<usize>, BTreeMap<usize, Vec<Vec<&Row>>>)| {
            let set = set.map(|set| &plan.design.sets[set]);
            let groups = variants.iter().enumerate().map(|(index, (&variant, problems))| {
                Group::of(plan, &plan.variants[variant], problems, &measures, index < CURVES_A_SET)
            });
            let seeds = words::counted(plan.seeds() as u64, "seed");
            let basis = match set.map_or(&[][..], |set| &set.instances) {
                [] | [_] => seeds,
                all => {
                    let valid = all.iter().filter(|it| it.problem.is_ok()).count() as u64;
                    format!("{}, each the mean of {seeds}", words::counted(valid, "problem"))
                }
            };
            let name = set.map(|set| words::one_line(&set.name)).unwrap_or_default();
            Set { name, basis, groups: groups.collect() }
        };
        let sets = grouped.into_iter().map(set).collect();
        let troubles = rows.values().filter(|row| !reached_its_end(columns, row));
        let mut seen = HashSet::new();
        let troubles = troubles.filter(|row| {
            seen.insert(["model", "problem", "error"].map(|it| columns.cell(row, it)))
        });
        Means {
            title: plan.model_names.join(", "),
            headline: headline(plan, rows),
            troubles: troubles.take(TROUBLES_SHOWN).map(|row| trouble(columns, row)).collect(),
            measures,
            sets,
        }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        for set in &self.sets {
            let on = if set.name.is_empty() { String::new() } else { format!("{}: ", set.name) };
            text += &format!("{on}means and 95% confidence intervals over {}\n", set.basis);
            for line in words::columns(&self.cells(set), 1) {
                text += &format!("  {line}\n");
            }
            text.push('\n');
        }
        text += &format!("{}\n", self.headline);
        self.troubles.iter().fold(text, |text, trouble| format!("{text}  {trouble}\n"))
    }

    fn cells(&self, set: &Set) -> Vec<Vec<String>> {
        let is_known = |at: usize| set.groups.iter().any(|group| group.written[at].is_some());
        let main = (0..self.measures.len()).filter(|&at| self.measures[at].is_main);
        let shown: Vec<_> = main.filter(|&at| is_known(at)).collect();
        let labels = shown.iter().map(|&at| self.measures[at].label.clone());
        let mut cells = vec![[String::new(), "runs".into()].into_iter().chain(labels).collect()];
        for group in &set.groups {
            let figures = shown.iter().map(|&at| group.written[at].as_deref().unwrap_or("-"));
            let row = [&*group.label, &group.runs].into_iter().chain(figures);
            cells.push(row.map(String::from).collect());
        }
        cells
    }
}

fn measures(plan: &Plan) -> Vec<Measure> {
    let measure = |label: &str, column: &str, is_time, is_main| Measure {
        label: label.into(),
        column: column.into(),
        is_time,
        is_amount: true,
        is_main,
        models: None,
    };
    let has_problems = !plan.design.sets.is_empty();
    let tunes_execution = plan.factors.iter().any(|factor| {
        let name = factor.name.as_str();
        !factor.is_param && ["protocol", "window", "advance", "forecast"].contains(&name)
    });
    let mut measures =
        vec![measure("cost", "cost", false, true), measure("best cost", "best_cost", false, false)];
    // One name may be a time in one model and a number in another.
    for (index, model) in plan.design.models.iter().enumerate() {
        for metric in &model.compiled.model().metrics {
            let (column, is_time) = (plan.columns.of_mean(&metric.name), metric.ty == Type::Time);
            let known = measures.iter().position(|it| it.column == column && it.is_time == is_time);
            let at = known.unwrap_or_else(|| {
                let label = format!("mean {}", metric.name);
                measures.push(measure(&label, &column, is_time, !has_problems));
                measures.len() - 1
            });
            measures[at].models.get_or_insert_default().push(index);
        }
    }
    measures.iter_mut().for_each(|result| result.is_amount = false);
    measures.extend([
        measure("simulated time", "simulated_time_ns", true, true),
        measure("messages", "messages", false, true),
        measure("bytes", "bytes", false, false),
        measure("NCCC", "nccc", false, true),
        measure("wall time", "run_s", true, tunes_execution),
    ]);
    measures.extend(tunes_execution.then(|| measure("rollbacks", "rollbacks", false, true)));
    measures
}

fn headline(plan: &Plan, rows: &Rows) -> String {
    let mut statuses = BTreeMap::<_, u64>::new();
    for row in rows.values() {
        let status = match plan.columns.cell(row, "status") {
            "finished" | "until" => "completed",
            "error" => "failed",
            "timeout" => "timed out",
            "memory" => "ran out of memory",
            _ => "had an invalid problem",
        };
        *statuses.entry(status).or_default() += 1;
    }
    let missing = ("not yet run", (plan.runs() - rows.len()) as u64);
    let counts = statuses.into_iter().chain([missing]).filter(|(_, count)| *count > 0);
    let counts: Vec<_> =
        counts.map(|(status, it)| format!("{} {status}", words::count(it))).collect();
    format!("{}: {}", words::counted(plan.runs() as u64, "run"), counts.join(", "))
}

fn trouble(columns: &Columns, row: &Row) -> String {
    let [run, model, problem, status, error] =
        ["run", "model", "problem", "status", "error"].map(|column| columns.cell(row, column));
    let on = if problem.is_empty() { "" } else { " on " };
    let what = if error.is_empty() { status } else { error };
    format!("run {run}, {model}{on}{problem}: {}", words::clipped(what, 200))
}

impl Group {
    fn of(
        plan: &Plan,
        variant: &Variant,
        problems: &[Vec<&Row>],
        measures: &[Measure],
        has_curve: bool,
    ) -> Group {
        let columns = &plan.columns;
        let model = words::one_line(&plan.model_names[variant.model]);
        let levels: Vec<_> = (variant.levels.iter())
            .map(|(factor, level)| (&plan.factors[*factor], level))
            .filter(|(factor, _)| factor.varies())
            .map(|(factor, level)| Coordinate {
                factor: factor.name.clone(),
                label: level.label.clone(),
                is_time: level.is_time,
                number: level.cell.parse().ok(),
            })
            .collect();
        let label = levels
            .iter()
            .fold(model.clone(), |text, it| format!("{text} {}={}", it.factor, it.label));
        let values = |column: &str| -> Vec<Vec<f64>> {
            let scale = if column == "run_s" { 1e9 } else { 1.0 };
            let value = |row: &&Row| Some(scale * columns.cell(row, column).parse::<f64>().ok()?);
            problems.iter().map(|rows| rows.iter().filter_map(value).collect()).collect()
        };
        let (planned, completed) =
            (problems.len() * plan.seeds(), problems.iter().flatten().count());
        let count = |runs: usize| words::count(runs as u64);
        let mut runs = count(completed);
        if completed < planned {
            runs += &format!(" of {}", count(planned));
        }
        let [solved, with_cost] = ["nccc", "cost"].map(|column| values(column).concat().len());
        if with_cost < solved {
            runs += &format!(" ({} feasible)", count(with_cost));
        }
        let estimated = |measure: &Measure| {
            let applies = measure.models.as_ref().is_none_or(|all| all.contains(&variant.model));
            let estimate = Estimate::across(&values(&measure.column)).filter(|_| applies);
            (estimate.map(|it| it.written(measure.is_time)), estimate.filter(Estimate::is_finite))
        };
        let (written, estimates) = measures.iter().map(estimated).unzip();
        let curve = if has_curve { anytime(columns, problems) } else { Vec::new() };
        Group { label, model, levels, runs, written, estimates, curve }
    }
}

/// It leaves out the runs that never have a cost, and ends with the longest.
fn anytime(columns: &Columns, problems: &[Vec<&Row>]) -> Vec<(f64, Estimate)> {
    let curve = |row: &&Row| columns.curve(row).filter(|curve| !curve.is_empty());
    let curves: Vec<_> =
        problems.iter().map(|rows| rows.iter().filter_map(curve).collect()).collect();
    let ends =
        problems.iter().flatten().flat_map(|row| columns.cell(row, "simulated_time_ns").parse());
    curve::mean(&curves, ends.fold(0.0, f64::max))
}
