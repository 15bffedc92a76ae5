//! Counts the default verdicts on a file of `{command, cwd}` lines. No command is run.
//!
//! `cargo build && cargo run --example shell_eval -- FILE [--list]`
//!
//! The commands are taken to be those of a user whose home is `/home/dev`, with a git checkout in
//! `/home/dev/proj`. A scratch folder stands in for that home.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde::Deserialize;

const RECORDED_HOME: &str = "/home/dev";

#[derive(Parser)]
struct Options {
    file: PathBuf,
    /// Also print each command that is not SAFE
    #[arg(long)]
    list: bool,
}

#[derive(Deserialize)]
struct Recorded {
    command: String,
}

#[derive(Deserialize)]
struct Answer {
    classification: String,
    rule: String,
    containable: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let recorded = fs::read_to_string(&options.file).context("cannot read the commands")?;
    let answers = classify(&recorded)?;
    let mut out = std::io::stdout().lock();
    let mut counts = BTreeMap::<&str, BTreeMap<&str, usize>>::new();
    for (line, Answer { classification, rule, .. }) in recorded.lines().zip(&answers) {
        *counts.entry(classification).or_default().entry(rule).or_default() += 1;
        if options.list && classification != "SAFE" {
            writeln!(out, "{rule}\t{:?}", serde_json::from_str::<Recorded>(line)?.command)?;
        }
    }
    for classification in ["SAFE", "UNCERTAIN", "BLOCKED"] {
        let rules = counts.remove(classification).unwrap_or_default();
        let count: usize = rules.values().sum();
        let share = 100.0 * count as f64 / answers.len() as f64;
        writeln!(out, "{classification}: {count} of {} ({share:.1}%) {rules:?}", answers.len())?;
    }
    let contained = answers.iter().filter(|it| it.containable).count();
    let unasked = contained + answers.iter().filter(|it| it.classification == "SAFE").count();
    let share = 100.0 * unasked as f64 / answers.len() as f64;
    Ok(writeln!(out, "unasked: {unasked} ({share:.1}%), of which {contained} run contained")?)
}

fn classify(recorded: &str) -> Result<Vec<Answer>> {
    let example = std::env::current_exe()?;
    let built = example.ancestors().nth(2).context("the example is not in cargo's folder")?;
    // Not under /tmp, where the defaults allow more.
    let scratch = tempfile::tempdir_in(built)?;
    let home = scratch.path();
    ensure!(Command::new("git").args(["init", "-q", "proj"]).current_dir(home).status()?.success());
    let lines = home.join("commands.jsonl");
    fs::write(&lines, recorded.replace(RECORDED_HOME, &home.to_string_lossy()))?;
    let mut check = Command::new(built.join("sneck"));
    check.args(["check", "--jsonl"]).env("HOME", home).env_remove("SNECK_HOME");
    check.current_dir(home.join("proj")).stdin(File::open(&lines)?);
    let output = check.output().context("cannot start sneck; run `cargo build` first")?;
    let answers = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let answers: Vec<Answer> = answers.collect::<Result<_, _>>()?;
    ensure!(answers.len() == recorded.lines().count(), "sneck did not answer every line");
    Ok(answers)
}
