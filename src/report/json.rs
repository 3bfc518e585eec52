//! The object that `--json` prints: every field of the table, nested by its path.

use super::Ended;
use super::datum::Datum;
use super::fields::FIELDS;

/// It changes only if a field is removed or changes its meaning.
pub const FORMAT: u32 = 1;

pub fn document<'a>(ended: Ended<'a>, output: &'a [String]) -> Datum<'a> {
    let mut document = vec![("format", u64::from(FORMAT).into())];
    for field in FIELDS {
        match (field.read)(ended) {
            Datum::Absent => {}
            Datum::Output(_) => insert(&mut document, field.path, Datum::Output(output)),
            datum => insert(&mut document, field.path, datum),
        }
    }
    Datum::Object(document)
}

fn insert<'a>(object: &mut Vec<(&'static str, Datum<'a>)>, path: &'static str, datum: Datum<'a>) {
    let Some((key, rest)) = path.split_once('.') else { return object.push((path, datum)) };
    let at = object.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
        object.push((key, Datum::Object(Vec::new())));
        object.len() - 1
    });
    let Datum::Object(inner) = &mut object[at].1 else { panic!("`{key}` is a field itself") };
    insert(inner, rest, datum);
}
