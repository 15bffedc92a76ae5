//! `sneck mcp context`: serves an agent the spans that answer its question, and binds its session
//! to them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sneck_core::{Excerpt, Json, Outcome, ToolName, Verdict};
use sneck_door::{Home, Link, LinkError};
use sneck_os::path::native;
use sneck_proto::{
    Asking, CONTEXT_SERVER, DoorMessage, GateMessage, Ruling, SpanAnswer, SpanRequest, Submission,
};
use sneck_span::{DEFAULT_BUDGET, Index, MAX_BUDGET, Selector, SpanError};

use super::{Tools, required};

const TOOL: &str = "code_context";
pub(super) const TOOLS: &[&str] = &[TOOL];
/// Of fingerprints in one message, so that the gate's log is never held up for long.
const BATCH_BYTES: usize = 1 << 20;

struct Context {
    link: Link,
    saved: PathBuf,
    index: Mutex<Index>,
}

pub fn serve(home: &Home, agent: String, root: &Path, saved: Option<PathBuf>) -> Result<()> {
    let Some(root) = sneck_door::observe::workspace_directory(root).as_ref().map(native) else {
        bail!("{} is not a project's directory; name one with --root", root.display());
    };
    let saved = saved.unwrap_or_else(|| Index::usual_place(&root));
    let index = Mutex::new(Index::resume(&root, &saved)?);
    let identity = super::identity(agent, CONTEXT_SERVER, TOOLS);
    let link = Link::open_for_server(home, identity, &[String::new(), root.display().to_string()])?;
    let context = std::sync::Arc::new(Context { link, saved, index });
    // The first index is built while the client starts. A client that leaves does not wait for it.
    let early = std::sync::Arc::clone(&context);
    std::thread::Builder::new().spawn(move || early.prepare())?;
    super::serve(&*context)?;
    Ok(context.link.flush()?)
}

impl Tools for Context {
    const NAME: &str = "sneck-context";

    fn definitions(&self) -> Value {
        json!([{
            "name": TOOL,
            "description": "Finds the functions, types and constants of this project that answer a question, \
                in far fewer tokens than whole files. Once it is used, only code that it has returned \
                can be sent to other servers or hosts; local edits are not limited.",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "query": { "type": "string", "description": "Plain words, names of symbols, or FILE:A-B" },
                    "budget": {
                        "type": "integer", "minimum": 1, "maximum": MAX_BUDGET, "default": DEFAULT_BUDGET,
                        "description": "The most lines to return",
                    },
                },
                "required": ["query"],
            },
            "annotations": { "readOnlyHint": true, "openWorldHint": false },
        }])
    }

    fn call(&self, tool: &str, arguments: &Json, _: &AtomicBool) -> Result<Value, String> {
        if tool != TOOL {
            return Err("sneck: [unlisted-tool] this server has no such tool".into());
        }
        let (query, budget) = (required(arguments, "query")?, budget_of(arguments)?);
        let mut index = self.index.lock();
        let unusable = |error: SpanError| format!("sneck: [unreadable] {error}");
        index.refresh(&self.saved, &|_, _| {}).map_err(unusable)?;
        let judged = |files: &[&str]| {
            let files: Vec<_> = files.iter().map(|file| index.root().join(file)).collect();
            json!({ "query": query, "budget": budget, "files": files }).to_string()
        };
        // A file that the policy keeps from the agent is left out; a rule on the tool as a whole
        // is left to the call itself.
        let (of_the_tool, mut withheld) = (self.objection(&judged(&[])), 0);
        let picks = Selector::new(&index, budget)
            .among(|file| {
                let objection = self.objection(&judged(&[file]));
                let may_read = objection.is_none() || objection == of_the_tool;
                withheld += usize::from(!may_read);
                may_read
            })
            .query(query)
            .map_err(unusable)?;
        let files: BTreeSet<&str> = picks.iter().map(|pick| pick.span.path.as_str()).collect();
        let arguments = judged(&Vec::from_iter(files));
        let permit = self.link.permit(&submission(), &arguments)?;
        let mut result = index.excerpts(&picks).map_err(unusable).and_then(|excerpts| {
            bind(&self.link, &index, excerpts, false).map_err(|error| error.refusal())
        });
        if let Ok(Value::Object(answer)) = &mut result {
            answer.extend(
                (withheld > 0).then(|| ("files_withheld_by_policy".into(), withheld.into())),
            );
        }
        let outcome = if result.is_ok() { Outcome::Ok } else { Outcome::Error };
        let text = result.as_ref().map(Value::to_string).unwrap_or_default();
        self.link.report(&permit, outcome, None, &text);
        result
    }
}

