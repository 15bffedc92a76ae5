//! Completions and man pages, from the same definition as `--help`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, ValueHint};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a shell's completion script
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a folder
    Man {
        /// The folder, which is made if it is missing
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let mut definition = crate::Cli::command();
        match self {
            Self::Completions { shell } => {
                let agents = sneck_catalog::AGENTS.iter().map(|agent| agent.name);
                definition.build();
                definition = with_offers(definition, &agents.collect::<Vec<_>>());
                // Into memory first, since the generator panics on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut definition, "sneck", &mut script);
                std::io::stdout().write_all(&script)?;
            }
            Self::Man { out } => std::fs::create_dir_all(&out)
                .and_then(|()| clap_mangen::generate_to(definition, &out))
                .with_context(|| format!("cannot write to {}", out.display()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Offers agents after `--agent`, and file names only where a file can stand. The parser itself
/// does without, since any name may be an agent's and every start would read their table.
fn with_offers(command: clap::Command, agents: &[&'static str]) -> clap::Command {
    let offer = |option: clap::Arg| {
        let mut names = option.get_value_names().unwrap_or_default().iter();
        let is_file =
            names.any(|name| ["PATH", "FILE", "DIR", "COMMAND"].iter().any(|it| name.contains(it)));
        let has_no_hint =
            option.get_action().takes_values() && option.get_value_hint() == ValueHint::Unknown;
        if option.get_long() == Some("agent") {
            option.value_parser(PossibleValuesParser::new(agents.iter().copied()))
        } else if has_no_hint && !is_file {
            option.value_hint(ValueHint::Other)
        } else {
            option
        }
    };
    command.mut_args(offer).mut_subcommands(|inner| with_offers(inner, agents))
}
