//! Tests that look for silently wrong answers, by holding both engines and every protocol to a
//! reference that is too simple to share their faults.

mod draws;
mod generator;
mod operators;
mod programs;
mod random;
mod reference;
mod report;
mod subject;
