//! Drives the engine in this process, and records nothing.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use sneck_core::{
    Decision, Finding, Head, Inquiry, Json, PathQuery, ResolvedPath, Surroundings, ToolName, Usd,
};
use sneck_door::{Home, ProjectPolicy, observe};
use sneck_engine::{
    Call, Evaluation, Facts, Funds, InForce, Links, Recorded, SessionView, evaluate, evaluate_again,
};
use sneck_flow::Memory;
use sneck_gate::{PolicyFile, load_policy, read_text};
use sneck_log::Reader;
use sneck_policy::{Grant, GrantScope, Policy, ProjectRules, Standing};
use sneck_proto::{DoorKind, ProjectFile, Submission};
use sneck_shell::Programs;
use sneck_spend::{Refusal, SpendRule};

pub struct Judge<'a> {
    pub policy: Policy,
    home: &'a Home,
    home_option: String,
    programs: Programs,
    memory: Memory,
    /// Those in the home, read when a call first needs them.
    grants: OnceCell<Vec<Grant>>,
}

/// What a call's session has come to, if it has one.
#[derive(Clone, Copy, Default)]
pub struct Moment<'a> {
    pub session: Option<&'a str>,
    /// The branch that was checked out, where that may have changed since.
    pub branch: Option<&'a str>,
    /// Besides those in the home.
    pub grants: &'a [Grant],
}

/// What holds in one directory.
pub struct Site {
    pub surroundings: Surroundings,
    pub files: Vec<PolicyFile>,
    project: Vec<ProjectRules>,
    links: OnceCell<Links>,
}

pub struct DryCall {
    pub agent: String,
    pub tool: ToolName,
    pub arguments: Json,
    /// Held against the action as if the session had led to them.
    pub findings: Vec<Finding>,
}

impl DryCall {
    pub fn shell(agent: &str, command: &str) -> Self {
        Self::command(agent, "native.Bash", command)
    }

    pub fn command(agent: &str, tool: &str, command: &str) -> Self {
        Self::tool(agent, tool, Json::object([("command", command.into())]))
    }

    pub fn tool(agent: &str, tool: &str, arguments: Json) -> Self {
        Self { agent: agent.into(), tool: ToolName::parse(tool), arguments, findings: Vec::new() }
    }
}

impl<'a> Judge<'a> {
    /// `chosen` stands in for the home's policy file.
    pub fn load(home: &'a Home, chosen: Option<&Path>) -> Result<Self> {
        let read = |path: &Path| read_text(path).map(|text| PolicyFile { path: path.into(), text });
        Self::of(home, chosen.map(read).transpose()?.as_ref())
    }

    pub fn of(home: &'a Home, stand_in: Option<&PolicyFile>) -> Result<Self> {
        let (policy, programs) = load_policy(home, stand_in)?;
        Ok(Self {
            policy,
            home,
            home_option: home.option(),
            programs,
            memory: Memory::new([0; 32]),
            grants: OnceCell::new(),
        })
    }

    /// Judges by the policy alone, whatever has been approved on this machine.
    pub fn without_grants(self) -> Self {
        Self { grants: Vec::new().into(), ..self }
    }

    /// A relative `cwd` starts in this process's directory.
    pub fn site(&self, cwd: Option<&Path>) -> Result<Site> {
        let cwd = std::path::absolute(cwd.unwrap_or(Path::new(".")))
            .context("cannot use that directory")?;
        self.site_in(observe::surroundings(self.home, &cwd, &[]))
    }

    pub fn site_in(&self, surroundings: Surroundings) -> Result<Site> {
        let mut watched = ProjectPolicy::default();
        surroundings.workspace.iter().for_each(|directory| watched.watch(directory));
        let (mut files, mut project) = (Vec::new(), Vec::new());
        for ProjectFile { path, text } in watched.changed().unwrap_or_default() {
            let text = text.map_err(|why| anyhow!("cannot read {path}: {why}"))?;
            project.push(ProjectRules::parse(&path, &text)?);
            files.push(PolicyFile { path: sneck_os::path::native(&path), text });
        }
        Ok(Site { surroundings, files, project, links: OnceCell::new() })
    }

    /// A freeze is no part of a policy, so it is left out.
    fn in_force<'s>(&'s self, site: &'s Site) -> InForce<'s> {
        InForce {
            policy: &self.policy,
            programs: &self.programs,
            project: &site.project,
            fault: None,
            frozen: None,
            links: site.links.get().cloned(),
            home_option: &self.home_option,
        }
    }

