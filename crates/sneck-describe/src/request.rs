//! A request that a sandbox makes with a lent secret, by its method and path.

use percent_encoding::percent_decode_str;
use sneck_catalog::requests::*;
use sneck_core::{Effect, EffectKind, Egress, Json, Tag};

use crate::hosts;

const READING: [&str; 3] = ["GET", "HEAD", "OPTIONS"];

pub fn describe(arguments: &Json, standing: Egress) -> Vec<Effect> {
    let text = |key| arguments.text(key).unwrap_or_default();
    let (host, target) = (text("host"), text("path"));
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let port = arguments.get("port").map(Json::to_string).filter(|port| port != "443");
    let site = port.map_or(host.into(), |port| format!("{host}:{port}"));
    let (path, is_plain) = segments(path);
    let is_github = GITHUB_HOSTS.contains(&host);
    let is_enterprise = GITHUB_PREFIXES.iter().any(|it| fits(&format!("{it}/**"), &path));
    let (table, below) = match is_enterprise {
        true => (GITHUB, path.get(2..).unwrap_or_default()),
        false => (if is_github { GITHUB } else { ANY_HOST }, path.as_slice()),
    };
    // What any other change does.
    let change = match is_github || REGISTRY_HOSTS.contains(&host) || fits("api/graphql", &path) {
        true => Meaning::Publish,
        false => Meaning::Change,
    };

    let overrides = arguments.get("overrides").map(Json::items).unwrap_or_default();
    let in_query = query.split('&').filter_map(|pair| pair.strip_prefix("_method="));
    let methods = [text("method")].into_iter().chain(overrides.iter().filter_map(Json::as_str));
    let mut effects = Vec::new();
    for method in methods.chain(in_query).map(|it| it.trim().to_ascii_uppercase()) {
        // A server may read an odd path as another, so that fits no row that lets a request pass.
        let row = table.iter().find(|(methods, paths, meaning)| {
            methods.split(' ').any(|it| it == method)
                && paths.split(' ').any(|pattern| fits(pattern, below))
                && (is_plain || !matches!(meaning, Meaning::Read | Meaning::Change))
        });
        let meaning = row.map_or_else(
            || match method.as_str() {
                _ if arguments.get("websocket").is_some() => Meaning::Change,
                method if READING.contains(&method) => Meaning::Read,
                "POST" | "PUT" | "PATCH" => change,
                "PROPFIND" | "QUERY" | "REPORT" => Meaning::Change,
                _ => Meaning::Discard,
            },
            |row| row.2,
        );
        let mut words = vec![method, format!("{site}{target}")];
        let mut add = |meaning, words| effects.extend(of(meaning, words, host, standing));
        match (meaning, arguments.get("updates"), arguments.text("graphql")) {
            (Meaning::Push, Some(updates), _) if is_plain => {
                let repository = format!("{site}{}", target.trim_end_matches("/git-receive-pack"));
                // git tries its login with an empty push.
                add(Meaning::Read, words);
                for update in updates.items() {
                    let (meaning, verb) = match update.text("change") {
                        Some("create" | "fast-forward") => (Meaning::Publish, "push"),
                        Some("delete") => (Meaning::Discard, "delete"),
                        _ => (Meaning::Discard, "force-push"),
                    };
                    let name = update.text("ref").unwrap_or_default();
                    add(meaning, vec![verb.into(), repository.clone(), name.into()]);
                }
            }
            (Meaning::GraphQl, _, Some(graphql)) if is_plain && !query.contains("query") => {
                let names = || graphql.split(|it: char| !it.is_alphanumeric() && it != '_');
                let loses = |name: &str| {
                    LOSING_MUTATIONS.iter().any(|it| name.to_lowercase().starts_with(it))
                };
                if !names().any(|name| name == "mutation") {
                    add(Meaning::Read, words);
                } else {
                    // With the whole text, a yes to one mutation covers no other.
                    words.push(Vec::from_iter(graphql.split_whitespace()).join(" "));
                    add(if names().any(loses) { Meaning::Discard } else { change }, words);
                }
            }
            (Meaning::GraphQl, ..) if change == Meaning::Change => add(change, words),
            _ => add(meaning, words),
        }
    }
    effects
}

