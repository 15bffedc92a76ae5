//! Completions and man pages, from the same definition as `--help`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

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
        definition.build();
        match self {
            Self::Completions { shell } => {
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
