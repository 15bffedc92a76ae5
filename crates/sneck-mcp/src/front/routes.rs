//! What the HTTP door accepts, and which conversation it belongs to.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{ACCEPT, ALLOW, CONTENT_ENCODING, CONTENT_LENGTH, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Router, middleware};
use sneck_core::text::prefix;
use sneck_proto::MAX_MESSAGE_BYTES;
use tokio::time::timeout;

use super::HttpClient;
use super::conversation::Conversation;
use super::conversations::{ConversationKey, Conversations, Grouping};
use super::respond;
use crate::answers::{PEER_GONE, REFUSED};
use crate::lines::one_line;
use crate::message::{
    CLIENT_CAPABILITIES, CLIENT_INFO, HEADER_MISMATCH, INVALID_PARAMS, INVALID_REQUEST, Id,
    METHOD_NOT_FOUND, Message, MessageKind, PROTOCOL_VERSION, Rejection,
};
use crate::mirror::{LAST_EVENT, SESSION, VERSION, media_type};

const CONVERSATION: HeaderName = HeaderName::from_static("sneck-conversation");
const SESSION_VERSIONS: [&str; 5] =
    ["2024-10-07", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const PRIMED_VERSION: &str = "2025-11-25";
const BODY_PATIENCE: Duration = Duration::from_secs(60);
/// How long a response's head waits for the first message: briefly, so that both go in one write,
/// or long, where the reply decides the status.
const BRIEFLY: Duration = Duration::from_millis(200);
const FOR_THE_STATUS: Duration = Duration::from_secs(15);

struct HttpRequest {
    conversations: Arc<Conversations>,
    agent: String,
    head: Parts,
}

/// A status, a JSON-RPC code, and why.
struct HttpRefusal(StatusCode, i32, String);

fn bad(code: i32, why: impl std::fmt::Display) -> HttpRefusal {
    let rule = if code == HEADER_MISMATCH { "header-mismatch" } else { "unreadable" };
    HttpRefusal(StatusCode::BAD_REQUEST, code, format!("sneck: [{rule}] {why}"))
}

impl HttpRefusal {
    fn to(self, id: Option<&Id>) -> Response {
        respond::error(self.0, id, self.1, &self.2)
    }

    fn with(self, status: StatusCode) -> Self {
        Self(status, self.1, self.2)
    }
}

pub fn router(conversations: Arc<Conversations>, clients: Arc<[HttpClient]>) -> Router {
    let serve = move |request: Request| async move {
        let (head, body) = request.into_parts();
        match agent_of(&head, &clients) {
            Ok(agent) => {
                let request = HttpRequest { conversations, agent, head };
                request.serve(body).await.unwrap_or_else(|refusal| refusal.to(None))
            }
            Err(refusal @ HttpRefusal(StatusCode::UNAUTHORIZED, ..)) => {
                ([(WWW_AUTHENTICATE, "Bearer")], refusal.to(None)).into_response()
            }
            Err(refusal) => refusal.to(None),
        }
    };
    Router::new().fallback(serve).layer(middleware::from_fn(sneck_http::loopback_only))
}

/// Whose token the request bears.
fn agent_of(head: &Parts, clients: &[HttpClient]) -> Result<String, HttpRefusal> {
    let path = head.uri.path().trim_end_matches('/');
    let in_path = path.strip_prefix("/mcp/");
    if path != "/mcp" && in_path.is_none() {
        return Err(bad(INVALID_REQUEST, "the server is at /mcp").with(StatusCode::NOT_FOUND));
    }
    let in_path = in_path.map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy());
    let client = clients.iter().find(|HttpClient { token, .. }| {
        token.is_bearer_in(&head.headers) || in_path.as_ref().is_some_and(|it| token.is(it))
    });
    let why =
        "sneck: [token] send the door's token as `Authorization: Bearer TOKEN`, or use /mcp/TOKEN";
    client
        .map(|client| client.agent.clone())
        .ok_or_else(|| HttpRefusal(StatusCode::UNAUTHORIZED, REFUSED, why.into()))
}

impl HttpRequest {
    fn header(&self, name: HeaderName) -> Option<&str> {
        self.head.headers.get(name).map(|value| value.to_str().unwrap_or_default())
    }

    fn key(&self, grouping: Grouping) -> ConversationKey {
        ConversationKey { agent: self.agent.clone(), grouping }
    }

