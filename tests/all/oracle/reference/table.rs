//! Cost tables, as a map from each assignment to its cost.

use std::collections::BTreeMap;

use super::Cause;
use super::value::Float;

/// From variables to values.
pub type View = BTreeMap<i64, i64>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    /// From each variable to its number of values.
    pub sizes: View,
    pub cells: BTreeMap<View, Float>,
}

impl Table {
    pub fn tabulate(
        sizes: View,
        cost: impl Fn(&View) -> Result<f64, Cause>,
    ) -> Result<Table, Cause> {
        let mut views = vec![View::new()];
        for (&variable, &size) in &sizes {
            let extended = |view: View| (0..size).map(move |value| with(&view, variable, value));
            views = views.into_iter().flat_map(extended).collect();
        }
        let cell = |view| match cost(&view)? {
            cost if cost.is_nan() => Err("NaN"),
            cost => Ok((view, Float(cost))),
        };
        Ok(Table { sizes, cells: views.into_iter().map(cell).collect::<Result<_, _>>()? })
    }

    fn at(&self, view: &View) -> f64 {
        self.cells[&self.sizes.keys().map(|variable| (*variable, view[variable])).collect()].0
    }

    pub fn join(&self, other: &Table) -> Result<Table, Cause> {
        let mut sizes = self.sizes.clone();
        for (&variable, &size) in &other.sizes {
            if *sizes.entry(variable).or_insert(size) != size {
                return Err("joined tables");
            }
        }
        Table::tabulate(sizes, |view| Ok(self.at(view) + other.at(view)))
    }

    pub fn min_out(&self, variable: i64) -> Result<Table, Cause> {
        let mut sizes = self.sizes.clone();
        let values = sizes.remove(&variable).unwrap_or(1);
        Table::tabulate(sizes, |view| {
            Ok(least((0..values).map(|value| self.at(&with(view, variable, value)))))
        })
    }

    pub fn slice(&self, fixed: &View) -> Result<Table, Cause> {
        let (gone, left): (View, View) =
            self.sizes.iter().partition(|(variable, _)| fixed.contains_key(variable));
        if gone.iter().any(|(variable, &size)| !(0..size).contains(&fixed[variable])) {
            return Err("the view gives");
        }
        Table::tabulate(left, |view| Ok(self.at(&view.iter().chain(fixed).map(copied).collect())))
    }

    pub fn costs(&self, variable: i64) -> Result<Vec<f64>, Cause> {
        let best = |value| {
            let cells = self.cells.iter().filter(|(view, _)| view[&variable] == value);
            least(cells.map(|(_, cost)| cost.0))
        };
        Ok((0..*self.sizes.get(&variable).ok_or("is not among")?).map(best).collect())
    }

    pub fn least(&self) -> f64 {
        least(self.cells.values().map(|cost| cost.0))
    }

    pub fn show(&self) -> String {
        let scope = Vec::from_iter(self.sizes.keys());
        match Vec::from_iter(self.cells.values().map(|cost| cost.0)) {
            costs if costs.len() <= 16 => format!("table(scope: {scope:?}, costs: {costs:?})"),
            costs => format!("table(scope: {scope:?}, {} cells)", costs.len()),
        }
    }
}

fn copied((variable, value): (&i64, &i64)) -> (i64, i64) {
    (*variable, *value)
}

pub fn with(view: &View, variable: i64, value: i64) -> View {
    view.iter().map(copied).chain([(variable, value)]).collect()
}

fn least(costs: impl Iterator<Item = f64>) -> f64 {
    costs.fold(f64::INFINITY, f64::min)
}
