//! toulbar2's `.wcsp` files.

use std::hash::BuildHasher;
use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::SplitWhitespace;
use std::sync::Arc;

use crate::problem::{
    Builder, Cost, CostFunction, Domain, Function, MAX_DOMAIN, MAX_VARIABLES, Objective,
};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::listed::{CONFLICTING_TUPLE, Listed, Tuple, Tuples};
use super::source::{Source, Warnings, quoted};
use super::{LoadError, Loaded};

/// Up to this arity, toulbar2 shares a whole table. Above it, it shares the tuples but not the
/// default.
const MAX_WHOLLY_SHARED_ARITY: usize = 3;
const ANY: RangeInclusive<i64> = i64::MIN..=i64::MAX;
const NOT_NEGATIVE: RangeInclusive<i64> = 0..=i64::MAX;

pub(super) fn read(source: &Source) -> Result<Loaded, LoadError> {
    let mut words = Words { source, rest: source.text.split_whitespace().peekable(), offset: 0 };
    words.next("the problem's name")?;
    let variables = words.integer("the number of variables", 0..=MAX_VARIABLES as i64)?;
    words.integer("the size of the largest domain", ANY)?;
    let declared = words.integer("the number of cost functions", NOT_NEGATIVE)?;
    let declared_at = words.offset;
    let bound = words.cost("the upper bound")?;
    let mut reader = Reader {
        words,
        builder: Builder::new(Objective::Min),
        bound,
        sizes: Vec::new(),
        shared: Vec::new(),
        warnings: Warnings::default(),
    };
    reader.builder.set_upper_bound(bound);
    for variable in 0..variables {
        reader.variable(variable)?;
    }
    let mut functions = 0;
    while reader.words.rest.peek().is_some() {
        reader.constraint()?;
        functions += 1;
    }
    let counts = format!("{declared} cost functions are declared but {functions} listed");
    if functions < declared {
        let cause = format!("{counts}: is the file cut short? If not, correct this line");
        return Err(source.error_at(declared_at, cause));
    }
    let mut warnings = reader.warnings.lines();
    if functions > declared {
        let message = format!("{counts}: all are used, though toulbar2 would drop the rest");
        warnings.push(source.message_at(declared_at, message));
    }
    Ok(Loaded { problem: reader.builder.build(), warnings, files: Vec::new() })
}

struct Words<'s> {
    source: &'s Source,
    rest: Peekable<SplitWhitespace<'s>>,
    /// Of the latest word.
    offset: usize,
}

impl<'s> Words<'s> {
    fn error(&self, cause: impl std::fmt::Display) -> LoadError {
        self.source.error_at(self.offset, cause)
    }

    fn next(&mut self, what: &str) -> Result<&'s str, LoadError> {
        let word = self
            .rest
            .next()
            .ok_or_else(|| self.error(format_args!("the file ends where {what} should be")))?;
        self.offset = self.source.offset_of(word);
        Ok(word)
    }

    fn integer(&mut self, what: &str, allowed: RangeInclusive<i64>) -> Result<i64, LoadError> {
        let word = self.next(what)?;
        word.parse().ok().filter(|number| allowed.contains(number)).ok_or_else(|| {
            let range = match allowed {
                ANY => String::new(),
                NOT_NEGATIVE => " from 0 to 2^63 - 1".into(),
                _ => format!(" from {} to {}", allowed.start(), allowed.end()),
            };
            self.error(format_args!("{what} must be an integer{range}, not {}", quoted(word)))
        })
    }

    fn cost(&mut self, what: &str) -> Result<i64, LoadError> {
        self.integer(what, NOT_NEGATIVE)
    }
}

struct Shared {
    sizes: Vec<u32>,
    listed: Listed,
    function: Function,
}

struct Reader<'s> {
    words: Words<'s>,
    builder: Builder,
    bound: i64,
    sizes: Vec<u32>,
    shared: Vec<Shared>,
    warnings: Warnings,
}

