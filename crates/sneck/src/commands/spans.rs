//! Indexing code, selecting spans, pinning them at a door's launch, and checking their receipts.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use sneck_core::text::visible;
use sneck_door::{Home, Identity, Link};
use sneck_log::PublicKey;
use sneck_proto::DoorKind;
use sneck_span::{DEFAULT_BUDGET, Index, MAX_BUDGET, Pick, Receipt, Selector, Span, Staleness};

use super::say;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Index a directory's code, or bring its index up to date
    Index {
        /// The directory to index [default: the indexed one that this one is in, or else this one]
        #[arg(value_name = "DIR")]
        root: Option<PathBuf>,
        /// Where to keep the index [default: DIR/.sneck-index/index]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Print the counts as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the spans of code that answer a question, the best first
    Select(Select),
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("wanted").required(true))]
pub struct Select {
    /// The index, or a directory in the indexed project
    #[arg(long, default_value = ".", value_name = "PATH")]
    index: PathBuf,
    /// A definition's name, or OWNER.NAME; may be repeated
    #[arg(long = "anchor", value_name = "SYMBOL", group = "wanted")]
    anchors: Vec<String>,
    /// A question in plain words
    #[arg(long, value_name = "TEXT", group = "wanted")]
    query: Option<String>,
    /// The most lines to select
    #[arg(long, value_name = "LINES", default_value_t = DEFAULT_BUDGET,
        value_parser = value_parser!(u32).range(0..=i64::from(MAX_BUDGET)))]
    budget: u32,
    /// Print one JSON object a span
    #[arg(long)]
    json: bool,
}

