//! XCSP 2.x, as FRODO and DCOPSolver write it.

mod element;
mod extension;
mod formula;
mod intension;

use std::collections::hash_map::Entry;

use dcop_runtime::problem::{Builder, Domain, Function, Objective};
use roxmltree::{Document, Node, ParsingOptions};
use rustc_hash::FxHashMap;

use super::listed::{CONFLICTING_TUPLE, Listed, Tuples};
use super::source::{Oddity, Source, quoted};
use super::{LoadError, Loaded};
use element::{child, required};
use extension::{Relation, read_cost, read_domain};
use intension::{Actual, Intension, Rule, Scope};

pub(super) fn read(source: &Source) -> Result<Loaded, LoadError> {
    let text = source.text.trim_start();
    let file = File { source, start: source.offset_of(text) };
    // Entities could make a short file expand without bound. A plain DOCTYPE is harmless.
    let options =
        ParsingOptions { allow_dtd: !text.contains("<!ENTITY"), ..ParsingOptions::default() };
    let document =
        Document::parse_with_options(text, options).map_err(|error| file.syntax_error(&error))?;
    let root = document.root_element();
    let objective = objective(root)
        .map_err(|cause| file.error(child(root, "presentation").unwrap_or(root), cause))?;
    let mut reader = Reader {
        file,
        root,
        objective,
        builder: Builder::new(objective),
        domains: Vec::new(),
        variables: FxHashMap::default(),
        definitions: FxHashMap::default(),
        functions: FxHashMap::default(),
    };
    reader.read_variables()?;
    let warnings = Vec::from_iter(reader.read_definitions()?.warning(CONFLICTING_TUPLE));
    for constraint in reader.members("constraints", "constraint")? {
        reader.constraint(constraint).map_err(|cause| file.error(constraint, cause))?;
    }
    for section in sections(root, "constraints") {
        reader.overall_costs(section).map_err(|cause| file.error(section, cause))?;
    }
    Ok(Loaded { problem: reader.builder.build(), warnings, files: Vec::new() })
}

fn objective(root: Node) -> Result<Objective, String> {
    if root.tag_name().name() != "instance" {
        return Err(format!("an XCSP file is one <instance>, not <{}>", root.tag_name().name()));
    }
    if root.attribute("format") == Some("XCSP3") {
        return Err("XCSP3 is not supported, only XCSP 2.x".into());
    }
    let maximize =
        child(root, "presentation").and_then(|presentation| presentation.attribute("maximize"));
    match maximize.unwrap_or("false").trim().to_ascii_lowercase().as_str() {
        "true" => Ok(Objective::Max),
        "false" => Ok(Objective::Min),
        other => Err(format!("`maximize` must be true or false, not {}", quoted(other))),
    }
}

fn sections<'d>(root: Node<'d, 'd>, name: &str) -> impl Iterator<Item = Node<'d, 'd>> {
    root.children().filter(move |node| node.tag_name().name() == name)
}

#[derive(Clone, Copy)]
struct File<'s> {
    source: &'s Source,
    /// Where the document begins: XML itself allows no blanks before its declaration.
    start: usize,
}

impl File<'_> {
    fn offset(&self, node: Node) -> usize {
        self.start + node.range().start
    }

    fn error(&self, node: Node, cause: impl std::fmt::Display) -> LoadError {
        self.source.error_at(self.offset(node), cause)
    }

    fn syntax_error(&self, error: &roxmltree::Error) -> LoadError {
        use roxmltree::Error::{DtdDetected, UnclosedRootNode, UnexpectedEndOfStream};
        let offset = match error {
            DtdDetected => return self.source.error("XML entity declarations are not supported"),
            UnclosedRootNode | UnexpectedEndOfStream => self.source.text.trim_end().len(),
            _ => {
                self.source.lines_after(self.start, error.pos().row as usize - 1)
                    + error.pos().col as usize
                    - 1
            }
        };
        self.source.error_at(offset, format_args!("this is not well-formed XML: {error}"))
    }
}

