//! The commands that `--help` lists, and those that the manual names.

use std::collections::{BTreeSet, HashMap};

use regex::Regex;

use super::assert_none;
use super::page::Page;
use crate::support::{Scratch, assert_has};

/// The commands in the order in which `sneck --help` lists them.
pub fn listed(scratch: &Scratch) -> Vec<String> {
    let help = scratch.run(&["--help"]).ok();
    let (everyday, by_job) = help.split_once("More commands").unwrap();
    let rows = |part: &str| {
        let rows = part.lines().filter_map(|line| line.strip_prefix("  ")?.split_once("  "));
        Vec::from_iter(rows.map(|(left, right)| (left.to_owned(), right.to_owned())))
    };
    let mut names = Vec::from_iter(rows(everyday).into_iter().map(|(name, _)| name));
    for (_, group) in rows(by_job) {
        names.extend(group.split_whitespace().map(str::to_owned));
    }
    names
}

/// Those that a command's own help lists.
pub fn subcommands(help: &str) -> Vec<&str> {
    let section = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let rows = section.map_while(|line| line.strip_prefix("  "));
    rows.filter_map(|row| row.split(' ').next()).filter(|it| !["", "help"].contains(it)).collect()
}

#[test]
fn help_has_every_command_in_one_group_on_one_screen() {
    let scratch = Scratch::new();
    scratch.run(&["man", "--out", "."]).ok();
    let man = std::fs::read_to_string(scratch.project.join("sneck.1")).unwrap().replace('\\', "");
    let all = man.lines().filter_map(|line| line.strip_prefix("sneck-")?.strip_suffix("(1)"));
    let all = BTreeSet::from_iter(all.filter(|name| *name != "help"));
    let mut listed = listed(&scratch);
    listed.sort();
    assert_eq!(listed, Vec::from_iter(all), "give each command a group in commands/help.rs");

    let help = scratch.run(&["--help"]).ok();
    assert!(help.lines().count() <= 30 && help.lines().all(|line| line.len() <= 80), "{help}");
    assert_eq!([scratch.run(&["-h"]).ok(), scratch.run(&["help"]).ok()], [help.clone(), help]);
    let mistyped = scratch.run(&["aprove"]);
    assert_eq!(mistyped.code, 2);
    assert_has(mistyped.stderr, "'approve'");
}

#[test]
fn the_manual_names_only_real_commands_and_options() {
    let scratch = Scratch::new();
    let mut helps = HashMap::new();
    let mut help_of = |path: &[&str]| -> Option<String> {
        let ask = || Some(scratch.run(&[&["help"], path].concat())).filter(|ran| ran.code == 0);
        helps.entry(path.join(" ")).or_insert_with(|| ask().map(|ran| ran.stdout)).clone()
    };
    let call = Regex::new(r"(?:^|[$|&;] |sudo )sneck ([^#;&>'\x22]*)").unwrap();
    let (mut faults, mut count) = (Vec::new(), 0);
    for page in Page::all() {
        let mut lines = page.inline_code.clone();
        for block in page.blocks.iter().filter(|it| ["sh", "console"].contains(&&*it.language)) {
            let numbered = (block.lines.start() + 1..).zip(block.text.lines().map(str::to_owned));
            lines.extend(
                numbered.filter(|(_, line)| block.language == "sh" || line.starts_with("$ ")),
            );
        }
        for (number, line) in &lines {
            for found in call.captures_iter(line) {
                count += 1;
                let fault = unknown_word(&found[1], &mut help_of);
                faults
                    .extend(fault.map(|it| format!("{}:{number}: `{it}` in `{line}`", page.name)));
            }
        }
    }
    assert!(count > 100);
    assert_none(&faults);
    assert_eq!(unknown_word("policy tset", &mut help_of).as_deref(), Some("tset"));
    assert_eq!(unknown_word("undo 42 --dry", &mut help_of).as_deref(), Some("--dry"));
}

fn unknown_word(
    arguments: &str,
    help_of: &mut impl FnMut(&[&str]) -> Option<String>,
) -> Option<String> {
    let (mut path, mut help) = (Vec::new(), help_of(&[]).unwrap());
    let mut expects_command = true;
    let mut words = arguments.split_whitespace().take_while(|word| !["--", "|"].contains(word));
    while let Some(word) = words.next() {
        let word = word.trim_start_matches('[').split(['=', '|', ']']).next().unwrap();
        if ["--home", "--log-format"].contains(&word) {
            words.next();
        } else if word.starts_with("--") {
            expects_command = false;
            if !help.split([' ', ',', '\n', '[']).any(|known| known == word) {
                return Some(word.into());
            }
        } else if expects_command && word != "help" && word.starts_with(char::is_lowercase) {
            path.push(word);
            let Some(own) = help_of(&path) else { return Some(word.into()) };
            expects_command = !subcommands(&own).is_empty();
            help = own;
        }
    }
    None
}
