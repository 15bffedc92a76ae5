//! MCP server entries, found by their shape, and putting `sneck serve` in front of them.

use sneck_core::{Allowances, System, ToolName};
use sneck_os::user::HOME_VARIABLE;

use crate::document::{Document, Node, NodeKind, Splice};
use crate::invocation::{Invocation, SneckCommand};
use crate::variables::is_variable;

/// The keys under which agents list servers. `*` is a project's directory.
const TABLES: [&[&str]; 7] = [
    &["mcpServers"],
    &["projects", "*", "mcpServers"],
    &["servers"],
    &["mcp", "servers"],
    &["mcp"],
    &["context_servers"],
    &["mcp_servers"],
];
pub const URL_KEYS: [&str; 3] = ["url", "httpUrl", "serverUrl"];

pub struct ServerEntry<'a> {
    pub entry: &'a Node,
    /// The project that it is listed under.
    pub project: Option<&'a str>,
    /// The map that holds the command: the entry, or one inside it.
    pub holder: &'a Node,
    /// The keys that lead to `holder`.
    path: Vec<&'a str>,
    program: Option<&'a Node>,
}

pub fn servers(document: &Document) -> Vec<ServerEntry<'_>> {
    let mut found = Vec::new();
    for keys in TABLES {
        let mut tables = vec![(Vec::new(), &document.root)];
        for key in keys {
            let below = tables.iter().flat_map(|(path, table): &(Vec<&str>, &Node)| {
                let matching =
                    table.members().iter().filter(|node| *key == "*" || node.key == *key);
                matching.map(|node| ([path.as_slice(), &[node.key.as_str()]].concat(), node))
            });
            tables = below.collect();
        }
        for (path, table) in tables {
            found
                .extend(table.members().iter().filter_map(|entry| ServerEntry::read(&path, entry)));
        }
    }
    found
}

/// The name under which the gate knows a server: none may pass for the agent's built-in tools.
pub fn gate_name(name: &str) -> String {
    if name == ToolName::NATIVE { format!("mcp-{name}") } else { name.to_owned() }
}

impl<'a> ServerEntry<'a> {
    fn read(table: &[&'a str], entry: &'a Node) -> Option<Self> {
        let nested = ["command", "transport"].iter().filter_map(|key| entry.get(key));
        let nested = nested.into_iter().find(|node| node.kind == NodeKind::Map);
        let holder = nested.unwrap_or(entry);
        let program = holder.get("command").or_else(|| nested?.get("path"));
        let program = program.filter(|node| node.shared || node.kind != NodeKind::Null);
        let project = table.get(1).copied().filter(|_| table.first() == Some(&"projects"));
        let mut path = table.to_vec();
        path.extend([Some(entry), nested].into_iter().flatten().map(|node| node.key.as_str()));
        let server = Self { entry, project, holder, path, program };
        let is_borrowed = entry.shared || entry.get("<<").is_some();
        (program.is_some() || server.url().is_some() || is_borrowed).then_some(server)
    }

    pub fn name(&self) -> &'a str {
        &self.entry.key
    }

