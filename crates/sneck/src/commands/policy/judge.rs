//! The gate's pipeline, run in this process for a session that has done nothing yet.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sneck_core::{
    Action, CallKind, Decision, EffectKind, Finding, Json, PathQuery, Surroundings, ToolName,
};
use sneck_describe::{Call, facts};
use sneck_door::{Home, observe};
use sneck_flow::Memory;
use sneck_policy::{GitQuestions, Policy, ProjectRules, Situation, decide};
use sneck_shell::Programs;

pub const PROJECT_FILE: &str = ".sneck.yaml";

const MAX_FILE_BYTES: u64 = 8 << 20;

pub struct PolicyFile {
    pub path: PathBuf,
    pub text: String,
}

pub struct Judge<'a> {
    pub policy: Policy,
    pub file: Option<PolicyFile>,
    home: &'a Home,
    programs: Programs,
    memory: Memory,
}

/// What holds in one directory.
pub struct Site {
    pub surroundings: Surroundings,
    pub files: Vec<PolicyFile>,
    project: Vec<ProjectRules>,
    links: Vec<(String, String)>,
    home_option: String,
}

pub struct Request {
    pub agent: String,
    pub tool: ToolName,
    pub arguments: Json,
    /// Held against the action as if the session had led to them.
    pub findings: Vec<Finding>,
}

pub struct Judgement {
    pub action: Action,
    pub decision: Decision,
    /// The shell text that the effects' spans refer to.
    pub command: Option<String>,
}

impl Request {
    pub fn shell(agent: &str, command: &str) -> Self {
        Self::tool(agent, "native.Bash", Json::object([("command", command.into())]))
    }

    pub fn tool(agent: &str, tool: &str, arguments: Json) -> Self {
        Self { agent: agent.into(), tool: ToolName::parse(tool), arguments, findings: Vec::new() }
    }
}

impl Site {
    pub fn situation(&self) -> Situation<'_> {
        Situation {
            project: &self.project,
            links: &self.links,
            home_option: &self.home_option,
            ..Situation::new(&self.surroundings)
        }
    }
}

impl<'a> Judge<'a> {
    /// `chosen` stands in for the home's policy file.
    pub fn load(home: &'a Home, chosen: Option<&Path>) -> Result<Self> {
        let file = match chosen {
            Some(path) => Some(PolicyFile { path: path.to_owned(), text: read(path)? }),
            None => read_if_present(home.policy())?,
        };
        let policy = match &file {
            Some(file) => Policy::parse(&file.path.to_string_lossy(), &file.text)?,
            None => Policy::defaults(),
        };
        let programs = Programs::with_user_files(&named_texts(&home.program_files())?)?;
        Ok(Self { policy, file, home, programs, memory: Memory::new([0; 32]) })
    }

    /// A relative `cwd` starts in this process's directory.
    pub fn site(&self, cwd: Option<&Path>) -> Result<Site> {
        let cwd = std::path::absolute(cwd.unwrap_or(Path::new(".")))
            .context("cannot use that directory")?;
        self.site_in(observe::surroundings(self.home, &cwd, &[]))
    }

    pub fn site_in(&self, surroundings: Surroundings) -> Result<Site> {
        let beside =
            |folder: &String| read_if_present(Path::new(folder).join(PROJECT_FILE)).transpose();
        let files: Vec<_> =
            surroundings.workspace.iter().filter_map(beside).collect::<Result<_>>()?;
        let parse =
            |file: &PolicyFile| ProjectRules::parse(&file.path.to_string_lossy(), &file.text);
        let project: Vec<_> = files.iter().map(parse).collect::<Result<_, _>>()?;
        let mut roots = self.policy.path_roots(&surroundings);
        roots.extend(project.iter().flat_map(|rules| rules.path_roots(&surroundings)));
        let queries: Vec<_> =
            roots.into_iter().map(|path| PathQuery { path, ..PathQuery::default() }).collect();
        let resolved = queries.iter().zip(observe::resolve(&queries));
        let links = resolved
            .flat_map(|(root, places)| {
                places.into_iter().map(|place| (root.path.clone(), facts::destination(place)))
            })
            .filter(|(root, place)| root != place)
            .collect();
        Ok(Site { surroundings, files, project, links, home_option: self.home.option() })
    }

    /// Finds out whether git holds a file of the rules that would stop its reads, unless the
    /// action's facts already say.
    pub fn ask_git(&self, site: &Site, action: &mut Action) {
        let situation = site.situation();
        let questions = GitQuestions::new(&self.policy, &situation, action);
        let answers = observe::resolve(&questions.queries);
        questions.settle(&answers, action);
    }

    pub fn judge(&self, site: &Site, request: Request) -> Judgement {
        let Request { agent, tool, arguments, mut findings } = request;
        let surroundings = &site.surroundings;
        let correction = self.policy.correction(&tool);
        let call = Call {
            tool: &tool,
            kind: CallKind::Tool,
            arguments: &arguments,
            definition: None,
            corrected_effects: correction.effects.as_deref(),
        };
        let command = sneck_describe::command_argument(&call).map(String::from);
        let effects = sneck_describe::describe(&call, surroundings, &self.programs);
        let queries = facts::queries(
            &effects,
            |path| sneck_policy::wants_text(path, surroundings),
            |file| sneck_policy::holds_credentials(file, surroundings),
        );
        let effects = facts::attach(effects, &queries, observe::resolve(&queries));
        let destination = effects
            .iter()
            .position(|effect| effect.kind == EffectKind::Send && effect.target.is_some());
        findings.iter_mut().for_each(|finding| finding.effect = destination);
        let mut action = Action { agent, tool, arguments, effects };
        self.ask_git(site, &mut action);
        let inspection = self.memory.inspect(&sneck_flow::Call {
            action: &action,
            definition: None,
            tags: &correction.tags,
            scope: correction.scope.as_deref(),
            surroundings,
        });
        findings.extend(inspection.findings);
        let decision =
            decide(&self.policy, &Situation { findings: &findings, ..site.situation() }, &action);
        for effect in &mut action.effects {
            if let Some(sneck_core::Target::Path(target)) = &mut effect.target {
                // Settings files hold tokens, and effects are printed.
                target.facts.iter_mut().for_each(|facts| facts.text = None);
            }
        }
        Judgement { action, decision, command }
    }
}

pub fn read(path: &Path) -> Result<String> {
    let text = || {
        let file = fs::metadata(path)?;
        ensure!(
            file.is_file() && file.len() <= MAX_FILE_BYTES,
            "it is not a plain file of at most 8 MiB"
        );
        String::from_utf8(fs::read(path)?).ok().context("it is not saved as UTF-8")
    };
    text().with_context(|| format!("cannot read {}", path.display()))
}

/// A link to nowhere is a broken policy, not an absent one.
fn read_if_present(path: PathBuf) -> Result<Option<PolicyFile>> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        _ => Ok(Some(PolicyFile { text: read(&path)?, path })),
    }
}

pub fn named_texts(paths: &[PathBuf]) -> Result<Vec<(String, String)>> {
    paths.iter().map(|path| Ok((path.display().to_string(), read(path)?))).collect()
}
