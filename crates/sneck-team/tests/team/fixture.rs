//! A team's database and servers, and machines for it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use serde_json::{Value, json};
use sneck_log::merkle::{Frontier, consistency_proof, leaf_hash};
use sneck_log::witness::AddCheckpoint;
use sneck_log::{Checkpoint, SigningKey};
use sneck_sync::wire::{Batch, BatchPayload, BatchRecord};
use sneck_sync::{Client, Invitation, Route, Server, SyncError};
use sneck_team::trial::TrialDatabase;

use crate::support::{Daemon, Ran, Scratch, feed};

pub const SNECK_TEAM: &str = env!("CARGO_BIN_EXE_sneck-team");
/// Built beside it by `cargo test --workspace`.
pub const SNECK: &str = SNECK_TEAM.split_at(SNECK_TEAM.len() - "-team".len()).0;

pub struct Team {
    pub database: TrialDatabase,
    /// In the system's temporary directory, which PostgreSQL's own user can reach.
    pub folder: tempfile::TempDir,
}

pub struct Served {
    pub url: String,
    pub process: Daemon,
}

impl Served {
    /// Gives what it printed before it listened, too.
    pub fn start(command: &mut Command) -> Option<(Self, String)> {
        let mut process = Daemon(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut printed = String::new();
        for line in BufReader::new(process.0.stdout.take().unwrap()).lines().map(Result::unwrap) {
            match line.strip_prefix("Listening on ") {
                Some(url) => return Some((Self { url: url.into(), process }, printed)),
                None => printed += &line,
            }
        }
        None
    }

    pub fn port(&self) -> String {
        self.url.rsplit(':').next().unwrap().into()
    }

    pub fn server(&self) -> Server {
        Server::new(Route { url: self.url.clone(), ..Route::default() }).unwrap()
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        let response = http().get(format!("{}{path}", self.url)).send().unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }
}

pub fn http() -> reqwest::blocking::Client {
    reqwest::blocking::ClientBuilder::from(sneck_http::direct_client()).build().unwrap()
}

impl Team {
    pub fn new() -> Self {
        assert!(Path::new(SNECK).exists(), "build sneck first, or pass --workspace");
        let folder = tempfile::tempdir().unwrap();
        Self { database: TrialDatabase::start(&folder.path().join("data")).unwrap(), folder }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(SNECK_TEAM);
        command.env_clear().args(arguments).args(["--database", &self.database.url()]);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        feed(self.command(arguments), "").into()
    }

    pub fn serve(&self) -> Served {
        self.serve_with(&["--port", "0"]).expect("the server starts")
    }

    pub fn serve_with(&self, options: &[&str]) -> Option<Served> {
        Served::start(self.command(&["serve"]).args(options)).map(|(served, _)| served)
    }

    pub fn invite(&self, arguments: &[&str]) -> String {
        self.run(&[&["invite"], arguments].concat()).ok().trim().into()
    }

    /// Gives the file's path.
    pub fn write(&self, name: &str, text: &str) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.to_str().unwrap().into()
    }

    pub fn publish(&self, policy: &str) -> Ran {
        self.run(&["publish", &self.write("policy.yaml", policy)])
    }

    pub fn machine(&self, name: &str) -> Value {
        let machines = self.run(&["machines", "--json"]).json_lines();
        machines.into_iter().find(|machine| machine["name"] == name).expect("the machine is listed")
    }

    pub fn log(&self, filters: &[&str]) -> Vec<Value> {
        self.run(&[&["log", "--json"], filters].concat()).json_lines()
    }

    pub fn sql(&self, statement: &str) -> String {
        let mut psql = Command::new("psql");
        psql.args(["-XAtq", "-c", statement, &self.database.url()]);
        Ran::from(feed(psql, "")).ok().trim().into()
    }

    pub fn joined(&self, served: &Served, name: &str) -> Scratch {
        let scratch = Scratch::new();
        scratch.team(&["join", &served.url, "--token", &self.invite(&[name])]).ok();
        scratch
    }

    /// Has `sneck verify` check the team's copy of the machine's log against the machine's key.
    pub fn verify_copy(&self, auditor: &Scratch, name: &str) {
        let export = self.write("export", &self.run(&["export", name]).ok());
        let machine = self.machine(name);
        auditor
            .run(&["verify", "--file", &export, "--pubkey", machine["key"].as_str().unwrap()])
            .ok();
    }
}

impl Scratch {
    pub fn team(&self, arguments: &[&str]) -> Ran {
        self.person(&[&["team"], arguments].concat())
    }

    pub fn team_status(&self) -> Value {
        self.team(&["status", "--json"]).json_lines().remove(0)
    }

