//! Gives advice for an unknown name that comes from Python, Rust, Java or C: how this language
//! spells the same thing.

use crate::compiler::typed::Type;

pub fn for_type(name: &str) -> Option<&'static str> {
    Some(match name {
        "i8" | "i16" | "i32" | "i64" | "isize" | "u8" | "u16" | "u32" | "u64" | "usize"
        | "long" | "short" | "integer" | "Integer" | "Long" | "uint" | "size_t" => "write `int`",
        "f32" | "f64" | "double" | "Double" | "real" => "write `float`",
        "number" => "write `int` or `float`",
        "str" | "String" | "char" | "text" => "write `string`",
        "boolean" | "Boolean" => "write `bool`",
        "Duration" | "duration" | "Instant" => "write `time`",
        "list" | "List" | "Vec" | "vector" | "array" | "Array" | "ArrayList" => {
            "a list of ints is written `[int]`"
        }
        "map" | "Map" | "dict" | "Dict" | "HashMap" | "BTreeMap" | "TreeMap" => {
            "a map from ints to floats is written `map<int, float>`"
        }
        "set" | "Set" | "HashSet" => "for a set of ints, use `map<int, bool>` or `[int]`",
        "Option" | "Optional" => "an int that may be missing is written `int?`",
        "void" | "None" | "unit" => "a function without a result has no `->`",
        _ => return None,
    })
}

/// For a name that stands alone.
pub fn for_value(name: &str) -> Option<&'static str> {
    Some(match name {
        "null" | "nil" | "None" | "NULL" | "nullptr" | "undefined" => "write `none`",
        "True" => "write `true`",
        "False" => "write `false`",
        "this" => "write `self`",
        "pass" => "an empty block is written `{}`",
        "infinity" | "Infinity" | "INFINITY" => "write `inf`",
        "pi" | "PI" => "declare it: `let pi = 3.141592653589793;`",
        "math" | "Math" | "np" => {
            "the functions are built in: write `sqrt(x)`, with nothing before it"
        }
        "vec" => "a list is written `[1, 2]`",
        "System" | "console" | "println" | "eprintln" => "write `print(…)`",
        "sender" => {
            "`sender` exists in a message's handler and in an arm of `select`; pass it to a function as a parameter"
        }
        "source" | "target" => {
            "`source` and `target` exist only in the settings `jitter`, `bandwidth` and `loss`"
        }
        "_" => "`_` skips a value, and cannot be read; give it a name",
        _ => return None,
    })
}

/// For a call whose first argument is written `argument`.
pub fn for_function(name: &str, argument: &str) -> Option<String> {
    Some(match name {
        "len" | "sum" | "argmin" | "argmax" | "sort" | "shuffle" | "reverse" => {
            format!("it is a method: write `{argument}.{name}()`")
        }
        "sorted" => "copy the list to a `var`, and call `.sort()` on that".to_owned(),
        "range" => "write `0..n` for the ints from 0 up to but excluding `n`".to_owned(),
        "enumerate" => format!("loop over the indices: `for i in 0..{argument}.len()`"),
        "str" | "string" | "String" | "format" => format!("write `\"{{{argument}}}\"`"),
        "println" | "printf" | "puts" | "echo" => "write `print(\"x is {x}\")`".to_owned(),
        "Some" => format!("write just `{argument}`: a value becomes optional where one is due"),
        "not" => format!("write `!({argument})`"),
        "rand" => "write `random()`".to_owned(),
        "randint" | "randrange" => "write `pick(a..b)`".to_owned(),
        "choice" => format!("write `pick({argument})`"),
        "ln" => format!("write `log({argument})`"),
        "time" => format!("multiply by a unit: `{argument} * 1ms`"),
        "list" | "dict" | "set" => "an empty list is `[]`, and an empty map `{}`".to_owned(),
        "exit" | "quit" => "`stop;` ends this agent".to_owned(),
        "wait" | "delay" => format!("write `sleep {argument};`"),
        _ => return None,
    })
}

pub fn for_method(receiver: &Type, name: &str) -> Option<&'static str> {
    use Type::{Agent, Float, Int, List, Map, Optional, String};
    Some(match (receiver, name) {
        (List(_) | Map(..) | String, "length" | "size" | "count") => "write `.len()`",
        (List(_) | Map(..) | String, "isEmpty" | "empty") => "write `.is_empty()`",
        (List(_), "append" | "add" | "push_back") => "write `.push(x)`",
        (List(_), "extend" | "addAll") => "write `xs += more;`",
        (List(_), "index" | "indexOf" | "position" | "find") => "write `.index_of(x)`",
        (List(_), "get" | "at") => "write `xs[i]`",
        (List(_), "first") => "write `xs[0]`",
        (List(_), "last") => "write `xs[xs.len() - 1]`",
        (List(_), "pop_front" | "popleft" | "shift") => "write `.remove(0)`",
        (List(_), "map" | "filter") => "write `[f(x) for x in xs if p(x)]`",
        (List(_), "iter" | "into_iter") => "loop over the list itself: `for x in xs`",
        (List(_) | Map(..), "includes" | "has" | "contains_key" | "containsKey" | "has_key") => {
            "write `.contains(x)`"
        }
        (Map(..), "insert" | "put" | "set") => "write `m[key] = value;`",
        (Map(..), "items" | "iter" | "entries" | "entrySet") => "write `for key, value in m`",
        (Map(..), "pop" | "delete" | "erase") => "write `.remove(key)`",
        (Optional(_), "unwrap" | "expect") => "write `x!`",
        (Optional(_), "unwrap_or" | "orElse") => "write `x ?? fallback`",
        (Optional(_), "is_some" | "isPresent") => "write `x != none`",
        (Optional(_), "is_none") => "write `x == none`",
        (Agent, "send") => "write `send message to target;`",
        (
            Int | Float,
            "abs" | "sqrt" | "exp" | "floor" | "ceil" | "round" | "min" | "max" | "pow",
        ) => "it is a function: write `abs(x)` or `max(x, y)`",
        (_, "clone" | "copy") => "leave it out: assigning or passing a value already copies it",
        (_, "to_string" | "toString") => "write `\"{x}\"`",
        (_, "equals") => "write `a == b`",
        _ => return None,
    })
}