    pub fn url(&self) -> Option<&'a str> {
        URL_KEYS.iter().find_map(|key| self.holder.text(key)).filter(|_| self.program.is_none())
    }

    pub fn is_disabled(&self) -> bool {
        self.entry.text("disabled") == Some("true") || self.entry.text("enabled") == Some("false")
    }

    pub fn environment(&self) -> &'a [Node] {
        let table = ["env", "environment"].iter().find_map(|key| self.holder.get(key));
        table.map_or(&[], Node::members)
    }

    /// Those of its own that a sandbox may hold back. What the agent fills in may be anything.
    fn secret_variables(&self) -> impl Iterator<Item = &'a str> {
        let given = self.environment().iter().filter(|node| {
            let value = node.word().unwrap_or_default();
            value.contains(['$', '{', '%']) || sneck_flow::is_secret(&node.key, value)
        });
        let handed_on = self.holder.get("env_vars").map_or(&[][..], Node::items);
        let handed_on = handed_on.iter().filter_map(|node| node.word().or(node.text("name")));
        let names = given.map(|node| node.key.as_str()).chain(handed_on);
        names.filter(|name| !name.starts_with('-') && Allowances::variable(name).is_ok())
    }

    fn word_nodes(&self) -> Vec<&'a Node> {
        match self.program {
            Some(list) if list.kind == NodeKind::List => list.children.iter().collect(),
            Some(program) => {
                let arguments = self.holder.get("args").map_or(&[][..], Node::items);
                std::iter::once(program).chain(arguments).collect()
            }
            None => Vec::new(),
        }
    }

    /// The command line as the agent runs it.
    pub fn words(&self) -> Vec<String> {
        self.word_nodes().iter().map(|node| node.word().unwrap_or_default().to_owned()).collect()
    }

    /// The call of sneck that this entry makes, if it makes one.
    pub fn guard(&self) -> Option<SneckCommand> {
        SneckCommand::read(&self.words())
    }

    pub fn is_wrapped(&self) -> bool {
        self.guard().is_some_and(|call| call.subcommand == "serve" && !call.command.is_empty())
    }

    /// The server's own command line.
    pub fn command(&self) -> Vec<String> {
        self.guard().map_or_else(|| self.words(), |call| call.command)
    }

    /// Why wrapping this local server would break it.
    pub fn obstacle(&self) -> Option<&'static str> {
        let arguments = self.holder.get("args");
        let parts = [Some(self.entry), Some(self.holder), self.program, arguments];
        let borrows =
            self.holder.get("<<").is_some() && (self.program.is_none() || arguments.is_none());
        let words = self.word_nodes();
        let program = words.first().and_then(|node| node.word()).unwrap_or_default();
        let is_path =
            program.starts_with(['.', '~', '$', '%']) || System::Windows.is_absolute(program);
        // A dash that stands alone is no option, as in `OneDrive - Acme`.
        let names_a_file = is_path && !program.replace(" - ", "").contains(" -");
        if borrows || parts.into_iter().flatten().any(|node| node.shared) {
            Some("it uses a YAML anchor, alias or block text; write out its `command` and `args`")
        } else if program.is_empty() {
            Some("its `command` is empty")
        } else if arguments
            .is_some_and(|node| !matches!(node.kind, NodeKind::List | NodeKind::Null))
        {
            Some("its `args` is not a list")
        } else if program.contains(' ') && !names_a_file {
            Some("its `command` holds a whole command line; move the arguments to `args`")
        } else {
            None
        }
    }

    /// The words that belong before the server's command. What a person has added to an earlier
    /// wrapping stays, unless `wrapping` says otherwise.
    pub fn prefix(&self, wrapping: &Wrapping) -> Vec<String> {
        let mut earlier = self.guard();
        let mut take = |name| earlier.as_mut().map(|call| call.take(name)).unwrap_or_default();
        let (_, agent, name, tools) = (
            take("--home"),
            take("--agent").pop(),
            take("--server-name").pop(),
            take("--allow-tool"),
        );
        let agent = wrapping.agent.map(str::to_owned).or(agent);
        let tools = if wrapping.allowed_tools.is_empty() { &tools } else { wrapping.allowed_tools };
        let is_home =
            |name: &str| is_variable(name, HOME_VARIABLE) || is_variable(name, "SNECK_HOME");
        let moves_home = self.environment().iter().any(|node| is_home(&node.key));

        let mut words = wrapping.invocation.words(moves_home);
        words.push("serve".to_owned());
        let mut option = |name: &str, value: &str| match value.starts_with('-') {
            true => words.push(format!("{name}={value}")),
            false => words.extend([name.to_owned(), value.to_owned()]),
        };
        option("--agent", agent.as_deref().unwrap_or(wrapping.default_agent));
        option("--server-name", &name.unwrap_or_else(|| gate_name(self.name())));
        tools.iter().for_each(|tool| option("--allow-tool", tool));
        let passed = earlier.as_ref().map(|call| call.values("--allow-env")).unwrap_or_default();
        words.extend(earlier.into_iter().flat_map(|call| call.options));
        // A remote server has no process to confine.
        let own = self
            .secret_variables()
            .filter(|_| self.url().is_none() && self.guarded_url().is_none());
        for name in own.filter(|name| !passed.iter().any(|it| it == name)) {
            words.extend(["--allow-env".to_owned(), name.to_owned()]);
        }
        words.push("--".to_owned());
        words
    }

    /// For an entry that is not wrapped and has no obstacle.
    pub fn wrap(&self, document: &Document, prefix: &[String]) -> Vec<Splice> {
        let mut spellings: Vec<_> = prefix.iter().map(|word| Document::quote(word)).collect();
        let Some(program) = self.program else { return Vec::new() };
        if program.kind == NodeKind::List {
            return vec![document.prepend(program, &spellings)];
        }
        spellings.push(document.spelling(program));
        let binary = document.replace(program, &spellings.remove(0));
        let arguments = match self.holder.get("args") {
            Some(list) => document.prepend(list, &spellings),
            None => document.insert_list(self.holder, program, "args", &spellings),
        };
        vec![binary, arguments]
    }

    /// For a wrapped entry. `original` tells how its command was spelled, and whether it had an
    /// empty `args` of its own.
    pub fn unwrap(&self, document: &Document, original: Option<&Document>) -> Vec<Splice> {
        let words = self.word_nodes();
        let prefix_length = words.len() - self.command().len();
        let (Some(program), Some(own_program)) = (self.program, words.get(prefix_length)) else {
            return Vec::new();
        };
        let Some(list) = self.holder.get("args").filter(|_| program.kind != NodeKind::List) else {
            return vec![document.remove_first(program, prefix_length)];
        };
        let holder_before = original.and_then(|original| original.root.at(&self.path));
        let had_none = holder_before.is_some_and(|holder| holder.get("args").is_none());
        let mut splices = if had_none && list.children.len() == prefix_length {
            document.remove(self.holder, list)
        } else {
            vec![document.remove_first(list, prefix_length)]
        };
        let program_before = holder_before.and_then(|holder| holder.get(&program.key));
        let spelling = match original.zip(program_before) {
            Some((original, node)) if node.kind == own_program.kind && !node.shared => {
                original.written(node).to_owned()
            }
            _ => document.spelling(own_program),
        };
        splices.push(document.replace(program, &spelling));
        splices
    }
}