enum Definition {
    Relation(Relation),
    /// With its number of parameters.
    Rule(Rule, usize),
}

#[derive(Clone, Copy)]
struct Variable {
    number: u32,
    domain: usize,
}

struct Reader<'d> {
    file: File<'d>,
    root: Node<'d, 'd>,
    objective: Objective,
    builder: Builder,
    domains: Vec<Domain>,
    variables: FxHashMap<&'d str, Variable>,
    definitions: FxHashMap<&'d str, Definition>,
    /// By the name of the definition, its actual parameters, and the scope's domains.
    functions: FxHashMap<(&'d str, Vec<Actual>, Vec<usize>), Function>,
}

fn declare<'d, T>(
    known: &mut FxHashMap<&'d str, T>,
    element: Node<'d, 'd>,
    item: T,
) -> Result<(), String> {
    let name = required(element, "name")?;
    known
        .insert(name, item)
        .map_or(Ok(()), |_| Err(format!("the name {} is declared twice", quoted(name))))
}

impl<'d> Reader<'d> {
    /// The elements in all sections of one name. Any but `member` would be lost, and is refused; so
    /// is a stray `member`.
    fn members(&self, section: &str, member: &str) -> Result<Vec<Node<'d, 'd>>, LoadError> {
        if let Some(stray) = child(self.root, member) {
            return Err(self
                .file
                .error(stray, format_args!("<{member}> belongs inside <{section}>")));
        }
        let check = |element: Node<'d, 'd>| match element.tag_name().name() {
            name if name == member => Ok(element),
            name => Err(self
                .file
                .error(element, format_args!("<{name}> inside <{section}> is not supported"))),
        };
        sections(self.root, section)
            .flat_map(|node| node.children())
            .filter(Node::is_element)
            .map(check)
            .collect()
    }

    fn read_variables(&mut self) -> Result<(), LoadError> {
        let (mut domains, mut spelled_out) = (FxHashMap::default(), 0);
        for element in self.members("domains", "domain")? {
            let fail = |cause| self.file.error(element, cause);
            declare(&mut domains, element, self.domains.len()).map_err(fail)?;
            self.domains.push(read_domain(element, &mut spelled_out).map_err(fail)?);
        }
        let mut owners = FxHashMap::default();
        for element in self.members("variables", "variable")? {
            let next = owners.len() as u32;
            let owner =
                element.attribute("agent").map(|agent| *owners.entry(agent).or_insert(next));
            self.variable(element, &domains, owner)
                .map_err(|cause| self.file.error(element, cause))?;
        }
        if self.variables.is_empty() {
            return Err(self.file.error(self.root, "the instance has no <variables>"));
        }
        Ok(())
    }

    fn variable(
        &mut self,
        element: Node<'d, 'd>,
        domains: &FxHashMap<&str, usize>,
        owner: Option<u32>,
    ) -> Result<(), String> {
        if element.attribute("type") == Some("random") {
            return Err(
                "random variables, which make a problem stochastic, are not supported".into()
            );
        }
        let domain = required(element, "domain")?;
        let domain =
            *domains.get(domain).ok_or_else(|| format!("there is no domain {}", quoted(domain)))?;
        let number = self.builder.variable(
            required(element, "name")?,
            self.domains[domain].clone(),
            owner,
        )?;
        declare(&mut self.variables, element, Variable { number, domain })
    }

