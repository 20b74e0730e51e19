//! Lays out and draws the text around a plot: the title, subtitle and legend above it, and the
//! footnotes below.

use super::Medium;
use super::canvas::{
    Area, DrawResult, LINE, MARGIN, Pixel, WIDTH, bold, line, marker, shortened, text, text_width,
};
use crate::chart::figure::{Figure, Plot, Series};

const TEXT_WIDTH: i32 = WIDTH - 2 * MARGIN;
/// The length in pixels of the short line that is drawn before each name in the legend.
const LEGEND_LINE_LENGTH: i32 = 52;
const GAP: i32 = 8;
const MAX_WRAPPED_LINES: usize = 4;

pub(super) struct Header<'a> {
    title: Vec<String>,
    subtitle: Vec<String>,
    /// The legend's entries, each as a series, its name shortened to fit, and its position in the
    /// legend.
    legend: Vec<(&'a Series, String, Pixel)>,
}

impl<'a> Header<'a> {
    pub(super) fn new(figure: &'a Figure, medium: Medium) -> Self {
        // Bold letters are about a tenth wider.
        let [title, subtitle] =
            [(&figure.title, TEXT_WIDTH * 10 / 11), (&figure.subtitle, TEXT_WIDTH)].map(
                |(words, room)| {
                    if medium == Medium::Screen { wrapped(words, room) } else { vec![] }
                },
            );
        let series = match &figure.plot {
            Plot::Lines(plot) => &plot.series[..],
            _ => &[],
        };
        let (mut x, mut y) = (0, 0);
        let entries = series.iter().map(|one| {
            let name = shortened(&one.name, TEXT_WIDTH - LEGEND_LINE_LENGTH - GAP);
            let width = LEGEND_LINE_LENGTH + GAP + text_width(&name);
            if x > 0 && x + width > TEXT_WIDTH {
                (x, y) = (0, y + LINE);
            }
            let place = (x, y);
            x += width + 2 * GAP;
            (one, name, place)
        });
        Self { title, subtitle, legend: entries.collect() }
    }

    fn legend_top(&self) -> i32 {
        let lines = (self.title.len() + self.subtitle.len()) as i32;
        MARGIN + if lines > 0 { LINE * lines + GAP } else { 0 }
    }

    pub(super) fn height(&self) -> i32 {
        self.legend_top() + self.legend.last().map_or(0, |(_, _, (_, y))| y + LINE)
    }

    pub(super) fn draw(&self, root: &Area<'_>) -> DrawResult {
        let title = self.title.iter().map(|words| (words, bold()));
        let lines = title.chain(self.subtitle.iter().map(|words| (words, text())));
        for (row, (words, style)) in (0..).zip(lines) {
            root.draw_text(words, &style, (MARGIN, MARGIN + row * LINE))?;
        }
        for (series, name, (x, y)) in &self.legend {
            let (x, y) = (MARGIN + x, self.legend_top() + y);
            let is_solid = !series.cdf.is_empty();
            line(
                root,
                series.style,
                vec![(x, y + 10), (x + LEGEND_LINE_LENGTH, y + 10)],
                is_solid,
            )?;
            marker(root, series.style, (x + LEGEND_LINE_LENGTH / 2, y + 10))?;
            root.draw_text(name, &text(), (x + LEGEND_LINE_LENGTH + GAP, y))?;
        }
        Ok(())
    }
}

pub(super) struct Footer(Vec<String>);

impl Footer {
    pub(super) fn new(figure: &Figure) -> Self {
        Self(figure.notes.iter().flat_map(|note| wrapped(note, TEXT_WIDTH)).collect())
    }

    pub(super) fn height(&self) -> i32 {
        LINE * self.0.len() as i32
    }

    pub(super) fn draw(&self, root: &Area<'_>, top: i32) -> DrawResult {
        (0..)
            .zip(&self.0)
            .try_for_each(|(row, note)| root.draw_text(note, &text(), (MARGIN, top + row * LINE)))
    }
}

/// Wraps text at its spaces into lines of at most `room` pixels. `textwrap` is no use here, because
/// it assumes a fixed-width font.
fn wrapped(words: &str, room: i32) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words.split_inclusive(' ') {
        let is_last = lines.len() == MAX_WRAPPED_LINES;
        match lines.last_mut() {
            Some(line) if is_last || text_width(line) + text_width(word) <= room => *line += word,
            _ => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| shortened(line.trim_end(), room)).collect()
}
