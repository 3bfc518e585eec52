//! The bars and the curves of the findings, as panels side by side.

use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::Fallible;
use crate::findings::{Bar, Findings, Point, number};

const PANEL_WIDTH: u32 = 460;
const LINE_HEIGHT: u32 = 19;
const LABEL_WIDTH: u32 = 170;

fn colour(runner: &str) -> RGBColor {
    match runner {
        "dcopc" | "probabilistic" => RGBColor(0, 114, 178),
        "conservative" => RGBColor(0, 158, 115),
        "optimistic" => RGBColor(230, 159, 0),
        _ => RGBColor(160, 160, 160),
    }
}

pub fn draw_bars(all: &[Findings], path: &Path) -> Fallible {
    let bars: Vec<&Bar> = all.iter().flat_map(|findings| &findings.bars).collect();
    let panels: Vec<_> = bars.chunk_by(|a, b| a.panel == b.panel).collect();
    let Some(lines) = panels.iter().map(|bars| bars.len() + workloads(bars).count()).max() else {
        return Ok(());
    };
    let size = (PANEL_WIDTH * panels.len() as u32, LINE_HEIGHT * (lines as u32 + 4));
    let canvas = SVGBackend::new(path, size).into_drawing_area();
    canvas.fill(&WHITE)?;
    for (area, bars) in canvas.split_evenly((1, panels.len())).iter().zip(panels) {
        draw_panel(area, bars, lines)?;
    }
    Ok(canvas.present()?)
}

fn workloads<'a>(bars: &'a [&'a Bar]) -> impl Iterator<Item = &'a [&'a Bar]> {
    bars.chunk_by(|a, b| a.workload == b.workload)
}

fn draw_panel(area: &DrawingArea<SVGBackend, Shift>, bars: &[&Bar], lines: usize) -> Fallible {
    let longest = bars.iter().map(|bar| bar.value).fold(0.0, f64::max);
    let chart = ChartBuilder::on(area)
        .caption(&bars[0].panel, ("sans-serif", 19))
        .margin(12)
        .margin_left(LABEL_WIDTH)
        .build_cartesian_2d(0.0..longest * 1.2, lines as f64..0.0)?;
    let write = |text: &str, at: (f64, f64), shift: i32, side: HPos, style: FontStyle| {
        let font = TextStyle::from(("sans-serif", 16, style)).pos(Pos::new(side, VPos::Center));
        let (x, y) = chart.backend_coord(&at);
        area.draw_text(text, &font, (x + shift - area.get_base_pixel().0, y))
    };
    let mut line = 0.5;
    for bars in workloads(bars) {
        write(
            &bars[0].workload,
            (0.0, line),
            12 - LABEL_WIDTH as i32,
            HPos::Left,
            FontStyle::Bold,
        )?;
        for bar in bars {
            line += 1.0;
            let corners = [(0.0, line - 0.38), (bar.value, line + 0.38)];
            chart.plotting_area().draw(&Rectangle::new(corners, colour(&bar.runner).filled()))?;
            write(&bar.runner, (0.0, line), -6, HPos::Right, FontStyle::Normal)?;
            write(&number(bar.value), (bar.value, line), 6, HPos::Left, FontStyle::Normal)?;
        }
        line += 1.0;
    }
    Ok(())
}

/// Speed-up against processors, both by their logarithms, with a panel for each workload.
pub fn draw_curves(all: &[Findings], path: &Path) -> Fallible {
    let points: Vec<&Point> = all.iter().flat_map(|findings| &findings.points).collect();
    let panels: Vec<_> = points.chunk_by(|a, b| a.workload == b.workload).collect();
    if panels.is_empty() {
        return Ok(());
    }
    let place = |point: &&Point| (f64::from(point.processors).log2(), point.speedup.log2());
    let (least, most) = points
        .iter()
        .map(place)
        .fold((0.0, 1.0), |(least, most), (_, y)| (y.min(least), y.max(most)));
    let canvas = SVGBackend::new(path, (340 * panels.len() as u32, 340)).into_drawing_area();
    canvas.fill(&WHITE)?;
    for (area, points) in canvas.split_evenly((1, panels.len())).iter().zip(panels) {
        let mut chart = ChartBuilder::on(area)
            .caption(&points[0].workload, ("sans-serif", 19))
            .margin(12)
            .x_label_area_size(40)
            .y_label_area_size(55)
            .build_cartesian_2d(1.0..8.0, least.floor()..most.ceil())?;
        let label = |power: &f64| format!("{}", (power.exp2() * 1e3).round() / 1e3);
        let mut mesh = chart.configure_mesh();
        mesh.x_labels(8).y_labels(7).max_light_lines(0).label_style(("sans-serif", 14));
        mesh.x_label_formatter(&label).y_label_formatter(&label);
        mesh.x_desc("processors").y_desc("predicted speed-up").draw()?;
        for curve in points.chunk_by(|a, b| a.protocol == b.protocol) {
            let style = colour(&curve[0].protocol).stroke_width(2);
            chart
                .draw_series([PathElement::new(Vec::from_iter(curve.iter().map(place)), style)])?
                .label(&curve[0].protocol)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 16, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::UpperLeft).label_font(("sans-serif", 14)).draw()?;
    }
    Ok(canvas.present()?)
}
