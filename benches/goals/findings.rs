//! What a group found: rows held against their goals, further tables, and what is plotted.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
    Between(f64, f64),
}

impl Goal {
    fn is_met(self, figure: f64) -> bool {
        match self {
            Goal::AtLeast(least) => figure >= least,
            Goal::AtMost(most) => figure <= most,
            Goal::Between(least, most) => (least..=most).contains(&figure),
        }
    }
}

impl Display for Goal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Goal::AtLeast(least) => write!(out, "≥ {least}"),
            Goal::AtMost(most) => write!(out, "≤ {most}"),
            Goal::Between(least, most) => write!(out, "{least:.2} to {most:.2}"),
        }
    }
}

/// About three significant digits.
pub fn number(value: f64) -> String {
    let decimals = match value {
        100.0.. => 0,
        10.0.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    format!("{value:.decimals$}")
}

/// `1.25 and 3.50 s`: the two figures behind a ratio.
pub fn both(first: f64, second: f64, unit: &str) -> String {
    format!("{} and {} {unit}", number(first), number(second))
}

pub const COLUMNS: [&str; 6] = ["Group", "What", "Figure", "Goal", "Met", "From"];

#[derive(Serialize, Deserialize)]
pub struct Table {
    pub caption: String,
    /// The first is the header.
    pub rows: Vec<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct Bar {
    pub panel: String,
    pub workload: String,
    pub runner: String,
    pub value: f64,
}

/// A predicted speed-up.
#[derive(Serialize, Deserialize)]
pub struct Point {
    pub workload: String,
    pub protocol: String,
    pub processors: u32,
    pub speedup: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub group: String,
    pub rows: Vec<Vec<String>>,
    pub tables: Vec<Table>,
    pub bars: Vec<Bar>,
    pub points: Vec<Point>,
}

impl Findings {
    pub fn new(group: &str) -> Findings {
        Findings { group: group.into(), ..Findings::default() }
    }

    pub fn hold(&mut self, what: impl Display, figure: f64, goal: Goal, from: impl Display) {
        let met = if goal.is_met(figure) { "yes" } else { "**no**" };
        self.row([&what, &number(figure), &goal, &met, &from]);
    }

    /// Holds `first / second` against the goal.
    pub fn ratio(&mut self, what: impl Display, [first, second]: [f64; 2], unit: &str, goal: Goal) {
        self.hold(what, first / second, goal, both(first, second, unit));
    }

    pub fn skip(&mut self, what: impl Display, why: impl Display) {
        self.row([&what, &"", &"", &"skipped", &why]);
    }

    fn row(&mut self, cells: [&dyn Display; COLUMNS.len() - 1]) {
        let cells = cells.map(ToString::to_string);
        self.rows.push([self.group.clone()].into_iter().chain(cells).collect());
    }

    pub fn table(&mut self, caption: &str, header: &[&str], mut rows: Vec<Vec<String>>) {
        rows.insert(0, header.iter().map(|&title| title.into()).collect());
        self.tables.push(Table { caption: caption.into(), rows });
    }

    pub fn point(&mut self, workload: &str, protocol: &str, processors: u32, speedup: f64) {
        let [workload, protocol] = [workload, protocol].map(String::from);
        self.points.push(Point { workload, protocol, processors, speedup });
    }

    pub fn bar(&mut self, panel: &str, workload: &str, runner: &str, value: f64) {
        let [panel, workload, runner] = [panel, workload, runner].map(String::from);
        self.bars.push(Bar { panel, workload, runner, value });
    }
}