impl Reader<'_> {
    fn variable(&mut self, variable: i64) -> Result<(), LoadError> {
        if self.words.rest.peek().is_some_and(|word| word.starts_with('-')) {
            self.words.next("a domain's size")?;
            return Err(self.words.error(
                "interval variables, which have a negative domain size, are not supported",
            ));
        }
        let size = self.words.integer("a domain's size", 1..=MAX_DOMAIN as i64)? as u32;
        let domain = Domain::Range { first: 0, size };
        self.builder
            .variable(&variable.to_string(), domain, None)
            .map_err(|cause| self.words.error(cause))?;
        self.sizes.push(size);
        Ok(())
    }

    fn constraint(&mut self) -> Result<(), LoadError> {
        let arity = self.words.integer("a cost function's arity", ANY)?;
        let start = self.words.offset;
        let mut arguments = Vec::new();
        for _ in 0..arity.unsigned_abs() {
            arguments
                .push(self.words.integer("a variable's index", 0..=self.sizes.len() as i64 - 1)?
                    as u32);
        }
        let sizes: Vec<u32> =
            arguments.iter().map(|&variable| self.sizes[variable as usize]).collect();
        let function = if self.words.rest.next_if_eq(&"-1").is_some() {
            if arity < 0 {
                return Err(self.words.error("a global cost function cannot be shared"));
            }
            self.global()?
        } else {
            let (listed, function) = self.table(&sizes)?;
            if arity < 0 {
                self.shared.push(Shared { sizes, listed, function: function.clone() });
            }
            function
        };
        self.builder
            .constraint(&function, &arguments)
            .map_err(|cause| self.words.source.error_at(start, cause))
    }

    fn table(&mut self, sizes: &[u32]) -> Result<(Listed, Function), LoadError> {
        let default = bounded(self.words.cost("a default cost")?, self.bound);
        let count = self.words.integer("a number of tuples", ANY)?;
        let tuples = if count >= 0 {
            Arc::new(self.tuples(count, sizes)?)
        } else {
            let number = count.unsigned_abs();
            let Some(shared) = self.shared.get(number as usize - 1) else {
                return Err(self
                    .words
                    .error(format_args!("shared table {number} has not been defined")));
            };
            let whole = sizes.len() <= MAX_WHOLLY_SHARED_ARITY;
            if shared.sizes.len() != sizes.len() || (whole && shared.sizes != sizes) {
                let defined = &shared.sizes;
                let cause = format!(
                    "shared table {number} is for domains of sizes {defined:?}, but these are {sizes:?}"
                );
                return Err(self.words.error(cause));
            }
            if whole || shared.listed.default == default {
                return Ok((shared.listed.clone(), shared.function.clone()));
            }
            shared.listed.tuples.clone()
        };
        let listed = Listed { tuples, default, domains: None };
        Ok((listed.clone(), self.builder.function(listed)))
    }

    fn tuples(&mut self, count: i64, sizes: &[u32]) -> Result<Tuples, LoadError> {
        let mut tuples = Tuples::new(Objective::Min);
        for _ in 0..count {
            let value = |&size| self.words.integer("a value's index", 0..=i64::from(size) - 1);
            let tuple = sizes.iter().map(value).collect::<Result<Tuple, _>>()?;
            if tuples.insert(tuple, bounded(self.words.cost("a tuple's cost")?, self.bound)) {
                self.warnings.note(self.words.source, self.words.offset, CONFLICTING_TUPLE);
            }
        }
        Ok(tuples)
    }

    fn global(&mut self) -> Result<Function, LoadError> {
        let name = self.words.next("the name of a global cost function")?;
        if name.parse::<i64>().is_ok() {
            return Err(self.words.error(
                "a default cost of -1 must be followed by the name of a global cost function",
            ));
        }
        if !name.eq_ignore_ascii_case("salldiff") {
            return Err(self.words.error(format_args!(
                "the global cost function {} is not supported, only `salldiff`",
                quoted(name)
            )));
        }
        let counts_pairs =
            match &*self.words.next("the measure of `salldiff`")?.to_ascii_lowercase() {
                "var" => false,
                "dec" | "decbi" => true,
                other => {
                    return Err(self.words.error(format_args!(
                        "the measure of `salldiff` must be var, dec or decbi, not {}",
                        quoted(other)
                    )));
                }
            };
        let weight = self.words.cost("the weight of `salldiff`")?;
        Ok(self.builder.function(SoftAllDifferent { counts_pairs, weight, bound: self.bound }))
    }
}

fn bounded(cost: i64, bound: i64) -> Cost {
    if cost >= bound { f64::INFINITY.into() } else { cost.into() }
}

#[derive(Hash)]
struct SoftAllDifferent {
    /// Whether a violation is a pair of equal variables, or else a variable that would have to
    /// change.
    counts_pairs: bool,
    weight: i64,
    bound: i64,
}

impl CostFunction for SoftAllDifferent {
    fn cost(&self, values: &[u32]) -> Result<Cost, String> {
        let mut values = SmallVec::<[u32; 32]>::from_slice(values);
        values.sort_unstable();
        let equals = values.chunk_by(u32::eq).map(|equal| equal.len() as i64);
        let violations = equals
            .map(|count| if self.counts_pairs { count * (count - 1) / 2 } else { count - 1 })
            .sum();
        Ok(bounded(self.weight.saturating_mul(violations), self.bound))
    }

    fn never_negative(&self) -> bool {
        true
    }

    fn fingerprint(&self) -> u64 {
        FxBuildHasher.hash_one(self)
    }
}