    /// One allowed action for each text.
    pub fn act(&self, texts: &[&str]) {
        let mut door = self.serve_plain("notes", &["--agent", "writer"], &["get_note"]);
        for text in texts {
            door.allowed("get_note", json!({ "title": text }));
        }
        door.finish();
    }
}

/// A machine with no gate, whose log is made up: actions, each followed by its outcome.
pub struct Simulated {
    pub client: Client,
    pub name: String,
    pub tree: Frontier,
    pub has_payloads: bool,
    number: u64,
}

/// What takes the server from one size of a log to the next.
pub struct Step {
    pub checkpoint: AddCheckpoint,
    pub batch: Batch,
}

/// The same number for the same seed, spread evenly.
pub fn scattered(seed: u64) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(seed)
}

impl Simulated {
    pub fn client(server: &Server, token: &str, number: u64) -> Client {
        let key = SigningKey::from_seed(&leaf_hash(&number.to_string()));
        Client::new(server.clone(), key, token.parse::<Invitation>().unwrap().team)
    }

    pub fn join(server: &Server, token: &str, number: u64) -> Result<Self> {
        let client = Self::client(server, token, number);
        let name = client.join(&token.parse::<Invitation>()?.secret)?.name;
        Ok(Self { client, name, tree: Frontier::default(), has_payloads: false, number })
    }

    fn record(&self, seq: u64, time: &str) -> BatchRecord {
        let (chance, session) =
            (scattered(self.number << 40 | seq), scattered(self.number << 40 | (seq / 500)));
        let payload = BatchPayload {
            salt: chance.to_be_bytes().repeat(2),
            detail: r#"{"reason":"It only reads.","effects":[{"kind":"read"}]}"#.into(),
            body: format!(r#"{{"command":"grep -rn needle{chance} src tests docs | head -40"}}"#),
        };
        let (verdict, rule, risk) = match chance % 1000 {
            0 => ("deny", "secret-relay".into(), 95),
            1..30 => ("ask", format!("question-{}", (chance >> 10) % 20), 55),
            _ => ("allow", "default".into(), 0),
        };
        let (agent, tool, hash) = (session % 5, (chance >> 20) % 50, payload.borrowed().hash());
        let fields = match seq % 2 {
            0 => format!(
                r#""type":"action","session":"{session:016x}","agent":"agent-{agent}","door":"hook","tool":"native.Tool{tool}","verdict":"{verdict}","rule":"{rule}","risk":{risk},"intent":{seq},"policy":"{hash}""#
            ),
            _ => format!(
                r#""type":"outcome","action":{},"outcome":"ok","duration_us":1500"#,
                seq - 1
            ),
        };
        let leaf = format!(r#"{{"seq":{seq},"time":"{time}",{fields},"payload":"{hash}"}}"#);
        BatchRecord { leaf, payload: self.has_payloads.then_some(payload) }
    }

    pub fn grow(&mut self, count: u64) -> Step {
        let (from, time) = (self.tree.size(), format!("{:.3}", jiff::Timestamp::now()));
        let records = Vec::from_iter((from..from + count).map(|seq| self.record(seq, &time)));
        self.append(records)
    }

    pub fn append(&mut self, records: Vec<BatchRecord>) -> Step {
        let (old, from) = (self.tree.clone(), self.tree.size());
        let hashes = Vec::from_iter(records.iter().map(|record| leaf_hash(&record.leaf)));
        hashes.iter().for_each(|hash| self.tree.push(*hash));
        let proof = consistency_proof(&old, self.tree.size(), |range| {
            let mut subtree = Frontier::default();
            range.for_each(|seq| subtree.push(hashes[(seq - from) as usize]));
            anyhow::Ok(subtree.root())
        });
        let note = Checkpoint::of(&self.tree).sign(self.client.key());
        Step {
            checkpoint: AddCheckpoint { old: from, proof: proof.unwrap(), note: note.clone() },
            batch: Batch { from, records, checkpoint: note },
        }
    }

    /// It can be repeated: a conflict is taken to mean that the server has that part already.
    pub fn send(&self, step: &Step) -> Result<()> {
        let once = |sent: Result<()>| match sent {
            Err(error) if matches!(error.downcast_ref(), Some(SyncError::Conflict)) => Ok(()),
            sent => sent,
        };
        once(self.client.add_checkpoint(&step.checkpoint).map(drop))?;
        once(self.client.add_records(&step.batch))
    }

    pub fn send_more(&mut self, count: u64) {
        let step = self.grow(count);
        self.send(&step).unwrap();
    }
}
