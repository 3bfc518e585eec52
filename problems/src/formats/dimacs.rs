//! DIMACS graphs, read as colouring problems.

use crate::problem::{Builder, Cost, CostFunction, Domain, MAX_DOMAIN, MAX_VARIABLES, Objective};
use rustc_hash::FxHashSet;

use super::source::{Source, Warnings, quoted};
use super::spelling::keyword;
use super::{LoadError, Loaded};

const IGNORED_WEIGHT: &str = "a weight is ignored: every edge costs 1 if its ends are equal";

struct SameColor;

impl CostFunction for SameColor {
    fn cost(&self, values: &[u32]) -> Result<Cost, String> {
        Ok(f64::from(values[0] == values[1]).into())
    }

    fn never_negative(&self) -> bool {
        true
    }

    fn fingerprint(&self) -> u64 {
        0
    }
}

struct Header {
    offset: usize,
    vertices: u32,
    edges: usize,
}

pub(super) fn read(source: &Source, colors: u32) -> Result<Loaded, LoadError> {
    if !(1..=MAX_DOMAIN).contains(&(colors as usize)) {
        return Err(
            source.error(format_args!("--colors is {colors}, but must be from 1 to {MAX_DOMAIN}"))
        );
    }
    let mut builder = Builder::new(Objective::Min);
    let same_color = builder.function(SameColor);
    let mut header: Option<Header> = None;
    let (mut edges, mut edge_lines) = (FxHashSet::default(), 0);
    let mut warnings = Warnings::default();
    for line in source.text.lines() {
        let offset = source.offset_of(line);
        let fail = |cause: String| source.error_at(offset, cause);
        let mut words: smallvec::SmallVec<[&str; 5]> = line.split_whitespace().take(5).collect();
        if let Some(first) = words.first_mut() {
            *first = keyword(first, &["e", "p", "n", "d", "v", "x"]).unwrap_or(*first);
        }
        match (&words[..], &header) {
            ([], _) => {}
            ([first, ..], _) if first.starts_with(['c', 'C']) => {}
            (["p", rest @ ..], None) => {
                let read = read_header(rest, offset).map_err(fail)?;
                for vertex in 1..=read.vertices {
                    builder
                        .variable(
                            &vertex.to_string(),
                            Domain::Range { first: 0, size: colors },
                            None,
                        )
                        .map_err(fail)?;
                }
                header = Some(read);
            }
            (["p", ..], Some(_)) => {
                return Err(fail("a second `p` line: a file holds one graph".into()));
            }
            // These tell how a geometric graph was made.
            (["d" | "v" | "x", ..], _) => {}
            (["n", ..], _) => warnings.note(source, offset, IGNORED_WEIGHT),
            (["e", ..], None) => {
                return Err(fail("an edge comes before the `p edge VERTICES EDGES` line".into()));
            }
            (["e", from, to, weight @ ..], Some(header)) if is_weight(weight) => {
                let (from, to) =
                    (header.vertex(from).map_err(fail)?, header.vertex(to).map_err(fail)?);
                let ends = [from.min(to), from.max(to)];
                edge_lines += 1;
                if !weight.is_empty() {
                    warnings.note(source, offset, IGNORED_WEIGHT);
                }
                let is_new = edges.insert(ends);
                if from == to {
                    warnings.note(source, offset, "an edge from a vertex to itself is dropped");
                } else if is_new {
                    builder.constraint(&same_color, &ends).map_err(fail)?;
                }
            }
            (["e", ..], _) => return Err(fail("an edge is written `e FROM TO`".into())),
            ([first, ..], _) => {
                return Err(fail(format!(
                    "a line starts with c, p, e or n, not {}",
                    quoted(first)
                )));
            }
        }
    }
    let header = header.ok_or_else(|| source.error("there is no `p edge VERTICES EDGES` line"))?;
    let mut warnings = warnings.lines();
    warnings.extend(header.check_count(source, edge_lines, &edges)?);
    Ok(Loaded { problem: builder.build(), warnings, files: Vec::new() })
}

fn is_weight(words: &[&str]) -> bool {
    words.len() <= 1 && words.iter().all(|word| word.parse::<f64>().is_ok())
}

fn read_header(words: &[&str], offset: usize) -> Result<Header, String> {
    let (vertices, edges) = match words {
        [kind, vertices, edges] if keyword(kind, &["edge", "edges", "col", "band"]).is_some() => {
            (vertices, edges)
        }
        _ => return Err("a graph's `p` line is written `p edge VERTICES EDGES`".into()),
    };
    let edges = edges
        .parse()
        .map_err(|_| format!("the number of edges must be an integer, not {}", quoted(edges)))?;
    match vertices.parse::<u32>() {
        Ok(vertices) if vertices as usize <= MAX_VARIABLES => {
            Ok(Header { offset, vertices, edges })
        }
        _ => Err(format!(
            "the number of vertices must be from 0 to {MAX_VARIABLES}, not {}",
            quoted(vertices)
        )),
    }
}

impl Header {
    /// Refuses a file that lacks edges, and gives a warning for any other count that is off. Public
    /// files count the lines, or the distinct edges, or each edge in both directions.
    fn check_count(
        &self,
        source: &Source,
        lines: usize,
        distinct: &FxHashSet<[u32; 2]>,
    ) -> Result<Option<String>, LoadError> {
        let declared = self.edges;
        if declared == lines || declared == distinct.len() {
            return Ok(None);
        }
        // Half of a file has that count too, but as a rule it repeats an edge or misses a vertex.
        let counts_both_directions = || {
            declared == 2 * lines
                && lines == distinct.len()
                && distinct.iter().flatten().collect::<FxHashSet<_>>().len()
                    == self.vertices as usize
        };
        let listed = if declared < lines { distinct.len() } else { lines };
        let counts = format!("{declared} edges are declared but {listed} listed");
        let advice = if declared < listed {
            "all are used"
        } else if counts_both_directions() {
            "each is taken to be counted in both directions, unless the file is cut short"
        } else {
            let cause = format!("{counts}: is the file cut short? If not, correct this line");
            return Err(source.error_at(self.offset, cause));
        };
        Ok(Some(source.message_at(self.offset, format_args!("{counts}: {advice}"))))
    }

    fn vertex(&self, word: &str) -> Result<u32, String> {
        match word.parse() {
            Ok(vertex) if (1..=self.vertices).contains(&vertex) => Ok(vertex - 1),
            _ => Err(format!(
                "the vertices are numbered from 1 to {}, so {} is not one",
                self.vertices,
                quoted(word)
            )),
        }
    }
}
