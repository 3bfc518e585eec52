//! The dispatch tables: a program as the kernel reads it at every event.
//!
//! They are flat, so that each answer is one load away, and all the workers share them.

use crate::engine::{Code, StepFunction};
use crate::network::Parcel;
use crate::program::{Action, Length, Point, PointId, RETURNED, SMALL_BOUND};
use crate::setup::World;

pub(crate) struct Dispatch<'w> {
    pub world: &'w World,
    pub(super) code: &'w dyn Code,
    /// By point.
    pub(super) points: Vec<Resumption<'w>>,
    /// By message.
    pub(super) parcels: Vec<Parcel<'w>>,
    /// By type of agent and then by message, or `RETURNED` if there is none.
    pub(super) handlers: Vec<PointId>,
}

/// How to enter one point, and what to do when a step ends at it.
#[repr(C, align(128))]
pub(super) struct Resumption<'w> {
    pub entry: Option<(StepFunction, usize)>,
    /// The step that begins here may run ahead of its turn, if that is before this time.
    pub ahead_until: i64,
    pub action: Action,
    /// For a `send`.
    pub parcel: Option<Parcel<'w>>,
    pub has_after: bool,
    /// For a wait with one arm and no timeout: the message, and whether it names the sender.
    pub awaited: Option<(Parcel<'w>, bool)>,
    pub id: PointId,
    pub point: &'w Point,
    /// As `entry`, without the checks for a journal, which the `cpu` clock must not measure.
    pub plain_entry: Option<(StepFunction, usize)>,
}

impl<'w> Dispatch<'w> {
    pub(crate) fn new(world: &'w World, code: &'w dyn Code, plain: &dyn Code) -> Dispatch<'w> {
        let program = &*world.program;
        let parcels = Vec::from_iter((0..program.messages.len()).map(|at| Parcel::new(at, world)));
        let until = world.settings.until.unwrap_or(i64::MAX);
        let is_small = |&at: &usize| (world.globals[at] as i64).unsigned_abs() <= SMALL_BOUND;
        let has_small_bounds = program.loop_bounds.iter().all(is_small);
        let points = (0..).zip(&program.points).map(|(id, point)| Resumption {
            entry: code.entry(id),
            plain_entry: plain.entry(id),
            action: point.action.clone(),
            ahead_until: match point.length {
                Length::Straight => until,
                Length::Finite if has_small_bounds => until,
                _ => 0,
            },
            point,
            id,
            has_after: matches!(point.action, Action::Send { has_after: true, .. }),
            awaited: match &point.action {
                Action::Wait { arms, has_timeout: false } if let [arm] = arms[..] => {
                    Some((parcels[arm.message as usize].clone(), arm.from.is_some()))
                }
                _ => None,
            },
            parcel: match point.action {
                Action::Send { message, .. } => Some(parcels[message as usize].clone()),
                _ => None,
            },
        });
        let handlers = program.agents.iter().flat_map(|agents| &agents.handlers);
        let handlers = handlers.map(|handler| handler.unwrap_or(RETURNED)).collect();
        Dispatch { world, code, points: points.collect(), parcels, handlers }
    }

    #[inline]
    pub(super) fn handler(&self, kind: u16, message: u32) -> PointId {
        self.handlers[usize::from(kind) * self.parcels.len() + message as usize]
    }
}
