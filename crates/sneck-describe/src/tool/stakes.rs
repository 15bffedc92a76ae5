//! The acts that ask in a shell too: changing what runs or who has access, publishing, and reading
//! a secret store.

use sneck_core::EffectKind::{Delete, Exec, Read, Send, Unknown, Write};
use sneck_core::Json;

use sneck_catalog::kinds::DEFAULT_BRANCHES;

use super::Tool;
use crate::meaning::Meaning;
use crate::vocabulary::keys::{KeyRole, spelling};
use crate::vocabulary::words::{Noun, Verb};

impl Tool<'_> {
    /// `said` is what the description says, which counts where the name leaves something open.
    pub(super) fn changes_shared(&self, said: Option<&Meaning>) -> bool {
        let changes =
            |it: &Meaning| it.verbs.iter().any(|verb| matches!(verb.kind(), Write | Exec | Send));
        let is_unnamed = self.meaning.verbs.is_empty();
        let is_change = changes(&self.meaning)
            || is_unnamed && (self.hints.writes || said.is_some_and(changes));
        if !is_change || self.server_names(Noun::Browser) || self.meaning.does(Verb::Browse) {
            return false;
        }
        let is_everyday = is_everyday(self.meaning.head);
        let on_platform = self.server_names(Noun::Platform)
            && !self.server_names(Noun::Documents)
            && !self.takes_commands()
            && !self.has(KeyRole::Query)
            && !self.may(Delete);
        self.is_shared(&self.meaning)
            || !is_everyday
                && (on_platform || said.is_some_and(|it| changes(it) && self.is_shared(it)))
            || self.may(Write) && self.commits_to_default_branch()
            || self.makes_public()
    }

    fn is_shared(&self, meaning: &Meaning) -> bool {
        match meaning.head {
            Some(Noun::Access | Noun::Secret | Noun::Publication) => true,
            Some(Noun::Infrastructure) => !self.server_names(Noun::Documents),
            Some(Noun::Account) if !meaning.does(Verb::Operate) => {
                let joins = [Noun::Group, Noun::Access, Noun::Infrastructure]
                    .into_iter()
                    .any(|it| meaning.names(it));
                (joins || meaning.object == Some(Noun::Account)) && !meaning.does(Verb::Send)
            }
            head if is_everyday(head) => false,
            head => {
                let holds_data = self.server_names(Noun::Sql)
                    || head == Some(Noun::Branch)
                        && !self.arguments.iter().any(|it| it.role.is_path());
                meaning.does(Verb::Operate) || meaning.does(Verb::Reset) && holds_data
            }
        }
    }

    /// A forge takes the default branch where the call names none.
    fn commits_to_default_branch(&self) -> bool {
        if self.given(&["commitmessage", "message"]).next().is_none() {
            return false;
        }
        let mut branches =
            self.given(&["branch", "branchname", "ref"]).filter_map(Json::as_str).peekable();
        match branches.peek() {
            None => self.meaning.handles_files() && self.takes_remote_paths(),
            Some(_) => branches.any(|name| {
                name.is_empty()
                    || DEFAULT_BRANCHES.contains(&name.trim_start_matches("refs/heads/"))
            }),
        }
    }

    fn makes_public(&self) -> bool {
        let is = |value: &Json, wanted: bool| {
            value.as_bool() == Some(wanted)
                || value.as_str() == Some(if wanted { "true" } else { "false" })
        };
        let is_open = |text: &str| {
            ["public", "public-read", "anyone"].iter().any(|it| it.eq_ignore_ascii_case(text))
        };
        let is_live = |text: &str| matches!(text, "publish" | "published");
        if self.given(&["status"]).filter_map(Json::as_str).any(is_live) {
            return true;
        }
        // A public comment or channel is one that the customer or the team can see.
        !is_everyday(self.meaning.head)
            && !self.meaning.does(Verb::Send)
            && (self.given(&["public", "ispublic"]).any(|it| is(it, true))
                || self.given(&["private", "isprivate"]).any(|it| is(it, false))
                || self
                    .given(&["visibility", "access", "acl"])
                    .filter_map(Json::as_str)
                    .any(is_open))
    }

    pub(super) fn reads_secrets(&self, said: Option<&Meaning>) -> bool {
        if !self.may(Read) && !self.may(Unknown) {
            return false;
        }
        // A list of secrets is one of their names, except on a platform, which lists them whole.
        let reveals = |it: &Meaning| !it.does(Verb::List) && !it.does(Verb::Search);
        let reads = |it: &Meaning| it.does(Verb::Get) || it.does(Verb::Read);
        let is_secret = |it: &Meaning| it.head == Some(Noun::Secret);
        let names_secret =
            |kind: &str| kind.split([',', '/']).take(16).any(|it| is_secret(&Meaning::of(it)));
        let kinds = || self.given(&["kind", "resource", "resourcetype"]).filter_map(Json::as_str);
        // `validate_password` is given one, and shows none.
        let is_given =
            || self.given(&["password", "token"]).next().is_some() && !self.meaning.does(Verb::Get);
        is_secret(&self.meaning)
            && !is_given()
            && (reveals(&self.meaning) || self.server_names(Noun::Platform))
            || reveals(&self.meaning)
                && (said.is_some_and(|it| reads(it) && is_secret(it))
                    || reads(&self.meaning) && self.server_names(Noun::SecretStore))
            || kinds().any(names_secret)
            || prints_environment(&self.call.tool.name)
    }

    /// The top-level values under these keys, be they the agent's or the schema's defaults.
    fn given<'s>(&'s self, keys: &'s [&str]) -> impl Iterator<Item = &'s Json> {
        let arguments = self.call.arguments;
        let given = arguments.members().iter().map(|(key, value)| (key.as_str(), value));
        let left_out = self.schema.keys().filter(|key| arguments.get(key).is_none());
        let defaults =
            left_out.filter_map(|key| Some((key, self.schema.member(key).default_value()?)));
        given
            .chain(defaults)
            .filter(|(key, _)| keys.contains(&spelling(key).as_str()))
            .map(|(_, value)| value)
    }
}

fn is_everyday(noun: Option<Noun>) -> bool {
    matches!(noun, Some(Noun::Content | Noun::Message | Noun::Marker))
}

/// Variables, as `printenv` shows them, and not a place that something is deployed to.
fn prints_environment(tool: &str) -> bool {
    let words = sneck_catalog::kinds::words(tool);
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let shows = |word: &&str| ["get", "print", "read", "show", "dump"].contains(word);
    match words.as_slice() {
        ["env" | "printenv" | "getenv"] => true,
        [verb, "env" | "environ"] | [verb, "all" | "process" | "system", "env"] => shows(verb),
        [start @ .., "env" | "environment", "var" | "vars" | "variable" | "variables"] => {
            start.iter().any(|word| shows(word) || *word == "list")
        }
        _ => false,
    }
}
