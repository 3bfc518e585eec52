//! The params and settings that a sweep varies, each with the values that it takes in turn.
//!
//! A value is read once, when the sweep is planned, so that a mistake in the last one is found
//! before the first run. It is kept in the three forms that are needed later: for the run's
//! request, for the table, and for the command that replays the run.

use dcop_runtime::settings::{Column, Kind, SettingKey, Value};

use super::cells;
use crate::compiler::typed::{GlobalId, Type};
use crate::driver::{Argument, Request};
use crate::setup::{CheckedModel, params};

#[derive(Clone)]
pub struct Factor {
    pub name: String,
    /// `None` for a param.
    pub setting: Option<SettingKey>,
    pub levels: Vec<Level>,
}

#[derive(Clone)]
pub struct Level {
    /// As a command takes it.
    pub typed: String,
    /// As the table holds it.
    pub cell: String,
    /// Whether the cell counts ns.
    pub is_time: bool,
    effect: Effect,
}

#[derive(Clone)]
enum Effect {
    Param(GlobalId, Argument),
    Setting(SettingKey, Value),
}

impl Level {
    pub fn apply(&self, request: &mut Request) {
        match &self.effect {
            Effect::Param(id, argument) => request.arguments.push((*id, argument.clone())),
            Effect::Setting(key, value) => request.overrides.set(*key, *value),
        }
    }
}

impl Factor {
    /// `None` if these values get no column, and so are the same for every run.
    pub fn setting(key: SettingKey, values: &[Value]) -> Option<Factor> {
        let definition = key.definition();
        let is_time = definition.kind == Kind::Time;
        let level = |&value: &Value| {
            let cell = match value {
                Value::Time(ns) if is_time => ns.to_string(),
                Value::Bool(truth) => cells::truth(truth),
                _ => value.to_string(),
            };
            Level { typed: value.to_string(), cell, is_time, effect: Effect::Setting(key, value) }
        };
        let has_column = match definition.column {
            Column::Given | Column::Reported => true,
            Column::Apart(_) => values.len() > 1,
            Column::None => false,
        };
        let levels = values.iter().map(level).collect();
        has_column.then(|| Factor { name: key.name().into(), setting: Some(key), levels })
    }

    /// `None` if the model has no such param.
    pub fn param(
        model: &CheckedModel,
        name: &str,
        values: &[String],
    ) -> Result<Option<Factor>, String> {
        let typed = model.compiled.model();
        let Some(id) = params::find(typed, name) else { return Ok(None) };
        let is_time = typed.globals[id.0].ty == Type::Time;
        let level = |text: &String| {
            let argument =
                params::parse(typed, id, text).map_err(|it| format!("{}: {it}", model.name))?;
            let cell = match (&argument, &typed.globals[id.0].ty) {
                (Argument::Int(int) | Argument::Time(int), _) => int.to_string(),
                (Argument::Float(float), _) => float.to_string(),
                (Argument::Variant(at), Type::Enum(id)) => typed.enums[id.0].variants[*at].clone(),
                (Argument::Bool(truth), _) => cells::truth(*truth),
                _ => cells::text(text),
            };
            Ok(Level { typed: text.clone(), cell, is_time, effect: Effect::Param(id, argument) })
        };
        let levels = values.iter().map(level).collect::<Result<_, String>>()?;
        Ok(Some(Factor { name: name.into(), setting: None, levels }))
    }
}
