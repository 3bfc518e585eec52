//! The findings as Markdown, and their place in the manual.

use std::fs;
use std::path::{Path, PathBuf};

use sysinfo::{CpuRefreshKind, System};

use crate::findings::{COLUMNS, Findings};
use crate::lab::{Lab, cache, repository};
use crate::{Fallible, groups, plot};

const BEGIN: &str = "<!-- The goals program rewrites what follows. -->\n";
const END: &str = "<!-- The goals program stops here. -->\n";

pub fn markdown(all: &[Findings]) -> Fallible<String> {
    let rows = all.iter().flat_map(|findings| findings.rows.iter().cloned());
    let rows: Vec<_> = [COLUMNS.map(String::from).into()].into_iter().chain(rows).collect();
    let mut text = match rows.len() {
        1 => String::new(),
        _ => format!("\nMeasured on {}.\n\n{}", hardware()?, table(&rows)),
    };
    for further in all.iter().flat_map(|findings| &findings.tables) {
        text += &format!("\n{}\n\n{}", further.caption, table(&further.rows));
    }
    Ok(text)
}

fn table(rows: &[Vec<String>]) -> String {
    let mut lines: Vec<_> = rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
    lines.insert(1, format!("{}|\n", "|---".repeat(rows[0].len())));
    lines.concat()
}

fn hardware() -> Fallible<String> {
    let mut system = System::new()?;
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    system.refresh_memory();
    Ok(format!(
        "{} cores ({}, {}), with {:.0} GB of memory, under {}",
        std::thread::available_parallelism()?,
        system.cpus().first().map_or("unknown", |cpu| cpu.brand().trim()),
        std::env::consts::ARCH,
        system.total_memory() as f64 / 1e9,
        std::env::consts::OS,
    ))
}

fn kept(lab: &Lab, group: &str) -> Fallible<PathBuf> {
    Ok(cache(if lab.is_tiny { "goals/tiny" } else { "goals" })?.join(format!("{group}.json")))
}

/// Keeps them, so that one group can be measured again without the others.
pub fn keep(lab: &Lab, all: &[Findings]) -> Fallible {
    for findings in all {
        fs::write(kept(lab, &findings.group)?, serde_json::to_string(findings)?)?;
    }
    plot::draw_bars(all, &kept(lab, "performance")?.with_extension("svg"))?;
    plot::draw_curves(all, &kept(lab, "protocols")?.with_extension("svg"))
}

/// Rewrites the pages that hold the groups just measured.
pub fn rewrite(lab: &Lab, measured: &[Findings]) -> Fallible {
    let (study, goals): (Vec<_>, Vec<_>) =
        groups::ALL.map(|it| it.0).into_iter().partition(|&it| it == groups::STUDY);
    let bars: fn(&[Findings], &Path) -> Fallible = plot::draw_bars;
    for (name, groups, draw, caption) in [
        ("performance", goals, bars, "Events a second on PHOLD, and each protocol's speed-up"),
        ("protocols", study, plot::draw_curves, "Predicted speed-up against processors"),
    ] {
        if !measured.iter().any(|findings| groups.contains(&findings.group.as_str())) {
            continue;
        }
        let read = |&group: &&str| -> Fallible<Findings> {
            let text = fs::read_to_string(kept(lab, group)?);
            let text =
                text.map_err(|error| format!("`{group}` has yet to be measured: {error}"))?;
            Ok(serde_json::from_str(&text)?)
        };
        let all: Vec<_> = groups.iter().map(read).collect::<Fallible<_>>()?;
        let path = repository().join(format!("docs/{name}.md"));
        let page = fs::read_to_string(&path)?;
        let ((before, _), (_, after)) = (page.split_once(BEGIN).zip(page.split_once(END)))
            .ok_or_else(|| format!("docs/{name}.md has lost the comments around its figures"))?;
        let figures = format!("![{caption}](images/{name}.svg)\n{}", markdown(&all)?);
        fs::write(path, format!("{before}{BEGIN}\n{figures}\n{END}{after}"))?;
        draw(&all, &repository().join(format!("docs/images/{name}.svg")))?;
    }
    Ok(())
}
