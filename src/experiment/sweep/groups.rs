//! Which of a table's rows are averaged together.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::Path;

use indexmap::IndexMap;

use super::cells;
use super::columns::Row;
use super::sheet::Sheet;

type Ordered<K, V> = IndexMap<K, V, std::hash::RandomState>;

/// The runs on one file or folder that have one objective.
pub struct SetRows<'a> {
    /// Empty for the models that read no problem.
    pub name: String,
    pub is_maximised: bool,
    pub groups: Vec<GroupRows<'a>>,
}

/// The runs of one model with one choice of values.
pub struct GroupRows<'a> {
    /// The columns in which the model's groups differ.
    pub varied: Vec<usize>,
    /// For each problem, its runs.
    pub problems: Vec<Vec<&'a Row>>,
}

/// In the order in which the keys first appear.
fn grouped<'a, K: Hash + Eq>(
    rows: impl IntoIterator<Item = &'a Row>,
    key: impl Fn(&'a Row) -> K,
) -> Ordered<K, Vec<&'a Row>> {
    let mut groups = Ordered::<K, Vec<_>>::default();
    rows.into_iter().for_each(|row| groups.entry(key(row)).or_default().push(row));
    groups
}

pub fn sets(sheet: &Sheet) -> Vec<SetRows<'_>> {
    let columns = &sheet.columns;
    let cell = |row, column| columns.cell(row, column);
    let varied = |rows: &[&Row]| {
        // A run that never began has no clock.
        let values = |at: usize| {
            let all = rows.iter().map(|row| &row[at]);
            all.filter(|it| columns.factors.contains(&at) || !it.is_empty()).collect::<HashSet<_>>()
        };
        columns.varied().filter(|&at| values(at).len() > 1).collect::<Vec<_>>()
    };
    let models = grouped(sheet.rows.values(), |row| cell(row, "model"));
    let varied: HashMap<_, _> = models.iter().map(|(model, rows)| (*model, varied(rows))).collect();
    let groups = |rows| {
        let values = |row| Vec::from_iter(varied[cell(row, "model")].iter().map(|&at| row.get(at)));
        let groups = grouped(rows, |row: &Row| (cell(row, "model"), values(row)));
        let group = |((model, _), rows)| GroupRows {
            varied: varied[model].clone(),
            problems: grouped(rows, |row| cell(row, "problem")).into_values().collect(),
        };
        groups.into_iter().map(group).collect()
    };

    let mut sets = Vec::new();
    for (name, rows) in grouped(sheet.rows.values(), |row| set_name(sheet, row)) {
        // A cost and a utility have no mean.
        let objective = |row| Some(cell(row, "objective")).filter(|it| !it.is_empty());
        let first = rows.iter().find_map(|row| objective(row));
        let parts = grouped(rows.iter().copied(), |row| objective(row).or(first) == Some("max"));
        let is_mixed = parts.len() > 1;
        for (is_maximised, rows) in parts {
            let problems = grouped(rows.iter().copied(), |row| cell(row, "problem"));
            let name = match (is_mixed, is_maximised) {
                _ if problems.len() == 1 => cells::plain(cell(rows[0], "problem")),
                (true, true) => format!("{name} (those to maximise)"),
                (true, false) => format!("{name} (those to minimise)"),
                (false, _) => name.clone(),
            };
            sets.push(SetRows { name, is_maximised, groups: groups(rows) });
        }
    }
    sets
}

/// In a table that names no sets, the problems of one folder are taken for one.
fn set_name(sheet: &Sheet, row: &Row) -> String {
    let [set, problem] =
        ["problem_set", "problem"].map(|it| cells::plain(sheet.columns.cell(row, it)));
    match Path::new(&problem).parent().and_then(Path::to_str) {
        _ if !set.is_empty() => set,
        None | Some("") => problem,
        Some(folder) => folder.to_owned(),
    }
}