fn of(meaning: Meaning, command: Vec<String>, host: &str, standing: Egress) -> Vec<Effect> {
    let send = Effect {
        target: hosts::named(host),
        command: command.clone(),
        ..Effect::new(EffectKind::Send)
    };
    let tagged = |tag| Effect { tags: vec![tag], ..send.clone() };
    match meaning {
        Meaning::Change if standing != Egress::Named => vec![tagged(Tag::Upload)],
        Meaning::Read | Meaning::Change => vec![send],
        Meaning::Publish => vec![tagged(Tag::Publish)],
        Meaning::Credential => vec![tagged(Tag::Credential)],
        // A push or a query that could not be read may do anything.
        Meaning::Discard | Meaning::Push | Meaning::GraphQl => {
            vec![
                Effect { tags: vec![Tag::Discard], command, ..Effect::new(EffectKind::Delete) },
                send,
            ]
        }
    }
}

/// As a lenient server reads them, and whether a strict one would read the same.
fn segments(path: &str) -> (Vec<String>, bool) {
    let decoded = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let (mut segments, mut is_plain) =
        (Vec::new(), !decoded.contains([';', '\\', '%', '?', '#', '\0']));
    for segment in decoded.split(['/', '\\']) {
        match segment.split(';').next().unwrap_or_default() {
            "" | "." => {}
            ".." => {
                segments.pop();
                is_plain = false;
            }
            name => segments.push(name.to_owned()),
        }
    }
    (segments, is_plain)
}

fn fits(pattern: &str, path: &[String]) -> bool {
    let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    match (first, path.split_first()) {
        ("", own) => own.is_none(),
        ("**", _) => (0..=path.len()).any(|at| fits(rest, path.get(at..).unwrap_or_default())),
        (_, own) => {
            own.is_some_and(|(own, below)| (first == "*" || first == own) && fits(rest, below))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_known_by_its_method_and_path() {
        let table = "GET api.github.com /repos/o/r/pulls?state=open = read
            POST api.github.com /repos/o/r/issues/1/comments = upload
            POST api.github.com /repos/o/r/issues/../releases = publish
            PUT api.github.com /repos/o/r/pulls/1/merge = publish
            POST api.github.com /repos/o/r/statuses/git-upload-pack = publish
            POST api.github.com /repos/o/r/git/refs = publish
            PATCH api.github.com /repos/o/r/git/refs/heads/main = discard
            DELETE api.github.com /repos/o/r = discard
            DELETE api.github.com /repos/o/r/issues/1/labels/bug = upload
            POST api.github.com /app/installations/1/access_tokens = credential
            POST api.github.com /graphql = discard
            PATCH git.example /API/v3//repos/o/r/git/%72efs/heads/main = discard
            POST git.example /o/r.git/git-upload-pack = read
            POST git.example /o/r.git/git-receive-pack = discard
            POST git.example /o/r.git/x;/git-upload-pack = upload
            PUT registry.npmjs.org /left-pad = publish
            POST registry.npmjs.org /-/npm/v1/security/advisories/bulk = read
            POST api.example /things = upload
            POST api.example /things/1?_method=delete = discard
            PURGE api.example /things = discard";
        for row in table.lines() {
            let [method, host, path, _, expected] = *Vec::from_iter(row.split_whitespace()) else {
                panic!()
            };
            let arguments = Json::object([
                ("method", method.into()),
                ("host", host.into()),
                ("path", path.into()),
            ]);
            let worst =
                describe(&arguments, Egress::New).into_iter().flat_map(|it| it.tags).next_back();
            assert_eq!(
                worst.map_or("read".into(), |tag| format!("{tag:?}").to_lowercase()),
                expected,
                "{row}"
            );
        }
    }
}
