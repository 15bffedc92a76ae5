//! The tools for a policy's author. None of them starts a gate or writes a file.

mod cases;
mod check;
mod explain;
mod history;
mod judge;
mod preview;
mod transcript;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

pub use self::judge::Judge;
pub use preview::preview;
use sneck_core::text::visible;
use sneck_door::{Home, PROJECT_FILE};
use sneck_gate::{PolicyFile, read_text};
use sneck_policy::{DEFAULTS, DraftPolicy, LayerKind, Origin, ProjectRules};

use self::judge::named_texts;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Say what sneck would do about a command, without running it
    #[command(after_help = check::EXIT_STATUS)]
    Check(check::Options),
    /// Check, show, test, replay, suggest or import a policy
    #[command(subcommand)]
    Policy(PolicyCommand),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum PolicyCommand {
    /// Find the mistakes in a policy or in a project's .sneck.yaml
    Check {
        /// The file to check [default: every policy file in force, and your programs]
        file: Option<PathBuf>,
    },
    /// Print the built-in defaults, then the rules of each policy file in force
    Show {
        /// Only the built-in defaults
        #[arg(long)]
        defaults: bool,
    },
    /// Print the JSON Schema of policy.yaml, for completion in an editor
    Schema,
    /// Run the cases in policy.test.yaml against the policy beside it
    Test(cases::Options),
    /// Say which past decisions would change under a policy
    Replay(history::Replay),
    /// Print a least-privilege role for each agent, from what it has done
    Suggest(history::History),
    /// Print Flint's roles, bindings, tools and routes, or Beacon's rules, as a policy
    Import {
        /// Their configuration files; give all that belong together
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
}

impl Command {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let out = &mut std::io::stdout().lock();
        match self {
            Self::Check(options) => return check::run(&options, home, out),
            Self::Policy(PolicyCommand::Test(options)) => return cases::run(&options, home, out),
            Self::Policy(PolicyCommand::Check { file }) => validate(file, home, out)?,
            Self::Policy(PolicyCommand::Show { defaults: true }) => write!(out, "{DEFAULTS}")?,
            Self::Policy(PolicyCommand::Show { defaults: false }) => show(home, out)?,
            Self::Policy(PolicyCommand::Import { files }) => {
                print(&sneck_policy::import(&named_texts(&files)?)?, out)?
            }
            Self::Policy(PolicyCommand::Replay(options)) => history::replay(&options, home, out)?,
            Self::Policy(PolicyCommand::Suggest(history)) => {
                print(&history::suggest(&history, home)?, out)?
            }
            Self::Policy(PolicyCommand::Schema) => writeln!(out, "{:#}", sneck_policy::schema())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The notes go to stderr too, since the draft is usually sent to a file.
fn print(draft: &DraftPolicy, out: &mut impl Write) -> std::io::Result<()> {
    draft.notes.iter().for_each(|note| tracing::warn!("{}", visible(note)));
    out.write_all(draft.text.as_bytes())
}

fn validate(file: Option<PathBuf>, home: &Home, out: &mut impl Write) -> anyhow::Result<()> {
    if let Some(file) = file.as_ref().filter(|file| file.ends_with(PROJECT_FILE)) {
        ProjectRules::parse(&std::path::absolute(file)?.to_string_lossy(), &read_text(file)?)?;
        return Ok(writeln!(out, "{} is valid", file.display())?);
    }
    let judge = Judge::load(home, file.as_deref())?;
    let project_files = if file.is_none() { judge.site(None)?.files } else { Vec::new() };
    let slips = judge.policy.agent_warnings(None);
    judge.policy.warnings().iter().chain(&slips).for_each(|warning| tracing::warn!("{warning}"));
    for layer in judge.policy.layers() {
        writeln!(out, "{} is valid", visible(&layer.origin.file))?;
    }
    if judge.policy.layers().is_empty() {
        writeln!(out, "there is no {}, so the built-in defaults hold", home.policy().display())?;
    }
    for PolicyFile { path, .. } in project_files {
        writeln!(out, "{} is valid", path.display())?;
    }
    Ok(())
}

fn show(home: &Home, out: &mut impl Write) -> anyhow::Result<()> {
    let judge = Judge::load(home, None)?;
    let site = judge.site(None)?;
    write!(out, "{DEFAULTS}")?;
    judge.policy.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    let layers = judge.policy.layers().iter().map(|layer| (layer.origin.clone(), &layer.text));
    let project = site.files.iter().map(|PolicyFile { path, text }| {
        (Origin::new(LayerKind::Project, path.to_string_lossy()), text)
    });
    for (origin, text) in layers.chain(project) {
        writeln!(out, "---\n# Layer: {origin}")?;
        if !origin.is_included {
            writeln!(out, "# {}", visible(&origin.file))?;
        }
        for line in sneck_policy::without_channel_paths(text.trim_start_matches('\u{feff}')).lines()
        {
            writeln!(out, "{}", visible(&line.replace('\t', " ")))?;
        }
    }
    Ok(())
}
