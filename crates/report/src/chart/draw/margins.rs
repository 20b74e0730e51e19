//! The words above a plot and below it.

use super::Medium;
use super::canvas::{
    Area, Drawn, LINE, MARGIN, Pixel, WIDTH, bold, line, mark, shortened, text, text_width,
};
use crate::chart::figure::{Figure, Plot, Series};

const ROOM: i32 = WIDTH - 2 * MARGIN;
/// This is the length of the piece of line that stands before a name in the legend.
const SAMPLE: i32 = 52;
const GAP: i32 = 8;
const MAX_WRAPPED_LINES: usize = 4;

pub(super) struct Header<'a> {
    title: Vec<String>,
    setting: Vec<String>,
    /// Each entry has its series, its name as it fits, and its place within the legend.
    legend: Vec<(&'a Series, String, Pixel)>,
}

impl<'a> Header<'a> {
    pub(super) fn new(figure: &'a Figure, medium: Medium) -> Self {
        // Bold letters are about a tenth wider.
        let [title, setting] =
            [(&figure.title, ROOM * 10 / 11), (&figure.setting, ROOM)].map(|(words, room)| {
                if medium == Medium::Screen { wrapped(words, room) } else { vec![] }
            });
        let series = match &figure.plot {
            Plot::Lines(plot) => &plot.series[..],
            _ => &[],
        };
        let (mut x, mut y) = (0, 0);
        let entries = series.iter().map(|one| {
            let name = shortened(&one.name, ROOM - SAMPLE - GAP);
            let width = SAMPLE + GAP + text_width(&name);
            if x > 0 && x + width > ROOM {
                (x, y) = (0, y + LINE);
            }
            let place = (x, y);
            x += width + 2 * GAP;
            (one, name, place)
        });
        Self { title, setting, legend: entries.collect() }
    }

    fn legend_top(&self) -> i32 {
        let lines = (self.title.len() + self.setting.len()) as i32;
        MARGIN + if lines > 0 { LINE * lines + GAP } else { 0 }
    }

    pub(super) fn height(&self) -> i32 {
        self.legend_top() + self.legend.last().map_or(0, |(_, _, (_, y))| y + LINE)
    }

    pub(super) fn draw(&self, root: &Area<'_>) -> Drawn {
        let title = self.title.iter().map(|words| (words, bold()));
        let lines = title.chain(self.setting.iter().map(|words| (words, text())));
        for (row, (words, style)) in (0..).zip(lines) {
            root.draw_text(words, &style, (MARGIN, MARGIN + row * LINE))?;
        }
        for (series, name, (x, y)) in &self.legend {
            let (x, y) = (MARGIN + x, self.legend_top() + y);
            let is_solid = !series.stairs.is_empty();
            line(root, series.style, vec![(x, y + 10), (x + SAMPLE, y + 10)], is_solid)?;
            mark(root, series.style, (x + SAMPLE / 2, y + 10))?;
            root.draw_text(name, &text(), (x + SAMPLE + GAP, y))?;
        }
        Ok(())
    }
}

pub(super) struct Footer(Vec<String>);

impl Footer {
    pub(super) fn new(figure: &Figure) -> Self {
        Self(figure.notes.iter().flat_map(|note| wrapped(note, ROOM)).collect())
    }

    pub(super) fn height(&self) -> i32 {
        LINE * self.0.len() as i32
    }

    pub(super) fn draw(&self, root: &Area<'_>, top: i32) -> Drawn {
        (0..)
            .zip(&self.0)
            .try_for_each(|(row, note)| root.draw_text(note, &text(), (MARGIN, top + row * LINE)))
    }
}

/// Breaks a text at its spaces. `textwrap` counts columns, and these fonts have none.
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
