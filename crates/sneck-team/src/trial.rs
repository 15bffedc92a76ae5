//! A PostgreSQL of its own in a folder, which listens only on a socket there.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sneck_os::user;

const SETTINGS: &str = "listen_addresses = ''\nunix_socket_directories = '.'\nport = 5432\n";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// PostgreSQL does not run as root, who therefore runs it as its usual user.
const USUAL_USER: &str = "postgres";

/// It stops when it is dropped, and its data stays.
pub struct TrialDatabase {
    folder: PathBuf,
    programs: PathBuf,
}

impl TrialDatabase {
    /// Sets it up first if the folder does not exist.
    pub fn start(folder: &Path) -> Result<Self> {
        let programs = run(Command::new("pg_config").arg("--bindir"));
        let programs = programs.context("install PostgreSQL, with its `pg_config` on PATH")?;
        let database =
            Self { folder: std::path::absolute(folder)?, programs: programs.trim().into() };
        if !folder.exists() {
            fs::create_dir_all(folder)?;
            if user::current() == user::ROOT {
                run(Command::new("chown").arg(USUAL_USER).arg(&database.folder))?;
            }
            let options =
                ["--auth=trust", "--username=sneck", "--encoding=UTF8", "--no-locale", "--no-sync"];
            run(database.command("initdb").args(options))
                .inspect_err(|_| drop(fs::remove_dir(folder)))?;
            let mut settings =
                fs::File::options().append(true).open(folder.join("postgresql.conf"))?;
            settings.write_all(SETTINGS.as_bytes())?;
        }
        ensure!(
            fs::read_to_string(folder.join("postgresql.conf"))
                .is_ok_and(|it| it.contains(SETTINGS)),
            "{} is no trial's folder; name one that does not exist yet",
            folder.display()
        );
        database.resume()?;
        Ok(database)
    }

    pub fn url(&self) -> String {
        let folder = self.folder.to_string_lossy();
        format!("postgresql://sneck@/postgres?host={}", utf8_percent_encode(&folder, ESCAPED))
    }

    /// Starts it unless it runs.
    pub fn resume(&self) -> Result<()> {
        if self.control(&["status"]).is_err() {
            let log = self.folder.join("log");
            let started = run(self.command("pg_ctl").args(["start", "--log"]).arg(&log));
            started.with_context(|| format!("PostgreSQL does not start; see {}", log.display()))?;
        }
        Ok(())
    }

    /// Runs `pg_ctl`.
    pub fn control(&self, arguments: &[&str]) -> Result<()> {
        run(self.command("pg_ctl").args(arguments)).map(drop)
    }

    fn command(&self, program: &str) -> Command {
        let program = self.programs.join(program);
        let mut command = Command::new(&program);
        if user::current() == user::ROOT {
            command = Command::new("runuser");
            command.args(["-u", USUAL_USER, "--"]).arg(program);
        }
        command.current_dir("/").env("PGDATA", &self.folder);
        command
    }
}

impl Drop for TrialDatabase {
    fn drop(&mut self) {
        let _not_running = self.control(&["stop"]);
    }
}

fn run(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