    async fn serve(&self, body: Body) -> Result<Response, HttpRefusal> {
        let has_session = self.head.headers.contains_key(SESSION);
        match self.head.method {
            Method::POST => self.post(body).await,
            Method::GET if has_session => {
                let (_, conversation) = self.session()?;
                let receiver =
                    conversation.streams.claim(self.header(LAST_EVENT)).ok_or_else(|| {
                        bad(INVALID_REQUEST, "that stream is being read, or has ended")
                            .with(StatusCode::CONFLICT)
                    })?;
                Ok(respond::events(conversation.read(receiver), None, false))
            }
            Method::DELETE if has_session => {
                self.conversations.end(&self.session()?.0);
                Ok(StatusCode::OK.into_response())
            }
            _ => Ok((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")]).into_response()),
        }
    }

    async fn post(&self, body: Body) -> Result<Response, HttpRefusal> {
        let is_plain =
            self.header(CONTENT_ENCODING).is_none_or(|it| it.eq_ignore_ascii_case("identity"));
        if media_type(&self.head.headers) != "application/json" || !is_plain {
            let why = "the body must be application/json, and not compressed";
            return Err(bad(INVALID_REQUEST, why).with(StatusCode::UNSUPPORTED_MEDIA_TYPE));
        }
        let too_long = || {
            bad(INVALID_REQUEST, "the message is cut short, or over the limit of 64 MiB")
                .with(StatusCode::PAYLOAD_TOO_LARGE)
        };
        let length = self.header(CONTENT_LENGTH).and_then(|length| length.parse::<usize>().ok());
        if length.is_some_and(|length| length > MAX_MESSAGE_BYTES) {
            return Err(too_long());
        }
        let body =
            timeout(BODY_PATIENCE, to_bytes(body, MAX_MESSAGE_BYTES)).await.map_err(|_| {
                bad(INVALID_REQUEST, "the message did not end within a minute")
                    .with(StatusCode::REQUEST_TIMEOUT)
            })?;
        let body = body.map_err(|_| too_long())?;
        let line = match one_line(&body) {
            Ok(line) => line,
            Err(rejection) => return Ok(self.reject("", &rejection)),
        };
        let message = match Message::parse(&line) {
            Ok(message) => message,
            Err(rejection) => return Ok(self.reject(&line, &rejection)),
        };
        let id = if let MessageKind::Request(id) = &message.kind { Some(id) } else { None };
        Ok(self.take(id, &message).await.unwrap_or_else(|refusal| refusal.to(id)))
    }

    fn reject(&self, line: &str, rejection: &Rejection) -> Response {
        if let Ok((_, conversation)) = self.session() {
            conversation.served.discard(line, rejection);
        }
        let is_one_request = rejection.has_method && !line.starts_with('[');
        bad(rejection.code, &rejection.why).to(rejection.ids.first().filter(|_| is_one_request))
    }

    async fn take(&self, id: Option<&Id>, message: &Message<'_>) -> Result<Response, HttpRefusal> {
        let headers = &self.head.headers;
        let mut own = headers.keys().filter(|name| name.as_str().starts_with("mcp-"));
        if let Some(name) = own.find(|name| headers.get_all(*name).iter().nth(1).is_some()) {
            return Err(bad(HEADER_MISMATCH, format!("the header {name} is repeated")));
        }
        let is_modern = message.meta(PROTOCOL_VERSION).is_some()
            || !headers.contains_key(SESSION) && !self.has_session_version();
        let must_mirror = is_modern && id.is_some();
        if must_mirror
            && let Some(key) =
                [PROTOCOL_VERSION, CLIENT_CAPABILITIES].iter().find(|it| message.meta(it).is_none())
        {
            return Err(bad(INVALID_PARAMS, format!("`params._meta` has no `{key}`")));
        }
        let mirrors = &self.conversations.mirrors;
        mirrors.check(message, headers, must_mirror).map_err(|why| bad(HEADER_MISMATCH, why))?;

        let name = self.conversation_name();
        let grouping = if is_modern {
            let client = message.meta(CLIENT_INFO).map(|info| info.decode()).unwrap_or_default();
            let client = client.text("name").filter(|_| name.is_none()).unwrap_or_default();
            Grouping::Stateless { name: name.clone(), client: prefix(client, 200).to_owned() }
        } else if message.method == "initialize" && id.is_some() {
            Grouping::Session(crate::random_id("").map_err(|error| unavailable(error.to_string()))?)
        } else {
            let (_, conversation) = self.session()?;
            return self.relay(&conversation, id, message, None).await;
        };
        let key = self.key(grouping);
        // Without a session, an id in a cancellation or a reply could be any client's.
        if id.is_none() && (message.method.is_empty() || message.cancelled().is_some()) {
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        let conversation =
            self.conversations.find_or_open(&key, name.as_deref()).await.map_err(unavailable)?;
        self.relay(&conversation, id, message, Some(&key)).await
    }

    async fn relay(
        &self,
        conversation: &Arc<Conversation>,
        id: Option<&Id>,
        message: &Message<'_>,
        opened: Option<&ConversationKey>,
    ) -> Result<Response, HttpRefusal> {
        let Some(id) = id else {
            conversation.tell(message);
            return Ok(StatusCode::ACCEPTED.into_response());
        };
        let accepted = self.header(ACCEPT).unwrap_or("*/*").to_ascii_lowercase();
        let names_events = accepted.contains("text/event-stream");
        let takes_events = names_events || accepted.contains("*/*");
        let mut reader = conversation
            .ask(id, message, takes_events)
            .ok_or_else(|| bad(INVALID_REQUEST, "this id is in use by a request in flight"))?;

        let is_modern = conversation.streams.is_modern;
        let prefers_events = names_events && !is_modern;
        let patience = match () {
            () if !takes_events => Duration::MAX,
            () if prefers_events && opened.is_none() => BRIEFLY,
            () => FOR_THE_STATUS,
        };
        let first = timeout(patience, reader.next()).await.ok().flatten();
        let is_over = match first.as_ref().and_then(|sent| sent.error_code) {
            // The server has only sessions, so its process for clients without one is of no use.
            code if is_modern => {
                code == Some(METHOD_NOT_FOUND) && message.method == "server/discover"
            }
            code => code.is_some(),
        };
        let mut response = match first {
            Some(reply) if reply.is_reply && is_modern => {
                respond::json(respond::modern_status(&message.method, &reply), reply.line)
            }
            Some(reply) if reply.is_reply && !prefers_events => {
                respond::json(StatusCode::OK, reply.line)
            }
            None if !takes_events => StatusCode::NO_CONTENT.into_response(),
            first => respond::events(reader, first, self.header(VERSION) == Some(PRIMED_VERSION)),
        };
        match opened {
            Some(key) if is_over => self.conversations.end(key),
            Some(ConversationKey { grouping: Grouping::Session(id), .. }) => {
                response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (SESSION, id)));
            }
            _ => {}
        }
        Ok(response)
    }

    fn has_session_version(&self) -> bool {
        self.header(VERSION).is_none_or(|version| SESSION_VERSIONS.contains(&version))
    }

    fn session(&self) -> Result<(ConversationKey, Arc<Conversation>), HttpRefusal> {
        let missing =
            || bad(INVALID_REQUEST, "there is no Mcp-Session-Id; begin with `initialize`");
        let key = self.key(Grouping::Session(self.header(SESSION).ok_or_else(missing)?.to_owned()));
        let conversation = self.conversations.find(&key).ok_or_else(|| {
            let why = "sneck: [no-session] this session has ended; begin anew with `initialize`";
            HttpRefusal(StatusCode::NOT_FOUND, PEER_GONE, why.into())
        })?;
        if !self.has_session_version() {
            return Err(bad(
                INVALID_REQUEST,
                "MCP-Protocol-Version names no revision that has sessions",
            ));
        }
        Ok((key, conversation))
    }

    fn conversation_name(&self) -> Option<String> {
        let mut query = self.head.uri.query().unwrap_or_default().split('&');
        let in_url = query.find_map(|pair| pair.strip_prefix("conversation="));
        let in_url =
            in_url.map(|name| percent_encoding::percent_decode_str(name).decode_utf8_lossy());
        let in_header =
            self.head.headers.get(CONVERSATION).map(|it| String::from_utf8_lossy(it.as_bytes()));
        in_header.or(in_url).filter(|name| !name.is_empty()).map(String::from)
    }
}

fn unavailable(why: String) -> HttpRefusal {
    HttpRefusal(StatusCode::SERVICE_UNAVAILABLE, PEER_GONE, why)
}
