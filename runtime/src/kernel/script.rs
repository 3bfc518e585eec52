//! A program as the kernel reads it at every event: flat tables, each answer one load away.

use super::parcel::Parcel;
use crate::program::{Action, Code, Point, PointId, RETURNED, StepFunction};
use crate::setup::World;

pub(crate) struct Script<'w> {
    pub world: &'w World,
    /// By point.
    pub(super) cues: Vec<Cue<'w>>,
    /// By message.
    pub(super) parcels: Vec<Parcel<'w>>,
    /// By type of agent and then by message, or `RETURNED` if there is none.
    pub(super) handlers: Vec<PointId>,
}

/// One point.
#[repr(align(128))]
pub(super) struct Cue<'w> {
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

impl<'w> Script<'w> {
    pub(crate) fn new(world: &'w World, code: &dyn Code, plain: &dyn Code) -> Script<'w> {
        let program = &*world.program;
        let parcels =
            Vec::from_iter((0..program.messages.len()).map(|at| Parcel::new(at, program)));
        let cues = (0..).zip(&program.points).map(|(id, point)| Cue {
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
        let handlers = program.agents.iter().flat_map(|agents| &agents.handlers);
        let handlers = handlers.map(|handler| handler.unwrap_or(RETURNED)).collect();
        Script { world, cues: cues.collect(), parcels, handlers }
    }

    #[inline]
    pub(super) fn handler(&self, kind: u16, message: u32) -> PointId {
        self.handlers[usize::from(kind) * self.parcels.len() + message as usize]
    }
}