pub struct Wrapping<'a> {
    pub invocation: &'a Invocation,
    /// Replaces the agent's name in an entry that is wrapped already.
    pub agent: Option<&'a str>,
    pub default_agent: &'a str,
    pub allowed_tools: &'a [String],
}

/// Wraps the chosen local servers, or brings their wrapping up to date. Gives the names of those
/// that changed.
pub fn wrap_all(
    document: &mut Document,
    wrapping: &Wrapping,
    is_chosen: impl Fn(&ServerEntry) -> bool,
) -> anyhow::Result<Vec<String>> {
    let (mut stale, mut wanted, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for server in servers(document) {
        let can_wrap = server.is_wrapped() || server.guard().is_none() && server.url().is_none();
        let prefix = server.prefix(wrapping);
        let words = [prefix.clone(), server.command()].concat();
        let changes = can_wrap
            && is_chosen(&server)
            && server.obstacle().is_none()
            && words != server.words();
        if changes {
            names.push(server.name().to_owned());
            if server.is_wrapped() {
                stale.extend(server.unwrap(document, None));
            }
        }
        wanted.push(if changes { (Some(prefix), words) } else { (None, server.words()) });
    }
    if names.is_empty() {
        return Ok(names);
    }
    document.apply(stale)?;
    let splices = servers(document)
        .iter()
        .zip(&wanted)
        .filter_map(|(server, (prefix, _))| Some(server.wrap(document, prefix.as_ref()?)))
        .flatten()
        .collect();
    document.apply(splices)?;
    expect_words(document, wanted.into_iter().map(|(_, words)| words))?;
    Ok(names)
}

/// Gives the names of the servers that were wrapped.
pub fn unwrap_all(
    document: &mut Document,
    original: Option<&Document>,
    is_chosen: impl Fn(&ServerEntry) -> bool,
) -> anyhow::Result<Vec<String>> {
    let (mut splices, mut wanted, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for server in servers(document) {
        if server.is_wrapped() && is_chosen(&server) {
            names.push(server.name().to_owned());
            splices.extend(server.unwrap(document, original));
            wanted.push(server.command());
        } else {
            wanted.push(server.words());
        }
    }
    if !names.is_empty() {
        document.apply(splices)?;
        expect_words(document, wanted.into_iter())?;
    }
    Ok(names)
}

fn expect_words(
    document: &Document,
    wanted: impl Iterator<Item = Vec<String>>,
) -> anyhow::Result<()> {
    let is_as_meant = servers(document).iter().map(ServerEntry::words).eq(wanted);
    anyhow::ensure!(is_as_meant, "sneck cannot edit this layout without changing its meaning");
    Ok(())
}
