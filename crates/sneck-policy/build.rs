//! Writes the catalog's paths into the defaults, in place of each `- <list>`.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const LONGEST_LINE: usize = 100;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/defaults.yaml");
    let mut defaults = String::new();
    for line in fs::read_to_string("src/defaults.yaml")?.lines() {
        let Some((dash, list)) = line.strip_suffix('>').and_then(|it| it.split_once('<')) else {
            defaults.extend([line, "\n"]);
            continue;
        };
        // What follows a list's name follows each of its paths.
        let (list, below) = list.split_at(list.find('/').unwrap_or(list.len()));
        let paths: Vec<_> = match list {
            "credentials" => sneck_catalog::credentials().collect(),
            "not-credentials" => sneck_catalog::NOT_CREDENTIALS.to_vec(),
            "settings-with-tokens" => sneck_catalog::settings_with_tokens().collect(),
            "agent-settings" => sneck_catalog::agent_settings().collect(),
            "agent-notes" => sneck_catalog::agent_notes().collect(),
            "runs-later" => sneck_catalog::runs_later().collect(),
            _ => return Err(format!("the catalog has no list `{list}`").into()),
        };
        defaults.extend(with_braces(&paths).iter().map(|it| format!("{dash}\"{it}{below}\"\n")));
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("defaults.yaml"), defaults)?)
}

/// The names in one folder as one pattern.
fn with_braces(paths: &[&str]) -> Vec<String> {
    let mut folders: Vec<(&str, String)> = Vec::new();
    for (folder, name) in paths.iter().filter_map(|path| path.rsplit_once('/')) {
        let has_room = |names: &str| folder.len() + names.len() + name.len() < LONGEST_LINE;
        match folders.iter_mut().find(|(own, names)| *own == folder && has_room(names)) {
            Some((_, names)) => names.extend([",", name]),
            None => folders.push((folder, name.to_owned())),
        }
    }
    let pattern = |(folder, names): (&str, String)| match names.contains(',') {
        true => format!("{folder}/{{{names}}}"),
        false => format!("{folder}/{names}"),
    };
    folders.into_iter().map(pattern).collect()
}
