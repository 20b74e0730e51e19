//! Drawing primitives that all charts share: sizes, text, colours, markers and dark mode.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::chart::figure::MAX_SERIES;

/// The width of a chart in pixels. A chart is drawn at about twice the size at which it is shown,
/// because plotters rounds coordinates to whole pixels.
pub(super) const WIDTH: i32 = 720;
pub(super) const LINE: i32 = 30;
pub(super) const MARGIN: i32 = 10;

const FONTS: &str = "Helvetica, Arial, Liberation Sans, sans-serif";
/// The width of an em, in pixels, for estimating the width of text. The font is 24 pixels, and the
/// excess allows for DejaVu Sans, the widest likely fallback font.
const EM: f64 = 27.0;

/// The colour of text and axes, and the colour that replaces it in dark mode.
const INK: (RGBColor, &str) = (RGBColor(0x22, 0x22, 0x22), "#e8e8e8");
const GRID: (RGBColor, &str) = (RGBColor(0xdd, 0xdd, 0xdd), "#3a3a3a");
pub(super) const BACKGROUND: (RGBColor, &str) = (WHITE, "#121212");
/// The colour of each series, and the colour that replaces it in dark mode. The baseline is grey,
/// and the others use the Okabe-Ito palette, which colour-blind readers can tell apart.
const SERIES: [(RGBColor, &str); MAX_SERIES] = [
    (RGBColor(0x66, 0x66, 0x66), "#aaaaaa"),
    (RGBColor(0x00, 0x72, 0xb2), "#56b4e9"),
    (RGBColor(0xe6, 0x9f, 0x00), "#f0c442"),
    (RGBColor(0xd5, 0x5e, 0x00), "#e8701a"),
    (RGBColor(0x00, 0x9e, 0x73), "#00b887"),
    (RGBColor(0xcc, 0x79, 0xa7), "#cc79a7"),
    (RGBColor(0x56, 0xb4, 0xe9), "#2f86d0"),
    (RGBColor(0x00, 0x00, 0x00), "#ffffff"),
];
/// The dash patterns of lines, as the lengths of a dash and a gap, or `None` for a solid line.
/// Dashes keep overlapping lines visible.
const DASHES: [Option<(u32, u32)>; 4] = [None, Some((18, 7)), Some((5, 6)), Some((11, 11))];

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(in crate::chart) type DrawResult<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;
pub(super) type Pixel = (i32, i32);

pub(super) fn text() -> TextStyle<'static> {
    (FONTS, LINE).into_font().color(&INK.0)
}

pub(super) fn bold() -> TextStyle<'static> {
    text().font.style(FontStyle::Bold).color(&INK.0)
}

pub(super) fn small(series: usize) -> TextStyle<'static> {
    (FONTS, LINE - 3).into_font().color(&SERIES[series].0)
}

/// Returns `style` aligned to the right, so that text ends at the position where it is drawn.
pub(super) fn right_aligned(style: TextStyle<'static>) -> TextStyle<'static> {
    style.pos(Pos::new(HPos::Right, VPos::Top))
}

/// Estimates the width of `text` in pixels, erring on the wide side. The true width depends on the
/// viewer's fonts.
pub(super) fn text_width(text: &str) -> i32 {
    (EM * text.chars().map(width_in_ems).sum::<f64>()).ceil() as i32
}

fn width_in_ems(character: char) -> f64 {
    match character {
        'i' | 'j' | 'l' | 't' | 'f' | 'I' | ' ' | '.' | ',' | ':' | ';' | '/' => 0.28,
        'r' | '(' | ')' | '-' => 0.34,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 0.88,
        'A'..='Z' | '&' => 0.71,
        '\u{2e80}'.. | '\u{2026}' => 1.0,
        _ => 0.57,
    }
}

/// Shortens `text` to `room` pixels by replacing its middle with an ellipsis. The end is kept
/// because names often differ only there.
pub(super) fn shortened(text: &str, room: i32) -> String {
    if text_width(text) <= room {
        return text.into();
    }
    let fitting = |characters: &mut dyn Iterator<Item = char>| {
        let mut left = (f64::from(room) / EM - 1.0) / 2.0;
        Vec::from_iter(characters.take_while(|&character| {
            left -= width_in_ems(character);
            left >= 0.0
        }))
    };
    let (start, end) = (fitting(&mut text.chars()), fitting(&mut text.chars().rev()));
    start.into_iter().chain(['\u{2026}']).chain(end.into_iter().rev()).collect()
}

pub(super) fn ink(width: u32) -> ShapeStyle {
    INK.0.stroke_width(width)
}

pub(super) fn grid() -> ShapeStyle {
    GRID.0.stroke_width(1)
}

pub(super) fn colour(series: usize) -> RGBColor {
    SERIES[series].0
}

pub(super) fn line(
    area: &Area<'_>,
    series: usize,
    corners: Vec<Pixel>,
    is_solid: bool,
) -> DrawResult {
    let pen = colour(series).stroke_width(3);
    match DASHES[series % DASHES.len()].filter(|_| !is_solid) {
        Some((dash, gap)) => area.draw(&DashedPathElement::new(corners, dash, gap, pen)),
        None => area.draw(&PathElement::new(corners, pen)),
    }
}

/// Draws a vertical or horizontal error bar, with a short cap across each end.
pub(super) fn whisker(area: &Area<'_>, [from, to]: [Pixel; 2], pen: ShapeStyle) -> DrawResult {
    if from == to {
        return Ok(());
    }
    let (dx, dy) = if from.0 == to.0 { (5, 0) } else { (0, 5) };
    let [first, last] =
        [from, to].map(|(x, y)| [(x, y), (x - dx, y - dy), (x + dx, y + dy), (x, y)]);
    area.draw(&PathElement::new([first, last].concat(), pen))
}

/// Draws a vertical error bar that ends in an arrowhead, for an interval that runs off the top of
/// the plot.
pub(super) fn arrow(area: &Area<'_>, [from, (x, y)]: [Pixel; 2], pen: ShapeStyle) -> DrawResult {
    area.draw(&PathElement::new([from, (x, y), (x - 6, y + 12), (x, y), (x + 6, y + 12)], pen))
}

/// Draws a series' marker. Each series has a different shape, so that the chart can be read without
/// colour.
pub(super) fn marker(area: &Area<'_>, series: usize, (x, y): Pixel) -> DrawResult {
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

pub(super) fn dark_mode() -> String {
    let rules =
        [INK, GRID, BACKGROUND].into_iter().chain(SERIES).flat_map(|(RGBColor(r, g, b), dark)| {
            ["fill", "stroke"].map(|paint| {
                format!(r##".chart [{paint}="#{r:02X}{g:02X}{b:02X}"]{{{paint}:{dark}}}"##)
            })
        });
    format!("@media (prefers-color-scheme:dark){{{}}}", rules.collect::<String>())
}
