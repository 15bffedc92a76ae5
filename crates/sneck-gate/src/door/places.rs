//! Where an action happens: its workspace, and where the paths that rules name really lead.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use sneck_core::text::normal_path;
use sneck_core::{Action, PathQuery, Surroundings};
use sneck_describe::facts;
use sneck_policy::{GitQuestions, Policy, Situation};
use sneck_proto::DoorKind;

use super::Door;
use crate::policies::InForce;
use crate::session::{Links, Session};

/// Looking up every rule's path for every action would cost more than the action.
const LINKS_LAST: Duration = Duration::from_secs(10);

impl Door<'_> {
    /// A hook's directory follows the agent's `cd`, so it never widens the workspace.
    pub(super) fn surroundings(&self, session: &Session, cwd: Option<&str>) -> Surroundings {
        let mut surroundings = self.hello.surroundings.clone();
        if self.hello.door == DoorKind::Hook {
            surroundings.workspace.clear();
        }
        for directory in session.state.lock().kept().project.iter().chain(&self.roots) {
            if !surroundings.workspace.contains(directory) {
                surroundings.workspace.push(directory.clone());
            }
        }
        surroundings.server_dirs.extend(self.roots.iter().cloned());
        if let Some(cwd) = cwd {
            let base = if cwd.starts_with('/') { "" } else { &surroundings.cwd };
            surroundings.cwd = format!("{base}/{}", cwd.trim_start_matches('/'));
        }
        surroundings.sneck_home = self.gate.home.path().to_string_lossy().into_owned();
        surroundings
    }

    /// A rule may name a folder through a symlink, and must hold for the folder's real path too.
    pub(super) fn links(
        &mut self,
        session: &Session,
        in_force: &InForce,
        surroundings: &Surroundings,
    ) -> Result<Links> {
        let policy = in_force.policy.hash();
        let known = session.state.lock().links.clone();
        let links = match known
            .filter(|(known, found, _)| *known == policy && found.elapsed() < LINKS_LAST)
        {
            Some((.., links)) => links,
            None => {
                let links: Links =
                    self.resolve_roots(in_force.policy.path_roots(surroundings))?.into();
                session.state.lock().links = Some((policy, Instant::now(), Arc::clone(&links)));
                links
            }
        };
        let project_roots =
            self.project_rules.iter().flatten().flat_map(|rules| rules.path_roots(surroundings));
        let of_project = self.resolve_roots(project_roots.collect())?;
        Ok(if of_project.is_empty() {
            links
        } else {
            links.iter().cloned().chain(of_project).collect()
        })
    }

    /// Finds out whether git holds a file of the rules that would stop its reads.
    pub(super) fn ask_git(
        &mut self,
        policy: &Policy,
        surroundings: &Surroundings,
        links: &[(String, String)],
        action: &mut Action,
    ) -> Result<()> {
        // Set aside while the door is asked.
        let rules = std::mem::replace(&mut self.project_rules, Ok(Vec::new()));
        let project = rules.as_deref().unwrap_or_default();
        let situation = Situation { project, links, ..Situation::new(surroundings) };
        let questions = GitQuestions::new(policy, &situation, action);
        let answers = self.ask_for_facts(&questions.queries);
        let settled = answers.map(|answers| questions.settle(&answers, action));
        self.project_rules = rules;
        settled
    }

    fn resolve_roots(&mut self, roots: Vec<String>) -> Result<Vec<(String, String)>> {
        let queries: Vec<_> =
            roots.into_iter().map(|path| PathQuery { path, ..PathQuery::default() }).collect();
        let answers = self.ask_for_facts(&queries)?;
        let resolved = std::iter::zip(queries, answers)
            .filter_map(|(query, mut real)| Some((query.path, facts::destination(real.pop()?))));
        Ok(resolved.filter(|(written, real)| normal_path(written) != *real).collect())
    }
}
