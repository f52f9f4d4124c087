//! Puts the output of a run into `docs/performance.md`, and draws the README's chart from it.

use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

const END: &str = "<!-- end -->";

/// Each bar: its label, then a table, the cells that its row starts with, and its column.
const BARS: [(&str, &str, &[&str], &str); 9] = [
    ("A Vec of flat entities, against bitcode", "families", &[FLAT, "10k"], "bitcode"),
    ("The same, against clone_from", "families", &[FLAT, "10k"], "`clone_from`"),
    ("A hash map, against bitcode", "families", &[MAP, "10k"], "bitcode"),
    ("The same, against clone_from", "families", &[MAP, "10k"], "`clone_from`"),
    ("Save entities with assets, against clone_from", "vectors", &["10k", "save"], "`clone_from`"),
    ("Save a pool, 1% changed, against memcpy", "pools", &["`Pool`", "10k", "save"], "memcpy"),
    ("Restore it, against memcpy", "pools", &["`Pool`", "10k", "restore"], "memcpy"),
    ("Roll back, 1% changed, against clone_from", "rollback", &["10k", "1%"], RING),
    ("Roll back, 25% changed, against clone_from", "rollback", &["10k", "25%"], RING),
];
const FLAT: &str = "Flat `Copy` entities";
const MAP: &str = "`HashMap` of numbers";
const RING: &str = "Ring of `clone_from`";

/// The place of a table in `text`, between its marks.
fn section(text: &str, name: &str) -> Option<std::ops::Range<usize>> {
    let mark = format!("<!-- {name} -->");
    let start = text.find(&mark)? + mark.len();
    Some(start..start + text[start..].find(END)?)
}

fn ratio(text: &str, table: &str, row: &[&str], column: &str) -> Option<f64> {
    let lines = text[section(text, table)?].trim().lines();
    let mut rows = lines.map(|line| line.split('|').skip(1).map(str::trim).collect::<Vec<_>>());
    let column = rows.next()?.iter().position(|&name| name == column)?;
    rows.find(|cells| cells.starts_with(row))?[column].strip_suffix('x')?.parse().ok()
}

fn chart(text: &str) -> Option<String> {
    let values: Option<Vec<_>> =
        BARS.iter().map(|(_, table, row, column)| ratio(text, table, row, column)).collect();
    let (values, height) = (values?, 70 + 28 * BARS.len());
    let unit = 330.0 / values.iter().copied().fold(1.0, f64::max);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='{height}' font-family='sans-serif' font-size='13' fill='#f6efe2'>\n\
         <rect width='720' height='{height}' rx='8' fill='#17122b'/>\n\
         <text x='20' y='28' font-weight='bold'>How many times faster checkpoint is, at 10,000 objects</text>\n"
    );
    for (index, ((label, ..), value)) in BARS.iter().zip(values).enumerate() {
        let (y, width, color) =
            (46 + 28 * index, value * unit, if value < 1.0 { "#ff4f6d" } else { "#5fe3c0" });
        writeln!(
            svg,
            "<text x='310' y='{0}' text-anchor='end'>{label}</text>\
             <rect x='320' y='{y}' width='{width:.0}' height='18' fill='{color}'/>\
             <text x='{1:.0}' y='{0}'>{value:.1}x</text>",
            y + 14,
            328.0 + width.max(unit),
        )
        .ok()?;
    }
    let even = 320.0 + unit;
    Some(
        svg + &format!(
            "<path d='M{even:.0} 40V{}' stroke='#8d86ab' stroke-dasharray='3'/>\n\
         <text x='{even:.0}' y='{}' text-anchor='middle' fill='#8d86ab'>even</text>\n</svg>\n",
            height - 26,
            height - 10,
        ),
    )
}

/// Reads tables from standard input. Those that are not there stay as they are.
pub fn run() -> io::Result<()> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let (output, mut page) =
        (io::read_to_string(io::stdin())?, fs::read_to_string(docs.join("performance.md"))?);
    let names = output.lines().filter(|&line| line != END);
    for name in names.filter_map(|line| line.strip_prefix("<!-- ")?.strip_suffix(" -->")) {
        if let Some(new) = section(&output, name) {
            let old = section(&page, name)
                .ok_or_else(|| io::Error::other(format!("the page has no table `{name}`")))?;
            page.replace_range(old, &output[new]);
        }
    }
    fs::write(
        docs.join("chart.svg"),
        chart(&page).ok_or(io::Error::other("a figure of the chart is missing"))?,
    )?;
    fs::write(docs.join("performance.md"), page)
}
