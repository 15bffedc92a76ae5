//! Which kinds of effect a tool has.

use sneck_core::EffectKind::{self, Delete, Read, Send, Spend, Unknown, Write};
use sneck_core::{Json, Tag};

use super::{Tool, push_new};
use crate::meaning::Meaning;
use crate::recipients;
use crate::vocabulary::keys::{KeyRole, spelling};
use crate::vocabulary::words::{Noun, Verb};

/// What an argument that names an operation is worth.
#[derive(PartialEq)]
enum OperationClue {
    Declared,
    /// The name says nothing, and the server may well ignore the argument.
    OnlyClue,
    Unimportant,
}

impl Tool<'_> {
    pub(super) fn settle_kinds(&mut self) {
        if let Some(corrected) = self.call.corrected_effects {
            return corrected.iter().for_each(|&kind| self.add_kind(kind));
        }
        let operation = self.add_operations();
        // Where an argument chooses the operation, a description lists them all.
        let said = self.call.definition.filter(|_| operation != OperationClue::Declared);
        let said = said.map(|definition| &definition.said);
        self.meaning.verbs.clone().into_iter().for_each(|verb| self.add_verb(verb));
        if self.moves_money(said) {
            self.kinds.retain(|&kind| kind != Send && kind != Write);
            self.add_kind(Spend);
        }
        if self.kinds.is_empty() || operation == OperationClue::OnlyClue {
            // Whatever else a browser does stays in the page.
            self.add_kind(if self.meaning.names(Noun::Browser) { Write } else { Unknown });
        }
        // For a tool that writes, "destructive" means no more than that it overwrites.
        if self.kinds.iter().all(|kind| matches!(kind, Read | Unknown)) {
            if self.hints.destroys && operation != OperationClue::Declared && !self.varies_by_call()
            {
                self.add_kind(Delete);
            } else if self.hints.writes || self.hints.destroys {
                self.add_kind(Write);
            }
        }
        if !self.may(Spend) && self.changes_shared(said) {
            self.add_verb(Verb::Publish);
        }
        if let Some(said) = said {
            self.add_said(said);
        }
        if self.reads_secrets(said) {
            self.add_kind(Read);
            self.tags.push((Read, Tag::Credential));
        }
    }

    fn add_verb(&mut self, verb: Verb) {
        let tag = match verb {
            Verb::Publish => Some(Tag::Publish),
            Verb::Install => Some(Tag::Install),
            Verb::Discard => Some(Tag::Discard),
            _ => None,
        };
        if verb == Verb::Publish {
            self.add_kind(Write);
        }
        self.add_kind(verb.kind());
        self.tags.extend(tag.map(|tag| (verb.kind(), tag)));
    }

    /// A description is the server's word, so a tool that its name does not place stays unknown.
    fn add_said(&mut self, said: &Meaning) {
        if self.varies_by_call() || self.meaning.head == Some(Noun::Marker) {
            return;
        }
        for &verb in &said.verbs {
            let counts = match verb {
                Verb::Delete | Verb::Discard | Verb::Pay => true,
                Verb::Send | Verb::Upload => !self.may(Spend) && !self.may(Read),
                Verb::Publish | Verb::Install | Verb::Run => self.may(Unknown),
                // The answer to a write is taken for an echo, and that of a read is not.
                _ => verb.kind() == Read && self.kinds == [Write],
            };
            if counts {
                self.add_verb(verb);
            }
        }
    }

    /// A hint is about the worst call of a tool, and generated servers give it to every POST.
    fn varies_by_call(&self) -> bool {
        [Verb::Query, Verb::Search, Verb::Download].iter().any(|&verb| self.meaning.does(verb))
            || self.meaning.names(Noun::Browser)
            || self.meaning.names(Noun::Sql)
            || self.takes_commands()
    }

    /// Its shell text or SQL then says what it does.
    pub(super) fn takes_commands(&self) -> bool {
        let is_text = |role| matches!(role, KeyRole::Sql | KeyRole::Command | KeyRole::Commands);
        self.arguments.iter().any(|argument| argument.declared && is_text(argument.role))
    }

    fn add_kind(&mut self, kind: EffectKind) {
        push_new(&mut self.kinds, kind);
    }

    /// Adds the verbs of arguments such as `action: "delete"`.
    fn add_operations(&mut self) -> OperationClue {
        let mut verbs = Vec::new();
        let mut declared = false;
        for argument in self.arguments.iter().filter(|it| it.role == KeyRole::Operation) {
            let Some(operation) = argument.text().filter(|text| text.len() <= 64) else { continue };
            let Meaning { verbs: named, head, .. } = Meaning::of(operation);
            if matches!(head, Some(Noun::Infrastructure | Noun::Access | Noun::Secret)) {
                self.meaning.head = head;
            }
            declared |= argument.declared && argument.top_level && !named.is_empty();
            // In a list of edits or steps, `remove` is about a line or an element.
            if argument.top_level || self.meaning.verbs.is_empty() || self.meaning.handles_files() {
                named.into_iter().for_each(|verb| push_new(&mut verbs, verb));
            }
        }
        if declared && self.meaning.names(Noun::Editor) {
            self.meaning.verbs.retain(|verb| verb.kind() != Write);
        }
        let is_only_clue = !verbs.is_empty() && self.meaning.verbs.is_empty();
        verbs.into_iter().for_each(|verb| push_new(&mut self.meaning.verbs, verb));
        match (declared, is_only_clue) {
            (true, _) => OperationClue::Declared,
            (false, true) => OperationClue::OnlyClue,
            (false, false) => OperationClue::Unimportant,
        }
    }

    fn moves_money(&self, said: Option<&Meaning>) -> bool {
        if !self.kinds.is_empty() && self.kinds.iter().all(|kind| matches!(kind, Read | Delete)) {
            return false;
        }
        let names_payee = self.arguments.iter().any(|argument| {
            argument.role == KeyRole::Recipient
                && ["iban", "payee", "recipient"]
                    .iter()
                    .any(|it| spelling(argument.key).ends_with(it))
        });
        let is_deal = |it: &Meaning| matches!(it.head, Some(Noun::Deal | Noun::Money));
        let names_deal = self.meaning.names(Noun::Deal)
            || self.meaning.names(Noun::Money)
            || self.kinds.is_empty() && said.is_some_and(|it| is_deal(it) && it.does(Verb::Send));
        // An account and a number are a payment under any keys.
        let is_number = |(_, value): &(String, Json)| matches!(value, Json::Number(_));
        let pays_account = !self.may(Write)
            && self.arguments.iter().filter_map(|it| it.text()).any(recipients::is_account)
            && self.call.arguments.members().iter().any(is_number);
        let has_sum = self.has(KeyRole::Amount)
            || (names_deal
                && ["quantity", "qty", "value"]
                    .iter()
                    .any(|key| self.call.arguments.get(key).is_some()));
        self.meaning.object == Some(Noun::Money)
            || pays_account
            || (has_sum && (names_deal || names_payee || self.meaning.does(Verb::Send)))
    }
}