    /// In a session that has done nothing yet.
    pub fn judge(&self, site: &Site, request: DryCall) -> Result<Evaluation> {
        self.judge_in(site, request, SessionView::new(&self.memory), Moment::default())
    }

    pub fn judge_in(
        &self,
        site: &Site,
        request: DryCall,
        session: SessionView<'_>,
        moment: Moment<'_>,
    ) -> Result<Evaluation> {
        let DryCall { agent, tool, arguments, findings } = request;
        let model = (self.policy.router())
            .and_then(|routing| sneck_router::model_call(routing, &tool, &arguments))
            .transpose()?;
        let call = Call {
            agent: &agent,
            agent_process: None,
            door: if model.is_some() { DoorKind::Router } else { DoorKind::Hook },
            submission: &Submission { model: model.map(Box::new), ..Submission::tool(tool) },
            surroundings: &site.surroundings,
            definition: None,
            standing: &Standing::Granted,
        };
        let session = &mut SessionView { supposed: &findings, ..session };
        let facts = &mut LocalFacts { judge: self, moment };
        let mut evaluation = evaluate(&call, Ok(arguments), &self.in_force(site), session, facts)?;
        evaluation.links.take().map(|links| site.links.set(links));
        // A hook can contain only by rewriting a command of bash.
        let tool = &evaluation.action.tool;
        evaluation.decision.containable &=
            !(tool.is_native() && ["PowerShell", "powershell", "cmd"].contains(&&*tool.name));
        for effect in &mut evaluation.action.effects {
            if let Some(sneck_core::Target::Path(target)) = &mut effect.target {
                // Settings files hold tokens, and effects are printed.
                target.facts.iter_mut().for_each(|facts| facts.text = None);
            }
        }
        Ok(evaluation)
    }

    pub fn judge_again(
        &self,
        site: &Site,
        session: &str,
        recorded: Recorded<'_>,
    ) -> Result<Decision> {
        let moment = Moment { session: Some(session), ..Moment::default() };
        let facts = &mut LocalFacts { judge: self, moment };
        let (decision, links) = evaluate_again(recorded, &self.in_force(site), facts)?;
        links.map(|links| site.links.set(links));
        Ok(decision)
    }
}

/// Looks at the files and the home itself, and changes neither.
struct LocalFacts<'a, 'home> {
    judge: &'a Judge<'home>,
    moment: Moment<'a>,
}

impl Facts for LocalFacts<'_, '_> {
    fn paths(&mut self, queries: &[PathQuery]) -> Result<Vec<Vec<ResolvedPath>>> {
        let mut queries = queries.to_vec();
        for inquiry in queries.iter_mut().filter_map(|query| query.inquiry.as_deref_mut()) {
            if let (Inquiry::Push(push), Some(branch)) = (inquiry, self.moment.branch)
                && push.head == Head::Present
            {
                push.head = Head::Named(branch.into());
            }
        }
        Ok(observe::resolve(&queries))
    }

    /// The system gate's database is out of reach, and then the policy alone decides.
    fn grants(&mut self) -> Result<Vec<Grant>> {
        let read = || sneck_gate::read_grants(self.judge.home).unwrap_or_default();
        let stored = self.judge.grants.get_or_init(read);
        let holds = |grant: &&Grant| match &grant.scope {
            GrantScope::Session(id) => self.moment.session == Some(id.as_str()),
            _ => true,
        };
        Ok(stored.iter().filter(holds).chain(self.moment.grants).cloned().collect())
    }

    fn funds(&mut self) -> Result<Option<Funds>, Refusal> {
        let log = Reader::open(&self.judge.home.database());
        let log = log.map_err(|why| {
            SpendRule::Ledger.refuses(format!("The ledger cannot be read: {why}."))
        })?;
        sneck_gate::funds(self.judge.home, log.as_ref().map(Reader::sql))
    }

    fn model_spending(&mut self) -> Result<Usd> {
        Reader::open(&self.judge.home.database())?
            .map_or(Ok(Usd(0)), |log| sneck_gate::spent_today(log.sql()))
    }
}

pub fn named_texts(paths: &[PathBuf]) -> Result<Vec<(String, String)>> {
    paths.iter().map(|path| Ok((path.display().to_string(), read_text(path)?))).collect()
}
