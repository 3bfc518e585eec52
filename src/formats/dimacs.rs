//! DIMACS graphs, read as colouring problems.

use dcop_runtime::problem::{
    Builder, Cost, CostFunction, Domain, MAX_DOMAIN, MAX_VARIABLES, Objective,
};
use rustc_hash::FxHashSet;

use super::source::{Oddity, Source, quoted};
use super::{LoadError, Loaded};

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
    edges: Option<usize>,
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
    let (mut loops, mut weights) = (Oddity::default(), Oddity::default());
    for line in source.text.lines() {
        let offset = source.offset_of(line);
        let fail = |cause: String| source.error_at(offset, cause);
        let words: smallvec::SmallVec<[&str; 5]> = line.split_whitespace().take(5).collect();
        match (&words[..], &header) {
            ([], _) => {}
            ([first, ..], _) if first.starts_with('c') => {}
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
            (["n", ..], _) => weights.note(source, offset),
            (["e", ..], None) => {
                return Err(fail("an edge comes before the `p edge VERTICES EDGES` line".into()));
            }
            (["e", from, to, weight @ ..], Some(header)) if is_weight(weight) => {
                let (from, to) =
                    (header.vertex(from).map_err(fail)?, header.vertex(to).map_err(fail)?);
                let ends = [from.min(to), from.max(to)];
                edge_lines += 1;
                if !weight.is_empty() {
                    weights.note(source, offset);
                }
                if from == to {
                    loops.note(source, offset);
                } else if edges.insert(ends) {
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
    let warnings = [
        loops.warning("an edge from a vertex to itself is dropped"),
        weights.warning("a weight is ignored"),
        // Some files count each edge in both directions, though they list it once.
        header.edges.filter(|&declared| declared > edge_lines && declared != 2 * edge_lines).map(
            |declared| {
                let message = format!(
                    "{declared} edges are declared but {edge_lines} listed: is the file cut short?"
                );
                source.message_at(header.offset, message)
            },
        ),
    ];
    let warnings = warnings.into_iter().flatten().collect();
    Ok(Loaded { problem: builder.build(), warnings, files: Vec::new() })
}

fn is_weight(words: &[&str]) -> bool {
    words.len() <= 1 && words.iter().all(|word| word.parse::<f64>().is_ok())
}

fn read_header(words: &[&str], offset: usize) -> Result<Header, String> {
    let ["edge" | "edges" | "col" | "band", vertices, edges] = words else {
        return Err("a graph's `p` line is written `p edge VERTICES EDGES`".into());
    };
    match vertices.parse::<u32>() {
        Ok(vertices) if vertices as usize <= MAX_VARIABLES => {
            Ok(Header { offset, vertices, edges: edges.parse().ok() })
        }
        _ => Err(format!(
            "the number of vertices must be from 0 to {MAX_VARIABLES}, not {}",
            quoted(vertices)
        )),
    }
}

impl Header {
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