    /// Gives the relations that list a tuple with two costs.
    fn read_definitions(&mut self) -> Result<Oddity<'d>, LoadError> {
        let file = self.file;
        let mut conflicts = Oddity::default();
        for element in self.members("relations", "relation")? {
            let relation =
                Relation::read(element, self.objective).map_err(|(lines, cause)| match lines {
                    0 => file.error(element, cause),
                    _ => {
                        let text = file.offset(element.first_child().unwrap_or(element));
                        file.source.error_at(file.source.lines_after(text, lines), cause)
                    }
                })?;
            if relation.has_conflict {
                conflicts.note(file.source, file.offset(element));
            }
            declare(&mut self.definitions, element, Definition::Relation(relation))
                .map_err(|cause| file.error(element, cause))?;
        }
        for element in
            [self.members("predicates", "predicate")?, self.members("functions", "function")?]
                .concat()
        {
            Rule::define(element)
                .and_then(|(rule, count)| {
                    declare(&mut self.definitions, element, Definition::Rule(rule, count))
                })
                .map_err(|cause| file.error(element, cause))?;
        }
        Ok(conflicts)
    }

    fn constraint(&mut self, element: Node<'d, 'd>) -> Result<(), String> {
        let names: Vec<&str> = required(element, "scope")?.split_whitespace().collect();
        let find = |name: &&str| match self.variables.get(name) {
            Some(variable) => Ok((variable.number, variable.domain)),
            None => Err(format!("there is no variable {}", quoted(name))),
        };
        let (arguments, domains): (Vec<u32>, Vec<usize>) =
            names.iter().map(find).collect::<Result<_, _>>()?;
        let function = self.function(element, &names, domains)?;
        self.builder.constraint(&function, &arguments)
    }

    fn function(
        &mut self,
        constraint: Node<'d, 'd>,
        names: &[&str],
        domain_ids: Vec<usize>,
    ) -> Result<Function, String> {
        let (reference, objective) = (required(constraint, "reference")?, self.objective);
        let domains = domain_ids.iter().map(|&id| self.domains[id].clone()).collect();
        let Some(definition) = self.definitions.get(reference) else {
            let unknown =
                || format!("there is no relation, predicate or function {}", quoted(reference));
            let name = reference.strip_prefix("global:").ok_or_else(unknown)?;
            let (rule, actuals) = Scope::new(names).global(name, constraint)?;
            return Ok(self.builder.function(Intension { rule, actuals, domains, objective }));
        };
        let (expected, actuals) = match definition {
            Definition::Relation(relation) => {
                (relation.arity, (0..names.len()).map(Actual::Variable).collect())
            }
            Definition::Rule(_, count) => (Some(*count), Scope::new(names).actuals(constraint)?),
        };
        if let Some(expected) = expected.filter(|&expected| expected != actuals.len()) {
            return Err(format!(
                "{} takes {expected} arguments, but is given {}",
                quoted(reference),
                actuals.len()
            ));
        }
        let vacant = match self.functions.entry((reference, actuals.clone(), domain_ids)) {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(vacant) => vacant,
        };
        let function = match definition {
            Definition::Relation(Relation { tuples, default, .. }) => {
                self.builder.function(Listed {
                    tuples: tuples.clone(),
                    default: *default,
                    domains: Some(domains),
                })
            }
            Definition::Rule(rule, _) => {
                self.builder.function(Intension { rule: rule.clone(), actuals, domains, objective })
            }
        };
        Ok(vacant.insert(function).clone())
    }

    /// A weighted problem may have a constant cost, and a bound on the total.
    fn overall_costs(&mut self, section: Node) -> Result<(), String> {
        let initial = read_cost(section.attribute("initialCost").unwrap_or("0"))?;
        if initial.rounded != 0.0 {
            let tuples = Tuples::new(self.objective).into();
            let constant =
                self.builder.function(Listed { tuples, default: initial, domains: None });
            self.builder.constraint(&constant, &[])?;
        }
        let bound = section.attribute("maximalCost").unwrap_or("infinity").trim();
        match (bound.parse(), self.objective) {
            (Ok(bound), Objective::Min) => self.builder.set_upper_bound(bound),
            _ if read_cost(bound)?.rounded.is_infinite() => {}
            _ => {
                return Err(
                    "`maximalCost` must be infinity, or an integer in a problem to be minimised"
                        .into(),
                );
            }
        }
        Ok(())
    }
}
