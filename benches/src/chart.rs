//! The CPU figures as a bar chart.

use clap::ValueEnum;

use crate::engine::Engine;
use crate::report::Results;
use crate::workload::Case;

const BARS: [(Engine, &str, &str); 4] = [
    (Engine::Opa, "OPA", "#8c959f"),
    (Engine::Pepr, "Pepr", "#8c959f"),
    (Engine::Split, "gateway + evaluator", "#0969da"),
    (Engine::Serve, "postern serve", "#0969da"),
];
const LONGEST_BAR: f64 = 440.0;
const ROW: u32 = 20;

/// Each case has its own scale, from zero.
pub fn svg(results: &Results) -> String {
    let (mut shapes, mut y) = (String::new(), 8);
    for &case in Case::value_variants() {
        let cpu = |engine| Some(results.get(&(case, engine))?.cpu_micros_per_request);
        let bars = BARS.iter().filter_map(|&(engine, name, fill)| Some((name, fill, cpu(engine)?)));
        let Some(most) = bars.clone().map(|(.., cpu)| cpu).reduce(f64::max) else { continue };
        y += ROW;
        shapes += &format!(
            "<text x='12' y='{y}' font-weight='bold'>{case}: CPU per request, in µs</text>\n"
        );
        for (name, fill, cpu) in bars {
            y += ROW;
            let (width, top) = (cpu / most * LONGEST_BAR, y - 12);
            shapes += &format!(
                "<text x='152' y='{y}' text-anchor='end'>{name}</text>\
                 <rect x='160' y='{top}' width='{width:.1}' height='15' fill='{fill}'/>\
                 <text x='{:.1}' y='{y}'>{cpu:.0}</text>\n",
                166.0 + width
            );
        }
        y += ROW / 2;
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='670' height='{}' font-family='sans-serif' \
         font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n{shapes}</svg>\n",
        y + 8
    )
}
