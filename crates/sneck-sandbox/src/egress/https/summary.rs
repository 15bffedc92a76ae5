//! What the gate is told of a request: its method and path, and the body where that says what it does.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::http::request::Parts;
use hyper::{Method, header};
use serde_json::{Map, Value, json};
use sneck_core::Json;
use sneck_door::observe::Git;

use super::Body;

/// A request that says what it does only after this is taken for the worst that it could be.
const MOST_BYTES: usize = 1 << 20;
const GIT_PATIENCE: Duration = Duration::from_secs(10);
/// Many servers take the method from one of these.
const OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

pub struct Summary {
    arguments: Map<String, Value>,
    /// Of a push: each ref's old id, new id and name.
    updates: Option<Vec<[String; 3]>>,
}

/// A body, and as much of its start as has been looked at.
struct Peeked {
    rest: Incoming,
    start: Vec<u8>,
}

pub async fn of(head: &Parts, body: Incoming) -> io::Result<(Summary, Body)> {
    let overrides = OVERRIDES.iter().flat_map(|name| head.headers.get_all(*name));
    let overrides = Vec::from_iter(overrides.map(|it| String::from_utf8_lossy(it.as_bytes())));
    let mut arguments = Map::new();
    arguments.insert("method".into(), head.method.as_str().into());
    arguments.insert("path".into(), head.uri.path_and_query().map_or("/", |it| it.as_str()).into());
    arguments.extend((!overrides.is_empty()).then(|| ("overrides".into(), json!(overrides))));
    arguments.extend(head.headers.get(header::UPGRADE).map(|_| ("websocket".into(), true.into())));

    let (mut body, mut updates) = (Peeked { rest: body, start: Vec::new() }, None);
    let is_legible =
        head.method == Method::POST && !head.headers.contains_key(header::CONTENT_ENCODING);
    let path = head.uri.path().trim_end_matches('/');
    if is_legible && path.ends_with("/git-receive-pack") {
        updates = body.updates().await?;
    } else if is_legible && path.ends_with("/graphql") && body.up_to(MOST_BYTES).await?.is_none() {
        let json = str::from_utf8(&body.start).ok().and_then(|text| Json::parse(text).ok());
        let query = json.as_ref().and_then(|it| it.text("query"));
        arguments.extend(query.map(|query| ("graphql".into(), query.into())));
    }
    Ok((Summary { arguments, updates }, body.whole()))
}

impl Peeked {
    /// `None` if the body is shorter.
    async fn up_to(&mut self, end: usize) -> io::Result<Option<&[u8]>> {
        while self.start.len() < end
            && let Some(frame) = self.rest.frame().await
        {
            let data = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
            self.start.extend_from_slice(&data);
        }
        Ok(self.start.get(..end))
    }

    /// The lines before a push's pack, each after its length in four hex digits. `None` if one is unknown.
    async fn updates(&mut self) -> io::Result<Option<Vec<[String; 3]>>> {
        let (mut at, mut updates) = (0, Vec::new());
        while at < MOST_BYTES {
            let digits = self.up_to(at + 4).await?.and_then(|it| it.get(at..));
            let length =
                digits.and_then(|it| hex::decode(it).ok()?.try_into().ok()).map(u16::from_be_bytes);
            let end = match length {
                Some(0) => return Ok(Some(updates)),
                Some(length @ 5..) => at + usize::from(length),
                _ => break,
            };
            let line = self.up_to(end).await?.and_then(|it| str::from_utf8(it.get(at + 4..)?).ok());
            let line = line.and_then(|it| it.split('\0').next()).unwrap_or_default();
            let is_id = |id: &str| [40, 64].contains(&id.len()) && hex::decode(id).is_ok();
            match *Vec::from_iter(line.trim_end_matches('\n').split(' ')) {
                ["shallow", _] => {}
                [old, new, name] if is_id(old) && is_id(new) => {
                    updates.push([old, new, name].map(String::from))
                }
                _ => break,
            }
            at = end;
        }
        Ok(None)
    }

    fn whole(self) -> Body {
        if self.start.is_empty() {
            return self.rest.map_err(io::Error::other).boxed_unsync();
        }
        let frames =
            stream::iter([Ok(Frame::data(self.start.into()))]).chain(BodyStream::new(self.rest));
        StreamBody::new(frames).map_err(io::Error::other).boxed_unsync()
    }
}

impl Summary {
    /// A push does not say whether it is forced, so the workspace's `repositories` are asked.
    pub fn arguments(mut self, repositories: &[PathBuf]) -> Map<String, Value> {
        let deadline = Instant::now() + GIT_PATIENCE;
        let is_none = |id: &str| id.bytes().all(|digit| digit == b'0');
        let keeps_history = |old: &str, new: &str| {
            let question = [
                "--no-replace-objects",
                "-c",
                "core.commitGraph=false",
                "merge-base",
                "--is-ancestor",
                old,
                new,
            ];
            repositories.iter().any(|root| Git { root, deadline }.answer(&question, "").is_some())
        };
        let described = |[old, new, name]: [String; 3]| {
            let change = match () {
                () if is_none(&new) => "delete",
                () if is_none(&old) => "create",
                () if !name.starts_with("refs/tags/") && keeps_history(&old, &new) => {
                    "fast-forward"
                }
                () => "force",
            };
            json!({ "ref": name, "change": change, "old": old, "new": new })
        };
        let updates = self.updates.map(|updates| updates.into_iter().map(described).collect());
        self.arguments.extend(updates.map(|updates| ("updates".into(), updates)));
        self.arguments
    }
}
