//! The manual as a test: its links, its lines, its examples and its generated reference.
//! `CONTRIBUTING.md` says how examples are written.

mod commands;
#[cfg(target_os = "linux")]
mod examples;
mod page;
mod reference;

use std::collections::BTreeSet;

use page::Page;

const COLUMNS: usize = 100;
/// In characters, without links' addresses.
const LONGEST_CELL: usize = 200;

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn links_lead_somewhere_and_every_page_has_one_to_it() {
    let pages = Page::all();
    let (mut faults, mut reached) = (Vec::new(), BTreeSet::new());
    for page in &pages {
        for (line, link) in page.links.iter().filter(|(_, link)| !link.contains(':')) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = if file.is_empty() { page.path.clone() } else { page.beside(file) };
            let Ok(path) = path.canonicalize() else {
                faults.push(format!("{}:{line}: there is no {file}", page.name));
                continue;
            };
            let target = pages.iter().find(|it| it.path == path);
            if !anchor.is_empty() && !target.is_some_and(|it| it.anchors.contains(anchor)) {
                faults.push(format!("{}:{line}: there is no heading for {link}", page.name));
            }
            reached.extend((path != page.path).then_some(path));
        }
    }
    let lost = pages.iter().filter(|it| it.name != "README.md" && !reached.contains(&it.path));
    faults.extend(lost.map(|page| format!("{}: no page links to it", page.name)));
    assert_none(&faults);
}

#[test]
fn lines_fit_a_screen_and_no_cell_is_a_paragraph() {
    let mut faults = Vec::new();
    for page in Page::all() {
        for (number, line) in (1..).zip(page.text.lines()) {
            let is_code = page.blocks.iter().any(|block| block.lines.contains(&number));
            let cannot_break =
                line.starts_with(['|', '<']) || line.split(' ').any(|word| word.len() > 70);
            if line.chars().count() > COLUMNS && !is_code && !cannot_break {
                faults.push(format!("{}:{number}: over {COLUMNS} columns", page.name));
            }
        }
        let long = page.cells.iter().filter(|(_, cell)| cell.chars().count() > LONGEST_CELL);
        faults.extend(long.map(|(line, _)| format!("{}:{line}: a cell is too long", page.name)));
    }
    assert_none(&faults);
}
