//! Whatever is done to a model's tokens, the result is a valid program or a located diagnostic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{Library, repository_models};
use crate::compiler::diagnostic::FileId;
use crate::compiler::syntax::token;

#[derive(Clone, Copy, Debug)]
enum Damage {
    Drop,
    Repeat,
    SwapWithNext,
    SwapWith(Index),
    Insert(&'static str),
}

const DEBRIS: &[&str] =
    &["\"", "'", "“", "#", "/*", "//", "{", "}", "(", "]", ";", "\\", "é", "\n", "@", "none", "[]"];

fn damage() -> impl Strategy<Value = (Index, Damage)> {
    let kind = prop_oneof![
        Just(Damage::Drop),
        Just(Damage::Repeat),
        Just(Damage::SwapWithNext),
        any::<Index>().prop_map(Damage::SwapWith),
        proptest::sample::select(DEBRIS).prop_map(Damage::Insert),
    ];
    (any::<Index>(), kind)
}

/// Each token with the blanks before it.
fn pieces(text: &str) -> Vec<(&str, String)> {
    let mut end = 0;
    let tokens = token::scan(FileId::default(), text, 0).into_iter().map(|token| {
        let blanks =
            std::mem::replace(&mut end, token.span.end as usize)..token.span.start as usize;
        (&text[blanks], token.text.to_owned())
    });
    tokens.collect()
}

fn damaged(text: &str, damages: &[(Index, Damage)]) -> String {
    let (blanks, mut tokens): (Vec<_>, Vec<_>) = pieces(text).into_iter().unzip();
    for (place, damage) in damages {
        let (at, count) = (place.index(tokens.len()), tokens.len());
        match damage {
            Damage::Drop => tokens[at].clear(),
            Damage::Repeat => tokens[at] = format!("{0} {0}", tokens[at]),
            Damage::SwapWithNext => tokens.swap(at, (at + 1) % count),
            Damage::SwapWith(other) => tokens.swap(at, other.index(count)),
            Damage::Insert(debris) => tokens[at].insert_str(0, debris),
        }
    }
    blanks.into_iter().zip(tokens).map(|(blank, token)| blank.to_owned() + &token).collect()
}

#[test]
fn a_damaged_model_is_valid_or_gets_a_located_error() {
    let models = repository_models();
    let library = Library::of(&models);
    let defaults = Config::default();
    let config = Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..defaults };
    let trials = (any::<Index>(), proptest::collection::vec(damage(), 1..4));
    let outcome = TestRunner::new(config).run(&trials, |(model, damages)| {
        let text = damaged(&model.get(&models).1, &damages);
        let (checked, rendered) = library.check(&text);
        let errors: Vec<_> = checked.diagnostics.iter().filter(|found| found.is_error()).collect();
        prop_assert_eq!(checked.model.is_some(), errors.is_empty(), "{}\n{}", text, rendered);
        for error in errors {
            let span = error.span().expect("an error has a place");
            prop_assert!(
                span.file != FileId::default() || text.get(span.range()).is_some(),
                "{text}\n{rendered}"
            );
            let gave_up = error.message.contains("internal error")
                || error.message.contains("cannot be parsed");
            prop_assert!(!gave_up, "{text}\n{rendered}");
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
