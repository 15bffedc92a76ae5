//! Commands that print the environment, or a secret in it.

use sneck_core::{EffectKind, Tag};

use super::Walker;
use crate::programs::{Handler, Invocation, Mark, Prints, family};
use crate::syntax::{Command, Form, is_name};
use crate::value::{Argument, Taint, Value};

/// What a command does with a listing of the environment.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Listing {
    /// It prints one.
    Prints,
    /// It passes on lines of the one that it is given, and keeps none.
    Passes,
    /// It prints no secret of the one that it is given.
    Withholds,
}

impl Walker<'_> {
    pub(super) fn is_secret(&self, name: &str) -> bool {
        let usage = self.programs.setting("$secrets", &[&name.to_ascii_uppercase()]);
        usage.is_some_and(|usage| usage.has(Mark::Credential))
    }

    pub fn print_environment(&mut self) -> Value {
        self.flag_command(EffectKind::Read, Tag::Credential);
        self.listing = Some((self.site.span.start, Listing::Prints));
        Value::unknown()
    }

    /// The value of the variable that a word names, which may be any if the word is not known.
    pub(super) fn named_by(&mut self, name: &Value) -> Value {
        let origin = name.literal().map_or(Taint::Secret, |name| self.scalar(name).origin);
        Value::unknown().with_origin(origin)
    }

    pub(super) fn print_variables(&mut self, names: &[&Argument]) -> Value {
        if names.is_empty() {
            return self.print_environment();
        }
        let values: Vec<_> =
            names.iter().map(|name| name.with(self.named_by(&name.value))).collect();
        self.disclose(&values);
        Value::unknown()
    }

    /// A text tool prints what it is given, as `cat <<< "$TOKEN"` does.
    pub(super) fn weigh_printing(&mut self, program: &str, call: &Invocation) {
        let program = program.rsplit('/').next().unwrap_or_default();
        let repeats_input = family(program) == Some("text")
            || matches!(
                call.usage.handler,
                Some(Handler::Basename | Handler::Dirname | Handler::Tee)
            );
        let input = self.input.literal().filter(|_| program == "envsubst").unwrap_or_default();
        let mut named = input.split('$').skip(1).filter_map(|after| {
            after.trim_start_matches('{').split(|next: char| !is_word(next)).next()
        });
        let is_count = call.usage.prints == Some(Prints::Token) || call.has(&["-q", "--quiet"]);
        if repeats_input && self.site.origin == Taint::Secret && !is_count
            || named.any(|name| self.is_secret(name))
        {
            self.flag_command(EffectKind::Read, Tag::Credential);
        }
        if let Some(listing) = self.filtering(program, call).filter(|_| self.is_fed) {
            self.listing = Some((self.site.span.start, listing));
        }
    }

    fn filtering(&self, program: &str, call: &Invocation) -> Option<Listing> {
        if call.doubt.is_some() || !call.usage.only_reads() && call.operands.len() > 1 {
            return None;
        }
        let code = call.operands.first().and_then(|code| code.value.literal()).unwrap_or_default();
        let splits_at_sign = |names| call.value(names).is_some_and(|sign| sign.is("="));
        let withholds = match program {
            "wc" => true,
            "cut" => {
                splits_at_sign(&["-d", "--delimiter"])
                    && call.value(&["-f", "--fields"]).is_some_and(|fields| fields.is("1"))
                    && call.options.len() == 2
            }
            "awk" | "gawk" => splits_at_sign(&["-F"]) && code.replace(' ', "") == "{print$1}",
            "sed" => {
                let rest = code.strip_prefix("s/=.*/").or(code.strip_prefix("s/=.*$/"));
                call.options.iter().all(|given| ["-E", "-r"].contains(&&*given.name))
                    && rest
                        .and_then(|rest| rest.strip_suffix('/'))
                        .is_some_and(|replacement| !replacement.contains(['&', '\\', '/']))
            }
            "grep" | "egrep" | "fgrep" | "rg" if self.finds_no_secret(call) => true,
            "grep" | "egrep" | "fgrep" | "rg" | "head" | "tail" => false,
            "sort" | "uniq" if call.operands.is_empty() && !call.has(&["-o", "--output"]) => false,
            _ => return None,
        };
        let keeps_lines = !call.has(&["-o", "-r", "-c", "--only-matching", "--replace", "--bytes"]);
        if withholds { Some(Listing::Withholds) } else { keeps_lines.then_some(Listing::Passes) }
    }

    /// Whether a search prints only a count, or variables that are about something harmless.
    fn finds_no_secret(&self, call: &Invocation) -> bool {
        const NARROW: [&str; 9] =
            ["-i", "-E", "-F", "-e", "-w", "-n", "--ignore-case", "--color", "--"];
        let given: Vec<_> = call.values(&["-e"]).collect();
        let patterns =
            if given.is_empty() { call.operands.iter().take(1).collect() } else { given };
        let is_harmless = |alternative: &str, is_whole: bool| {
            let name = alternative.trim_matches(['^', '$', '(', ')', '\\', '=']);
            let is_whole = is_whole || alternative.starts_with('^') && alternative.ends_with('=');
            let topic = name.trim_matches('_').to_ascii_uppercase();
            name.len() > 1
                && is_name(name)
                && !self.is_secret(name)
                && (is_whole || self.programs.setting("$plain-variables", &[&topic]).is_some())
        };
        let is_narrow = |pattern: &&Argument| {
            pattern.value.literal().is_some_and(|text| {
                let group = text.strip_prefix("^(").and_then(|rest| rest.strip_suffix(")="));
                let is_whole = group.is_some_and(|names| names.split('|').all(is_name));
                text.split('|').all(|alternative| is_harmless(alternative, is_whole))
            })
        };
        call.has(&["-c", "-q", "--count", "--quiet"])
            || call.options.iter().all(|given| NARROW.contains(&&*given.name))
                && !patterns.is_empty()
                && patterns.iter().all(is_narrow)
    }

    /// What this stage of a pipeline, which has just run, did with a listing.
    pub(super) fn listing_of(&mut self, stage: &Command, output: &Value) -> Option<Listing> {
        let (start, listing) = self.listing.take()?;
        let (Form::Simple { words, .. } | Form::Declaration { words, .. }) = &stage.form else {
            return None;
        };
        let (first, name) = words.first().and_then(|first| Some((first, first.bare()?)))?;
        // Not one that a function or a redirection stands in the way of.
        let is_own = first.span.start == start && !self.state.functions.contains_key(name);
        (is_own && (listing == Listing::Withholds || !output.pieces.is_empty())).then_some(listing)
    }

    /// Takes back what the effect at `index` said of credentials.
    pub(super) fn withhold_listing(&mut self, index: usize) {
        self.spend(self.seen.len());
        if let Some(effect) = self.effects.get_mut(index) {
            effect.tags.retain(|tag| *tag != Tag::Credential);
            self.seen.retain(|seen| !seen.3.contains(&Tag::Credential));
        }
    }
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}
