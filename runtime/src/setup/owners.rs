//! Which of a problem's owners each agent works for, so that their traffic can be counted.
//!
//! A model says this by its shape, as the manual describes: the first type of agent stands for the
//! variables if there are as many of both, and then the second for the constraints in the same way.

use dcop_problems::problem::Problem;

use crate::roster::Roster;

/// By agent. It is empty where the problem names no owners, or the model has another shape.
#[derive(Default)]
pub(crate) struct Owners(Vec<Option<u32>>);

impl Owners {
    pub(super) fn of(problem: &Problem, roster: &Roster) -> Owners {
        let has_as_many =
            |kind: usize, count| roster.types.get(kind).is_some_and(|it| it.ids.len() == count);
        if !problem.has_owners() || !has_as_many(0, problem.variables()) {
            return Owners::default();
        }
        let factors = if has_as_many(1, problem.constraints()) { problem.constraints() } else { 0 };
        let of_factor = |at| problem.owner(*problem.scope(at).first()? as usize);
        let of_variables = (0..problem.variables()).map(|variable| problem.owner(variable));
        Owners(of_variables.chain((0..factors).map(of_factor)).collect())
    }

    pub(crate) fn are_known(&self) -> bool {
        !self.0.is_empty()
    }

    #[inline(always)]
    pub(crate) fn differ(&self, one: u32, other: u32) -> bool {
        let of = |id: u32| self.0.get(id as usize).copied().flatten();
        of(one).is_some_and(|ours| of(other).is_some_and(|theirs| ours != theirs))
    }
}
