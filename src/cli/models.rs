//! `dcopc models [NAME]`.

use super::{Done, terminal};
use crate::bundled;
use crate::compiler::diagnostic::wording;

#[derive(clap::Args)]
pub struct Args {
    /// The model or module whose source to print
    name: Option<String>,
}

pub fn main(args: Args) -> Done {
    let Some(name) = args.name else { return terminal::print(listing()) };
    if let Some(bundled) = bundled::find(&name) {
        return terminal::print(bundled.source);
    }
    let advice = wording::did_you_mean(&name, bundled::ALL.iter().map(|bundled| bundled.name));
    let advice = advice.unwrap_or_else(|| "`dcopc models` lists them".into());
    Err(format!("there is no bundled model `{name}`; {advice}").into())
}

fn listing() -> String {
    let width = bundled::ALL.iter().map(|bundled| bundled.name.len()).max().unwrap_or(0);
    let mut text = String::new();
    for (group, heading) in bundled::GROUPS {
        let lines: String = (bundled::ALL.iter().filter(|bundled| bundled.group == group))
            .map(|bundled| format!("  {:width$}  {}\n", bundled.name, bundled.description()))
            .collect();
        if !lines.is_empty() {
            text += &format!("{}\n{lines}\n", console::style(heading).bold());
        }
    }
    text + "`dcopc NAME --run` runs one, and `dcopc models NAME` prints its source.\n"
}
