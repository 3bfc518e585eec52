//! The dispatch tables: a program as the kernel reads it at every event.
//!
//! They are flat, so that each answer is one load away, and all the workers share them.

use crate::engine::{Code, StepFunction};
use crate::network::Parcel;
use crate::program::{Action, Point, PointId, RETURNED};
use crate::setup::World;

const MOST_HANDLERS: usize = 1 << 18;

pub(crate) struct Dispatch<'w> {
    pub world: &'w World,
    pub(super) code: &'w dyn Code,
    /// By point.
    pub(super) points: Vec<Resumption<'w>>,
    /// By message.
    pub(super) parcels: Vec<Parcel<'w>>,
    /// By type of agent and then by message, or `RETURNED` if there is none. Empty if too many.
    pub(super) handlers: Vec<PointId>,
}

/// How to enter one point, and what to do when a step ends at it.
#[repr(align(128))]
pub(super) struct Resumption<'w> {
    pub entry: Option<(StepFunction, usize)>,
    /// The same without the checks for a journal, which the `cpu` clock must not measure.
    pub plain_entry: Option<(StepFunction, usize)>,
    pub action: Action,
    pub is_end: bool,
    pub is_finite: bool,
    pub point: &'w Point,
    /// For a `send`.
    pub parcel: Option<Parcel<'w>>,
}

impl<'w> Dispatch<'w> {
    pub(crate) fn new(world: &'w World, code: &'w dyn Code, plain: &dyn Code) -> Dispatch<'w> {
        let program = &*world.program;
        let parcels =
            Vec::from_iter((0..program.messages.len()).map(|at| Parcel::new(at, program)));
        let points = (0..).zip(&program.points).map(|(id, point)| Resumption {
            entry: code.entry(id),
            plain_entry: plain.entry(id),
            action: point.action.clone(),
            is_end: point.is_end,
            is_finite: point.is_finite,
            point,
            parcel: match point.action {
                Action::Send { message, .. } => Some(parcels[message as usize]),
                _ => None,
            },
        });
        let is_small = program.agents.len() * parcels.len() <= MOST_HANDLERS;
        let types = program.agents.iter().filter(|_| is_small);
        let handlers = types.flat_map(|agents| (0..parcels.len()).map(|at| agents.handlers[at]));
        let handlers = handlers.map(|handler| handler.unwrap_or(RETURNED)).collect();
        Dispatch { world, code, points: points.collect(), parcels, handlers }
    }

    #[inline]
    pub(super) fn handler(&self, kind: u16, message: u32) -> PointId {
        let at = usize::from(kind) * self.parcels.len() + message as usize;
        self.handlers.get(at).copied().unwrap_or_else(|| self.handler_among_many(kind, message))
    }

    #[cold]
    fn handler_among_many(&self, kind: u16, message: u32) -> PointId {
        self.world.program.agents[usize::from(kind)].handlers[message as usize].unwrap_or(RETURNED)
    }
}
