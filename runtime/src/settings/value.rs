//! The types that a setting can have, and its values.
//!
//! Code that treats all settings alike handles a [`Value`] and asks for its [`Kind`]. Code that
//! acts on one setting gets a plain Rust type. [`Type`] converts between the two.

use std::fmt;

use crate::instant::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Float,
    Bool,
    Time,
    /// One of these words. Compiled code gives its position.
    Word(&'static [&'static str]),
    /// Compiled code gives either, as its function's result type says.
    IntOrTime,
    /// Compiled code gives a `float?`, in which `none` stands for the word.
    FloatOr(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Int(i64),
    Float(f64),
    Bool(bool),
    /// In ns.
    Time(i64),
    Word(&'static str),
}

impl Kind {
    /// Reads the words that a model's code for a setting has returned.
    #[inline]
    pub(crate) fn decode(self, words: &[u64], is_time: bool) -> Value {
        match self {
            Kind::IntOrTime if is_time => Value::Time(words[0] as i64),
            Kind::Int | Kind::IntOrTime => Value::Int(words[0] as i64),
            Kind::Float => Value::Float(f64::from_bits(words[0])),
            Kind::Bool => Value::Bool(words[0] != 0),
            Kind::Time => Value::Time(words[0] as i64),
            Kind::Word(choices) => Value::Word(choices[words[0] as usize]),
            Kind::FloatOr(word) if words[0] == 0 => Value::Word(word),
            Kind::FloatOr(_) => Value::Float(f64::from_bits(words[1])),
        }
    }
}

impl Value {
    /// As a model writes it, where a float always has its point.
    pub fn literal(self) -> String {
        match self {
            Value::Float(float) => format!("{float:?}"),
            _ => self.to_string(),
        }
    }
}

/// As its flag takes it. Reading that text gives the same value again.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Value::Int(int) => int.fmt(out),
            Value::Float(float) => float.fmt(out),
            Value::Bool(truth) => truth.fmt(out),
            Value::Time(ns) => Time(ns).fmt(out),
            Value::Word(word) => word.fmt(out),
        }
    }
}

/// What the table may name as a setting's type.
pub trait Type {
    type Rust;
    const KIND: Kind;

    fn to_value(rust: Self::Rust) -> Value;

    fn from_value(value: Value) -> Option<Self::Rust>;
}

macro_rules! plain_types {
    ($($ty:ty: $kind:ident as $rust:ty),*) => {$(
        impl Type for $ty {
            type Rust = $rust;
            const KIND: Kind = Kind::$kind;

            fn to_value(rust: $rust) -> Value {
                Value::$kind(rust as _)
            }

            fn from_value(value: Value) -> Option<$rust> {
                if let Value::$kind(inner) = value { Some(inner as _) } else { None }
            }
        }
    )*};
}

plain_types!(i64: Int as i64, usize: Int as usize, f64: Float as f64);
plain_types!(bool: Bool as bool, Time: Time as i64);

/// The arrivals that a forecast rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    Count(i64),
    /// In ns of simulated time.
    Span(i64),
}

impl Type for Window {
    type Rust = Window;
    const KIND: Kind = Kind::IntOrTime;

    fn to_value(window: Window) -> Value {
        match window {
            Window::Count(count) => Value::Int(count),
            Window::Span(ns) => Value::Time(ns),
        }
    }

    fn from_value(value: Value) -> Option<Window> {
        i64::from_value(value).map(Window::Count).or(Time::from_value(value).map(Window::Span))
    }
}

/// How readily the probabilistic protocol runs an event that lies past its forecast.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Advance {
    /// The protocol chooses the probability as the run goes.
    Adaptive,
    /// A fixed probability, from 0 to 1.
    Probability(f64),
}

const ADAPTIVE: &str = "adaptive";

impl Type for Advance {
    type Rust = Advance;
    const KIND: Kind = Kind::FloatOr(ADAPTIVE);

    fn to_value(advance: Advance) -> Value {
        match advance {
            Advance::Adaptive => Value::Word(ADAPTIVE),
            Advance::Probability(probability) => Value::Float(probability),
        }
    }

    fn from_value(value: Value) -> Option<Advance> {
        let adaptive = (value == Value::Word(ADAPTIVE)).then_some(Advance::Adaptive);
        f64::from_value(value).map(Advance::Probability).or(adaptive)
    }
}

/// As `--advance` takes it.
impl fmt::Display for Advance {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Advance::to_value(*self).fmt(out)
    }
}
