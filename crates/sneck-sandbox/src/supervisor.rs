//! The process outside a sandbox: it works out what the command may reach, and serves it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use sneck_core::Allowances;
use sneck_door::{GateMode, Home, Identity, Link, LinkError};
use sneck_proto::{DoorKind, DoorMessage, GateMessage};
use sneck_secrets::SecretStore;

use crate::cache::Cache;
use crate::canary::Canary;
use crate::doors::Doors;
use crate::egress::{EgressJudge, allowed_by_policy};
use crate::environment::Withheld;
use crate::layout::{Grants, Layout, Rules, remove_leftovers};
use crate::lend::Lender;
use crate::session::Notes;
use crate::{Launch, Sandbox, environment};

impl Sandbox {
    /// What the policy allows this server, if it confines it.
    pub fn entry_in_policy(&self, home: &Home) -> Result<Option<Allowances>, LinkError> {
        allowed_by_policy(&self.link(home, DoorKind::Command, None)?, &self.name)
    }

    /// For commands that share a sandbox's settings, so that it is not said for each of them.
    pub fn tell_withheld(&self, from_policy: &Allowances) {
        let allowed = self.allowances.variables.iter().chain(&from_policy.variables);
        Withheld::but_for(allowed.map(String::as_str)).tell(&self.name);
    }

    /// The words that, put before a command, run it in this sandbox.
    pub fn launcher(&self, home: &Home) -> Result<Vec<OsString>> {
        let binary = sneck_os::process::running_binary()?;
        let request = serde_json::to_string(self)?.into();
        let home = home.path().into();
        Ok(vec![binary.into(), "--home".into(), home, "confine".into(), request, "--".into()])
    }

    /// Runs the command, and ends as it does. The process must have no other thread yet.
    pub fn supervise(&self, home: &Home, command: &[OsString]) -> Result<ExitCode> {
        let words =
            command.split_first().map(|(program, arguments)| (program.as_os_str(), arguments));
        let (program, arguments) = words
            .or(self.session.as_ref().map(|_| Default::default()))
            .context("there is no command")?;
        ensure!(
            !matches!(home.gate_mode(), GateMode::Confined),
            "a sandbox cannot be made inside another, so {} does not start. Confine either the agent or its servers",
            self.name
        );
        crate::settle_abandoned(home);
        let run = self.has_doors.then(sneck_core::random::<16>).transpose()?.map(hex::encode);
        let served =
            self.session.as_ref().map(|it| it.need.session.as_str()).filter(|id| !id.is_empty());
        let conversation =
            served.map(|id| format!("{}{id}", sneck_proto::OF_SESSION)).or(run.clone());
        let link = self.link(home, DoorKind::Sandbox, conversation)?;
        let mut allowances = self.allowances.clone();
        let from_policy = allowed_by_policy(&link, &self.name)?.unwrap_or_default();
        allowances.extend(from_policy.clone());
        let lender = Lender::of(SecretStore::new(home.path()), &self.lent)?;
        // What they held gives way to the stand-in.
        allowances.variables.extend(lender.iter().flat_map(Lender::variables).cloned());

        let mut grants = Grants::resolve(home, self, &allowances, command)?;
        if self.has_doors {
            grants.admit_agent(program);
        }
        if let Some(session) = &self.session {
            grants.workspace = session.need.workspace.iter().map(sneck_os::path::native).collect();
            grants.share_temp();
        }
        remove_leftovers(&grants);
        // A sandbox that is only tried leaves nothing in the user's home.
        let cache =
            (self.session.is_none() || served.is_some()).then(|| self.cache(&grants)).flatten();
        let cache_folder = cache.as_ref().map(|cache| cache.folder.as_path());
        grants.write.extend(cache_folder.map(PathBuf::from));
        let own_keys = grants.agent.iter().flat_map(|agent| agent.keys).copied();
        let withheld =
            Withheld::but_for(allowances.variables.iter().map(String::as_str).chain(own_keys));
        if self.temp.is_none() && self.session.is_none() {
            withheld.tell(&self.name);
        }
        let rules = path_rules(&link, self.session.as_ref().map_or(&self.name, |it| &it.server))?;
        let mut layout = Layout::plan(&grants, Rules::new(rules, &grants)?);
        let variables = match &self.session {
            Some(session) => {
                let mut variables = layout.for_session(&grants, &session.folder, cache_folder);
                variables
                    .extend(environment::IN_SESSIONS.map(|(name, value)| (name, value.into())));
                variables
            }
            None => environment::caches(cache_folder, allowances.hosts.is_empty()),
        };
        let writable = [grants.workspace.as_slice(), &grants.write].concat();
        let notes = Arc::<Notes>::default();
        let repositories = layout.repositories.iter().map(|it| it.tree.clone()).collect();
        let launch = Launch {
            sandbox: self,
            program,
            arguments,
            canary: Canary::new(home.path(), grants.user_home.as_deref(), &layout)?,
            layout,
            variables,
            allowed_variables: allowances.variables,
            notes: Arc::clone(&notes),
            withheld,
            doors: run
                .map(|run| Doors::new(home, &link.surroundings().sneck_binary, run, writable)),
            judge: EgressJudge::new(link, self, from_policy.hosts, notes, lender, repositories)
                .into(),
        };
        let watch = crate::settings::Watch::new(home, &launch.layout, allowances.hosts)?;
        #[cfg(target_os = "linux")]
        let status = crate::linux::run(launch, &watch)?;
        #[cfg(not(target_os = "linux"))]
        let status = crate::seatbelt::run(launch, &watch)?;
        watch.end();
        drop(cache);
        if let Some(session) = &self.session {
            let _tried_again_later = crate::session::remove(&session.folder);
        }
        Ok(sneck_os::job::end_like(status))
    }

    /// The exit code when the sandbox cannot be made. A door must tell that from its command's end.
    pub fn failure_code(&self) -> u8 {
        if self.has_doors { 1 } else { 125 }
    }

    fn link(&self, home: &Home, door: DoorKind, run: Option<String>) -> Result<Link, LinkError> {
        let (agent, cwd) = (self.agent.clone(), Some(self.directory.clone()));
        let identity = Identity { agent, door, conversation: run, server: None, cwd };
        Link::open_for_server(home, identity, &self.server_command)
    }

    /// Each server, and each program in each project, has caches of its own.
    fn cache(&self, grants: &Grants) -> Option<Cache> {
        let owner = match self.server_command.as_slice() {
            [] => grants.workspace.first().unwrap_or(&self.directory).display().to_string(),
            command => sneck_door::server_identity(command, &self.directory),
        };
        Cache::open(grants.user_home.as_ref()?, &self.name, &owner)
    }
}

pub(crate) fn path_rules(link: &Link, name: &str) -> Result<Vec<sneck_core::PathRule>, LinkError> {
    match link.ask(&DoorMessage::PathRules(name.to_owned()), "")? {
        GateMessage::PathRules(rules) => Ok(rules),
        _ => Err(LinkError::Unexpected),
    }
}
