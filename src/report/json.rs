//! The object that `--json` prints. `docs/results.md` describes it, and its fields are stable.

use std::collections::HashMap;

use dcop_problems::problem::Solution;
use dcop_runtime::outcome::{Awaited, Failure, Messages, Metric, Traffic};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::{Ended, status_word};

pub const FORMAT: u32 = 1;

#[derive(Serialize)]
pub struct Document<'a> {
    format: u32,
    result: Simulated<'a>,
    execution: Value,
}

/// Not a `Value`, which would copy every line and cannot hold a sum past 64 bits.
#[derive(Serialize)]
struct Simulated<'a> {
    status: &'static str,
    simulated_time_ns: i64,
    steps: u64,
    messages: Value,
    output: &'a [String],
    #[serde(serialize_with = "by_name")]
    metrics: &'a [Metric],
    #[serde(serialize_with = "blocked")]
    blocked: Ended<'a>,
    deadlocked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    solution: Option<&'a Solution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Value>,
    digest: String,
}

pub fn document<'a>(ended: Ended<'a>, output: &'a [String]) -> Document<'a> {
    let outcome = &ended.run.outcome;
    let result = Simulated {
        status: status_word(outcome.status),
        simulated_time_ns: outcome.simulated_time,
        steps: outcome.steps,
        messages: messages(&outcome.messages),
        output,
        metrics: &outcome.metrics,
        blocked: ended,
        deadlocked: ended.deadlocked(),
        solution: outcome.solution.as_ref(),
        error: outcome.failure.as_ref().map(|failure| error(ended, failure)),
        digest: format!("{:016x}", outcome.digest),
    };
    Document { format: FORMAT, result, execution: execution(ended) }
}

fn by_name<S: Serializer>(metrics: &[Metric], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(metrics.iter().map(|metric| (&metric.name, &metric.summary)))
}

fn messages(messages: &Messages) -> Value {
    let by_type = |figure: fn(&Traffic) -> u64| -> Map<_, _> {
        messages.by_type.iter().map(|it| (it.name.clone(), figure(it).into())).collect()
    };
    let mut object = json!({
        "sent": messages.sent,
        "bytes": messages.bytes,
        "to_self": messages.to_self,
        "lost": messages.lost,
        "unread": messages.unread,
        "by_type": by_type(|traffic| traffic.sent),
        "bytes_by_type": by_type(|traffic| traffic.bytes),
    });
    if let Some((sent, bytes)) = messages.between_owners {
        object["between_owners"] = json!({ "sent": sent, "bytes": bytes });
    }
    object
}

fn blocked<S: Serializer>(ended: &Ended, serializer: S) -> Result<S::Ok, S::Error> {
    let Ended { model, run, .. } = ended;
    let mut locations = HashMap::new();
    let awaited = |awaited: &Awaited| match awaited {
        Awaited::Message { name, from } => {
            json!({ "message": name, "from": from.map(|agent| run.roster.name(agent)) })
        }
        Awaited::Stop(agent) => json!({ "stop": run.roster.name(*agent) }),
    };
    let entries = run.outcome.blocked.iter().map(|blocked| {
        json!({
            "agent": run.roster.name(blocked.agent),
            "at": locations.entry(blocked.site).or_insert_with(|| model.location(blocked.site)),
            "waits_for": blocked.waits_for.iter().map(awaited).collect::<Value>(),
        })
    });
    serializer.collect_seq(entries)
}

fn error(Ended { model, run, .. }: Ended, failure: &Failure) -> Value {
    json!({
        "message": failure.message,
        "agent": failure.agent.map(|agent| run.roster.name(agent)),
        "at": failure.chain.first().map(|&site| model.location(site)),
        "time_ns": failure.time,
    })
}

fn execution(ended: Ended) -> Value {
    let execution = &ended.run.execution;
    let sync = &execution.sync;
    json!({
        "engine": ended.request.engine.word(),
        "protocol": execution.protocol.word(),
        "clock": execution.clock.word(),
        "seed": execution.seed,
        "threads": execution.threads,
        "ranks": execution.ranks,
        "compile_s": ended.compile_seconds(),
        "run_s": execution.run_seconds,
        "cpu_s": execution.cpu_seconds,
        "peak_rss_bytes": crate::setup::memory::peak(),
        "work_ns": execution.work,
        "events": sync.events,
        "waiting_s": sync.waiting_seconds,
        "rollbacks": sync.rollbacks,
        "rolled_back_events": sync.rolled_back_events,
        "anti_messages": sync.anti_messages,
        "gvt_rounds": sync.gvt_rounds,
        "advances": sync.advances,
        "warnings": ended.request.warnings,
        "skipped_on_finish": ended.has_skipped_on_finish(),
    })
}
