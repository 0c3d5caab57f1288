//! The README's chart is drawn from the first table of `docs/performance.md`. `SNAPSHOTS=overwrite` redraws it.

use std::fs;

const ROW: usize = 26;
const LEFT: f64 = 100.;
const LONGEST: f64 = 570.;

fn chart(page: &str) -> String {
    let table = page.lines().skip_while(|line| !line.starts_with("| Workload")).skip(2);
    let cells = |row| Vec::from_iter(str::split(row, '|').map(|cell| cell.trim_matches([' ', '`'])));
    let rows = Vec::from_iter(table.take_while(|line| !line.is_empty()).map(cells));
    let ratios = |cells: &[&str]| [cells[3], cells[4]].map(|cell| cell.parse::<f64>().unwrap());
    let unit = (LONGEST / rows.iter().flat_map(|cells| ratios(cells)).fold(1., f64::max)).floor();
    let mut bars = Vec::new();
    for (number, cells) in rows.iter().enumerate() {
        let [one, two] = ratios(cells).map(|ratio| ratio * unit);
        let y = 50 + ROW * number;
        bars.push(format!(
            "<text x='{}' y='{}' text-anchor='end'>{}</text><rect x='{LEFT}' y='{y}' width='{one:.0}' height='10' \
             fill='#08519c'/><rect x='{LEFT}' y='{}' width='{two:.0}' height='10' fill='#9ecae1'/>\
             <text x='{:.0}' y='{1}'>{}, {}</text>\n",
            LEFT - 8.,
            y + 15,
            cells[1],
            y + 10,
            LEFT + one.max(two).max(unit) + 6.,
            cells[3],
            cells[4],
        ));
    }
    let height = 60 + ROW * bars.len();
    let par = LEFT + unit;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='{height}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='{LEFT}' y='18' font-weight='bold'>Speed against the fastest other library, on one thread (dark) and \
         two (light)</text>\n{}<path d='M{par} 44V{height}' stroke='#d95f02'/>\
         <text x='{par}' y='40' text-anchor='middle' fill='#d95f02'>as fast</text>\n</svg>\n",
        bars.concat()
    )
}

#[test]
fn the_chart_shows_the_current_figures() {
    let docs = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let drawn = chart(&fs::read_to_string(docs.join("performance.md")).unwrap());
    if std::env::var("SNAPSHOTS").is_ok_and(|mode| mode == "overwrite") {
        fs::write(docs.join("speed.svg"), &drawn).unwrap();
    }
    assert_eq!(fs::read_to_string(docs.join("speed.svg")).unwrap(), drawn);
}
