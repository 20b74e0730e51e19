//! Renders a chart as an SVG document, which can be saved as a file or embedded in a page.

mod axis;
mod bars;
mod canvas;
mod lines;
mod margins;

use maud::html;
use plotters::prelude::*;

use super::figure::{Figure, Plot};
pub(super) use canvas::DrawResult;
use canvas::{BACKGROUND, WIDTH, dark_mode};
use margins::{Footer, Header};

/// The text with which every chart's SVG begins. Stale charts are recognised by it, so it must stay
/// the same in all releases.
pub(super) const SVG_PREFIX: &str =
    r#"<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img""#;

/// The width of a chart for a paper, in points. It fills one column of a two-column paper, and
/// makes the text about 8 points.
const COLUMN_POINTS: u32 = 240;

/// Whether a chart is rendered for a screen or for printing in a paper.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Medium {
    /// The chart is for a browser, so it has a title and follows dark mode.
    Screen,
    /// The chart is for printing in a paper, so it has no title and no dark mode.
    Paper,
}

pub(super) fn svg(figure: &Figure, medium: Medium) -> DrawResult<String> {
    let (header, footer) = (Header::new(figure, medium), Footer::new(figure));
    let plot_height = match &figure.plot {
        Plot::Lines(_) => lines::HEIGHT,
        Plot::Bars(plot) => bars::height(plot),
        Plot::Empty => 0,
    };
    let (mut drawn, height) = (String::new(), header.height() + plot_height + footer.height());
    {
        let root = SVGBackend::with_string(&mut drawn, (WIDTH as u32, height as u32));
        let root = root.into_drawing_area();
        root.fill(&BACKGROUND.0)?;
        header.draw(&root)?;
        let area = root.margin(header.height(), footer.height(), 0, 0);
        match &figure.plot {
            Plot::Lines(plot) => lines::draw(&root, &area, plot)?,
            Plot::Bars(plot) => bars::draw(&root, &area, plot)?,
            Plot::Empty => {}
        }
        footer.draw(&root, header.height() + plot_height)?;
        root.present()?;
    }
    let shapes = drawn.split_once('>').map_or("", |(_, rest)| rest);
    let (opening, about) = (
        format!(r#"{SVG_PREFIX} viewBox="0 0 {WIDTH} {height}""#),
        format!("{}: {}", figure.title, figure.subtitle),
    );
    Ok(match medium {
        Medium::Screen => {
            let title = html! { title { (about) } }.into_string();
            format!("{opening}>{title}<style>{}</style>{shapes}", dark_mode())
        }
        Medium::Paper => {
            let description = html! { desc { (about) } }.into_string();
            let points = f64::from(COLUMN_POINTS) * f64::from(height) / f64::from(WIDTH);
            format!(
                r#"{opening} width="{COLUMN_POINTS}pt" height="{points:.1}pt">{description}{shapes}"#
            )
        }
    })
}
