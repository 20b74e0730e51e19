//! What all charts share: size, heading, legend, colours and dark mode.

use maud::html;
use plotters::coord::Shift;
use plotters::prelude::*;

/// A chart is drawn at about twice the size at which it is shown, since plotters rounds to pixels.
const WIDTH: u32 = 720;
pub(super) const LINE: u32 = 32;
const MARGIN: i32 = 10;
const CHARS_PER_LINE: usize = 52;

/// Each colour, and what it becomes in dark mode.
const INK: (RGBColor, &str) = (RGBColor(0x22, 0x22, 0x22), "#e8e8e8");
const GRID: (RGBColor, &str) = (RGBColor(0xdd, 0xdd, 0xdd), "#3a3a3a");
const PAPER: (RGBColor, &str) = (WHITE, "#121212");
/// Grey for the baseline, then Okabe and Ito's colours, which colour-blind readers can tell apart.
const SERIES: [(RGBColor, &str); MAX_SERIES] = [
    (RGBColor(0x66, 0x66, 0x66), "#aaaaaa"),
    (RGBColor(0x00, 0x72, 0xb2), "#56b4e9"),
    (RGBColor(0xe6, 0x9f, 0x00), "#f0e442"),
    (RGBColor(0xd5, 0x5e, 0x00), "#e8701a"),
    (RGBColor(0x00, 0x9e, 0x73), "#00b887"),
    (RGBColor(0xcc, 0x79, 0xa7), "#cc79a7"),
    (RGBColor(0x56, 0xb4, 0xe9), "#2f86d0"),
    (RGBColor(0x00, 0x00, 0x00), "#ffffff"),
];
pub(super) const MAX_SERIES: usize = 8;

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

/// The words above a plot.
pub(super) struct Heading<'a> {
    pub(super) title: String,
    pub(super) subtitle: &'a str,
    /// The number and the name of each series.
    pub(super) legend: &'a [(usize, String)],
}

pub(super) fn text() -> TextStyle<'static> {
    ("sans-serif", 30).into_font().color(&INK.0)
}

pub(super) fn ink() -> ShapeStyle {
    INK.0.stroke_width(2)
}

pub(super) fn grid() -> ShapeStyle {
    GRID.0.stroke_width(1)
}

pub(super) fn colour(series: usize) -> RGBColor {
    SERIES[series].0
}

/// Each series has a shape of its own, so that nothing depends on colour.
pub(super) fn mark(area: &Area<'_>, series: usize, (x, y): (i32, i32)) -> Drawn {
    let (left, top) = area.get_base_pixel();
    let (x, y) = (x - left, y - top);
    let style = colour(series).stroke_width(3);
    let hollow = series >= 4;
    let corners: &[(i32, i32)] = match series % 4 {
        0 => &[(0, -11), (11, 0), (0, 11), (-11, 0)],
        1 => {
            return area.draw(&Circle::new((x, y), 8, if hollow { style } else { style.filled() }));
        }
        2 => &[(-8, -8), (8, -8), (8, 8), (-8, 8)],
        _ => &[(0, -11), (10, 8), (-10, 8)],
    };
    let outline: Vec<_> =
        corners.iter().chain(&corners[..2]).map(|(dx, dy)| (x + dx, y + dy)).collect();
    if hollow {
        area.draw(&PathElement::new(outline, style))
    } else {
        area.draw(&Polygon::new(outline, style.filled()))
    }
}

/// A whole SVG document, which can also stand inside a page.
pub(super) fn svg(
    heading: &Heading<'_>,
    plot_height: u32,
    plot: impl FnOnce(&Area<'_>) -> Drawn,
) -> Drawn<String> {
    let subtitle = lines(heading.subtitle);
    let head = LINE * (1 + subtitle.len() + heading.legend.len()) as u32 + 2 * MARGIN as u32;
    let (mut drawn, height) = (String::new(), head + plot_height);
    {
        let root = SVGBackend::with_string(&mut drawn, (WIDTH, height)).into_drawing_area();
        root.fill(&PAPER.0)?;
        let mut rows = (0..).map(|row| MARGIN + row * LINE as i32);
        let bold = text().font.style(FontStyle::Bold).color(&INK.0);
        for (line, style) in
            [(&heading.title, bold)].into_iter().chain(subtitle.iter().map(|line| (line, text())))
        {
            root.draw_text(&shortened(line), &style, (MARGIN, rows.next().unwrap_or_default()))?;
        }
        for ((series, name), y) in heading.legend.iter().zip(rows) {
            root.draw(&PathElement::new(
                [(MARGIN, y + 10), (MARGIN + 48, y + 10)],
                colour(*series).stroke_width(3),
            ))?;
            mark(&root, *series, (MARGIN + 24, y + 10))?;
            root.draw_text(&shortened(name), &text(), (MARGIN + 60, y))?;
        }
        plot(&root.margin(head, 0, 0, 0))?;
        root.present()?;
    }
    let shapes = drawn.split_once('>').map_or("", |(_, rest)| rest);
    let title = html! { title { (heading.title) ": " (heading.subtitle) } }.into_string();
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" viewBox="0 0 {WIDTH} {height}">{title}<style>{}</style>{shapes}"#,
        dark_mode()
    ))
}

fn dark_mode() -> String {
    let rules =
        [INK, GRID, PAPER].into_iter().chain(SERIES).flat_map(|(RGBColor(r, g, b), dark)| {
            ["fill", "stroke"].map(|paint| {
                format!(r##".chart [{paint}="#{r:02X}{g:02X}{b:02X}"]{{{paint}:{dark}}}"##)
            })
        });
    format!("@media (prefers-color-scheme:dark){{{}}}", rules.collect::<String>())
}

/// Breaks a list of settings at its commas.
fn lines(settings: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for setting in settings.split_inclusive(", ") {
        match lines.last_mut() {
            Some(line) if line.len() + setting.len() <= CHARS_PER_LINE => *line += setting,
            _ => lines.push(setting.into()),
        }
    }
    lines
}

fn shortened(line: &str) -> String {
    match line.trim_end().char_indices().nth(CHARS_PER_LINE) {
        Some((end, _)) => format!("{}\u{2026}", &line[..end]),
        None => line.into(),
    }
}