impl Context {
    fn prepare(&self) {
        let mut index = self.index.lock();
        let changes = index.refresh(&self.saved, &|_, _| {});
        let saved = changes.and_then(|it| if it.any() { index.save(&self.saved) } else { Ok(()) });
        if let Err(error) = saved {
            tracing::warn!("the index is not saved, so the next start will be slower: {error}");
        }
    }

    /// The rule that would stop or hold this call, if any would.
    fn objection(&self, arguments: &str) -> Option<String> {
        match self.link.submit(&Submission { asking: Asking::Never, ..submission() }, arguments) {
            Ok(Ruling::Judged { verdict, rule, .. }) => (verdict >= Verdict::Ask).then_some(rule),
            _ => Some(String::new()),
        }
    }
}

fn submission() -> Submission {
    Submission::tool(ToolName::new(CONTEXT_SERVER, TOOL))
}

fn budget_of(arguments: &Json) -> Result<u32, String> {
    let budget = match arguments.get("budget") {
        None | Some(Json::Null) => Some(DEFAULT_BUDGET),
        Some(Json::Number(text) | Json::String(text)) => text.trim_end_matches(".0").parse().ok(),
        Some(_) => None,
    };
    budget.filter(|lines| (1..=MAX_BUDGET).contains(lines)).ok_or_else(|| {
        format!("sneck: [unreadable] `budget` is a whole number of lines from 1 to {MAX_BUDGET}")
    })
}

/// Adds the excerpts to the binding of the link's session, and gives what the gate served of them.
/// `pinned` makes them hold in the agent's later conversations too.
pub fn bind(
    link: &Link,
    index: &Index,
    excerpts: Vec<Excerpt>,
    pinned: bool,
) -> Result<Value, LinkError> {
    let ask = |request| match link.ask(&DoorMessage::Spans(request), "")? {
        GateMessage::Spans(answer) => Ok(answer),
        _ => Err(LinkError::Unexpected),
    };
    let listed = || index.fingerprints().map(|(path, key, _)| (path, key));
    let listing: String = listed().flat_map(|(path, key)| [key, path, "\0"]).collect();
    let (root, name) = (index.root().to_owned(), sneck_span::key_of(listing.as_bytes()));
    let offer = || {
        let files = listed().map(|(path, key)| (path.into(), key.into())).collect();
        ask(SpanRequest::Index { root: root.clone(), index: name.clone(), files, pinned })
    };
    let serve = SpanRequest::Serve { root: root.clone(), index: name.clone(), excerpts, pinned };
    let mut answer = if pinned { SpanAnswer::NeedIndex } else { ask(serve.clone())? };
    // Three rounds do it, unless the agent begins another conversation meanwhile.
    for _ in 0..8 {
        answer = match answer {
            SpanAnswer::Served(text) => {
                return serde_json::from_str(&text).map_err(|_| LinkError::Unexpected);
            }
            SpanAnswer::NeedIndex => offer()?,
            SpanAnswer::Missing(keys) if keys.is_empty() => ask(serve.clone())?,
            SpanAnswer::Missing(keys) => {
                let mut wanted: HashSet<String> = keys.into_iter().collect();
                let (mut batch, mut bytes) = (Vec::new(), 0);
                for (_, _, prints) in index.fingerprints().filter(|(_, key, _)| wanted.remove(*key))
                {
                    let prints = prints.read().map_err(|it| LinkError::Failed(it.to_string()))?;
                    batch.push(hex::encode(&prints));
                    bytes += prints.len();
                    if bytes > BATCH_BYTES {
                        ask(SpanRequest::Fingerprints(std::mem::take(&mut batch)))?;
                        bytes = 0;
                    }
                }
                ask(SpanRequest::Fingerprints(batch))?;
                offer()?
            }
        };
    }
    Err(LinkError::Failed("the gate does not take the index; run `sneck index` again".into()))
}
