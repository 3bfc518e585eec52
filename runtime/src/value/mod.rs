//! Values as words, and the counted, copy-on-write objects that some of those words point to.
//!
//! A value is a run of 64-bit words that a [`Layout`] describes: structs and optionals are
//! flattened, and strings, lists, maps, tables and large or recursive structs are one word each,
//! pointing to an [`Object`]. Objects never leave the worker that made them, except immortal
//! ones, which nobody writes.

mod compare;
mod copies;
mod display;
mod heap;
mod layout;
pub(crate) mod map;
mod measure;
mod object;
mod parts;
mod statics;
pub(crate) mod wire;

pub(crate) use compare::compare;
pub(crate) use copies::Copied;
pub(crate) use display::Shown;
pub(crate) use heap::{Heap, OutOfMemory};
pub use layout::{Layout, Layouts, Shape};
pub(crate) use measure::{Digest, mix, size};
pub(crate) use object::copy_words;
pub use object::{Header, Object};
pub use statics::Statics;