// Not a doc comment, which clap would show as the description of `serve`.
#[derive(clap::Args)]
pub struct PinOptions {
    /// Let no code of this index, or indexed directory, be sent but the spans that are served
    #[arg(long, value_name = "PATH")]
    index: Option<PathBuf>,
    /// Lines that may be sent; may be repeated
    #[arg(long = "served-span", value_name = "FILE:A-B", requires = "index")]
    spans: Vec<Span>,
    /// Write the signed receipt for those spans here
    #[arg(long, value_name = "FILE", requires = "index")]
    receipt: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Project {
    /// The project's directory [default: the indexed directory that this one is in, or else this one]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Where to keep the index [default: DIR/.sneck-index/index]; a directory stands for --root
    #[arg(long, value_name = "PATH")]
    index: Option<PathBuf>,
}

impl Project {
    /// The directory to index, and the file for its index if that is not the usual one.
    pub fn root_and_file(self) -> Result<(PathBuf, Option<PathBuf>)> {
        let around = |directory: PathBuf| Index::root_around(&directory).unwrap_or(directory);
        match (self.root, self.index) {
            (None, None) => Ok((around(".".into()), None)),
            (None, Some(directory)) if directory.is_dir() => Ok((around(directory), None)),
            (_, Some(directory)) if directory.is_dir() => {
                bail!("{} is a directory; name a file for the index", directory.display())
            }
            (root, file) => Ok((root.unwrap_or_else(|| ".".into()), file)),
        }
    }
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Index { root, out, json } => {
                // `--out DIR` must not be taken for the directory to index.
                let root = root.or_else(|| out.is_some().then(|| ".".into()));
                index(Project { root, index: out }, json)?
            }
            Self::Select(select) => select.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn index(project: Project, json: bool) -> Result<()> {
    let (root, out) = project.root_and_file()?;
    let out = out.unwrap_or_else(|| Index::usual_place(&root));
    let mut index = Index::resume(&root, &out)?;
    let changes = refresh(&mut index, &out)?;
    if changes.any() || index.summary().files == 0 {
        index.save(&out)?;
    }
    let (summary, Staleness { updated, removed }) = (index.summary(), changes);
    let sneck_span::IndexSummary { files, lines, symbols, skipped } = summary;
    if json {
        say(json!({
            "index": out.to_string_lossy(), "files": files, "lines": lines, "symbols": symbols,
            "skipped": skipped, "updated": updated, "removed": removed,
        }))?;
    } else {
        say(format_args!(
            "{}, {}, {}; {skipped} skipped, {updated} updated, {removed} removed\n{}",
            super::counted(files, "file"),
            super::counted(lines, "line"),
            super::counted(symbols, "symbol"),
            visible(&out.to_string_lossy())
        ))?;
    }
    Ok(())
}

fn refresh(index: &mut Index, saved: &Path) -> Result<Staleness> {
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("indexing {wide_bar} {pos}/{len} files")?);
    let changes = index.refresh(saved, &|done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    Ok(changes?)
}

/// The index in that file, or of the project around that directory, as the files are now.
fn current(named: &Path) -> Result<Index> {
    let saved = if named.is_dir() {
        Index::root_around(named).map(|root| Index::usual_place(&root))
    } else {
        named.exists().then(|| named.to_owned())
    };
    let saved = saved.with_context(|| {
        let place = std::path::absolute(named).unwrap_or_else(|_| named.to_owned());
        format!("there is no index at {}; make one with `sneck index`", place.display())
    })?;
    let mut index = Index::load(&saved)?;
    let changes = refresh(&mut index, &saved)?;
    if changes.any() {
        tracing::warn!(
            "the index is stale: {} files changed, and were read anew; `sneck index` saves that",
            changes.updated + changes.removed
        );
    }
    Ok(index)
}

impl Select {
    fn run(self) -> Result<()> {
        let index = current(&self.index)?;
        let selector = Selector::new(&index, self.budget);
        let picks = match &self.query {
            Some(query) => selector.query(query)?,
            None => selector.anchors(&self.anchors)?,
        };
        for Pick { span, symbol } in &picks {
            if self.json {
                let Span { path, first, last } = span;
                say(json!({
                    "span": span.to_string(), "path": path, "first": first, "last": last, "symbol": symbol,
                }))?;
            } else {
                say(visible(&span.to_string()))?;
            }
        }
        let lines: u32 = picks.iter().map(|pick| pick.span.lines()).sum();
        let root = visible(index.root());
        tracing::info!(
            "{} in {root}, {lines} of {} lines",
            super::counted(picks.len(), "span"),
            self.budget
        );
        // The process ends here, which frees a large index faster.
        std::mem::forget(index);
        Ok(())
    }
}

impl PinOptions {
    /// Binds the session that this process's door will join or, if it `listens`, its clients'.
    pub fn bind(self, home: &Home, agent: &str, listens: bool) -> Result<()> {
        let Some(saved) = self.index else { return Ok(()) };
        let index = current(&saved)?;
        let picks: Vec<_> =
            self.spans.into_iter().map(|span| Pick { span, symbol: None }).collect();
        let excerpts = index.excerpts(&picks)?;
        // A listener has no part in the session of whoever started it.
        let conversation =
            listens.then(|| format!("{} {}", std::process::id(), jiff::Timestamp::now()));
        let (agent, door) = (agent.to_owned(), DoorKind::Mcp);
        let link =
            Link::open(home, Identity { agent, door, conversation, server: None, cwd: None })?;
        let served = sneck_mcp::servers::context::bind(&link, &index, excerpts, true)?;
        if let Some((file, receipt)) = self.receipt.zip(served.get("receipt")) {
            std::fs::write(&file, format!("{receipt:#}\n"))
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(())
    }
}

/// What `verify` prints for a sound receipt.
pub fn check_receipt(text: &str, key: &PublicKey) -> Result<Vec<String>> {
    let receipt = Receipt::open(text, key)?;
    let heading = format!(
        "VERIFIED: {} served {} to session {} at {}",
        key.name(),
        super::counted(receipt.spans().count(), "span"),
        receipt.session,
        receipt.time
    );
    let spans = receipt.spans().map(|(span, hash)| format!("{hash}  {span}"));
    Ok([heading].into_iter().chain(spans).map(|line| visible(&line).into_owned()).collect())
}
