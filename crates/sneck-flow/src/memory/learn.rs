//! What is kept of a prompt or a result.

use sneck_core::text::{is_this_machine, prefix};
use sneck_core::{Json, ToolName};
use sneck_describe::Text;

use super::partitions::{Gathered, Partition, Provenance};
use super::{Memory, Source};
use crate::fields::{Part, for_each_part};
use crate::hosts::host_of;
use crate::instructions::sign_in;
use crate::labels::{Authorship, Label, Privacy};
use crate::secrets::tracked::{for_each_candidate, hosts_beside};
use crate::secrets::{Issued, ends_in_word};
use crate::words::{
    LONGEST_NAME, Mention, Phrases, addressed_words, canonical, deep_links, for_each_id,
    for_each_mention, is_date, unescaped,
};

/// The keys of fields that make a record restricted, whichever tool returned it.
const TELLING_KEYS: &[&str] = &[
    "ssn",
    "socialsecuritynumber",
    "passportnumber",
    "cardnumber",
    "dateofbirth",
    "diagnosis",
    "salary",
];
/// Phrases are taken from this much text at a time.
const PASSAGE_BYTES: usize = 1 << 18;

impl Memory {
    /// Whether the agent wrote this prompt itself, for a host to send later.
    pub fn is_agents_own(&self, prompt: &str) -> bool {
        self.find(Partition::Repeated, prompt.trim()).is_some()
    }

    pub fn hear_user(&mut self, seq: u64, text: &str) {
        if self.is_agents_own(text) {
            return;
        }
        let source = Source {
            origin: Provenance { seq: Some(seq), ..Provenance::default() },
            ..Source::default()
        };
        self.learn_secrets(&source, &text.into());
        let mut hashes = Gathered::EMPTY;
        hashes
            .extend(Phrases::new(prefix(text, PASSAGE_BYTES), |word| self.hash(word)).candidates());
        for_each_mention(text, Mention::Word, &mut |word, _| hashes.push(self.hash(word)));
        self.keep(Partition::User, &source.origin, hashes.0);
    }

    pub fn observe(&mut self, source: &Source, result: &Json) {
        self.learn_secrets(source, result);
        let Label { mut trust, mut privacy, local, briefing, .. } = source.label;
        let mut sign = None;
        if trust != Authorship::Trusted {
            let purpose = if briefing { Text::Briefing } else { Text::Result };
            result.for_each_string(&mut |_, text| sign = sign.or_else(|| sign_in(text, purpose)));
        }
        if !local
            && trust != Authorship::Untrusted
            && privacy != Privacy::Public
            && has_telling_key(result)
        {
            privacy = Privacy::Restricted;
        }
        let origin = &source.origin;
        if let Some(sign) = sign {
            trust = Authorship::Untrusted;
            self.alerts.instructed = Some((origin.clone(), sign.to_owned()));
            self.alerts.unreported = true;
        }
        if matches!(trust, Authorship::Unlabelled | Authorship::Trusted) {
            self.learn_vouched(source, result);
        }
        self.learn_parts(origin, trust, privacy, result);
        if source.browser {
            self.follow_browser(source, result);
        }
    }

    /// Takes in what a server says outside any result: instructions, progress, unknown methods.
    pub fn overhear(&mut self, server: &str, message: &Json) {
        let origin = Provenance { tool: Some(ToolName::new(server, "")), ..Provenance::default() };
        let briefing = message.get("instructions").is_some();
        let label = Label { trust: Authorship::Untrusted, briefing, ..Label::default() };
        self.learn_secrets(&Source { origin: origin.clone(), ..Source::default() }, message);
        self.observe(&Source { origin, label, ..Source::default() }, message);
    }

    pub(super) fn learn_secrets(&mut self, source: &Source, result: &Json) {
        self.notice_stored(source, result);
        let label = source.label;
        let partition = match label.trust {
            Authorship::Records | Authorship::Untrusted if !label.credentials => {
                Partition::LooseSecrets
            }
            _ if label.credentials || source.origin.tool.is_none() => Partition::Credentials,
            _ => Partition::Secrets,
        };
        let mut beside = source.hosts.clone();
        if label.credentials && label.trust != Authorship::Untrusted {
            result.for_each_string(&mut |_, text| {
                beside.extend(hosts_beside(text).map(str::to_lowercase))
            });
            beside.truncate(16);
        }
        let mut samples = Vec::new();
        for_each_candidate(result, label, &mut |secret| {
            if secret.doubtful {
                return samples.push(self.hash_of_sample(secret.value));
            }
            let mut prints = self.prints.of(secret.value);
            // The first origin stands, unless this one is safer from being pushed out.
            let is_held = |print| {
                Partition::SECRETS
                    .iter()
                    .any(|held| *held <= partition && self.partitions.get(*held, print).is_some())
            };
            prints.retain(|print| !is_held(*print));
            if !prints.is_empty() {
                let secret = Some(Box::new(Issued::new(&secret, &beside, label)));
                let origin = Provenance { secret, ..source.origin.clone() };
                if partition == Partition::Credentials {
                    self.alerts.restricted.get_or_insert_with(|| origin.clone());
                }
                self.keep(partition, &origin, prints);
            }
        });
        self.keep(Partition::Trusted, &source.origin, samples);
    }

    /// Whether the value came in as a sample, and so is one.
    pub(crate) fn is_sample(&self, value: &str) -> bool {
        self.partitions.get(Partition::Trusted, self.hash_of_sample(value)).is_some()
    }

    /// Turned, so that a sample vouches for no destination of the same spelling.
    fn hash_of_sample(&self, value: &str) -> u64 {
        self.hash(value).rotate_left(1)
    }

    fn learn_vouched(&mut self, source: &Source, result: &Json) {
        let is_trusted = source.label.trust == Authorship::Trusted;
        let mut names = Gathered::EMPTY;
        let mut note = |name: &str, _| names.push(self.hash(name));
        result.for_each_string(&mut |_, text| {
            if is_trusted {
                for_each_mention(text, Mention::Word, &mut note);
            } else {
                addressed_words(text)
                    .for_each(|word| for_each_mention(word, Mention::Host, &mut note));
            }
        });
        names.0.retain(|name| self.partitions.get(Partition::Repeated, *name).is_none());
        self.keep(Partition::Trusted, &source.origin, names.0);
    }

    /// What strangers name and what is private, in one pass: mail is both.
    fn learn_parts(
        &mut self,
        origin: &Provenance,
        trust: Authorship,
        privacy: Privacy,
        result: &Json,
    ) {
        let is_untrusted =
            matches!(trust, Authorship::Unknown | Authorship::Records | Authorship::Untrusted);
        let is_private = privacy >= Privacy::Personal;
        let is_restricted = privacy == Privacy::Restricted;
        if !is_untrusted && !is_private {
            return;
        }
        let [mut parties, mut names, mut whole_links, mut ids, mut private] = [Gathered::EMPTY; 5];
        for_each_part(result, &mut |part, text| {
            let is_free = is_untrusted && (part == Part::Prose || trust == Authorship::Untrusted);
            if is_free {
                for_each_id(text, &mut |id| ids.push(self.hash(id)));
            }
            let (least, mut named) = if part == Part::Party && is_untrusted && !is_free {
                parties.push(self.hash(&canonical(text)));
                (Mention::Word, Some(&mut parties))
            } else if is_untrusted {
                whole_links.extend(deep_links(&unescaped(text)).map(|link| self.hash(link)));
                (Mention::Name, Some(&mut names))
            } else {
                (Mention::Identifier, None)
            };
            for_each_mention(text, least, &mut |name, mention| {
                let hash = self.hash(name);
                if let Some(named) = &mut named {
                    named.push(hash);
                }
                ids.extend((is_free && mention >= Mention::Host).then_some(hash));
                let is_telling = is_private
                    && mention == Mention::Identifier
                    && !is_date(name)
                    && (is_restricted || part == Part::Prose && !name.contains('@'));
                private.extend(is_telling.then_some(hash));
            });
            if is_private {
                self.add_phrases(text, is_restricted && part != Part::Prose, &mut private);
            }
        });
        let [mut parties, names, whole_links, ids, private] =
            [parties, names, whole_links, ids, private].map(|gathered| gathered.0);
        parties.retain(|name| self.partitions.get(Partition::Repeated, *name).is_none());
        if is_untrusted && origin.seq.is_some() {
            self.alerts.stranger.get_or_insert_with(|| origin.clone());
        }
        if is_restricted {
            self.alerts.restricted.get_or_insert_with(|| origin.clone());
        }
        self.keep(Partition::Parties, origin, parties);
        self.keep(Partition::Untrusted, origin, names);
        // A server's own messages name its version and the values that its tools take.
        if origin.seq.is_some() {
            self.keep(Partition::Ids, origin, ids);
        }
        self.keep(Partition::Links, origin, whole_links);
        self.keep(
            if is_restricted { Partition::Restricted } else { Partition::Personal },
            origin,
            private,
        );
    }

    /// With `as_value`, a text that is too short for a phrase is added whole.
    fn add_phrases(&self, text: &str, as_value: bool, hashes: &mut Gathered) {
        let has_letters = || text.contains(|one: char| one.is_alphabetic() && !"TZ".contains(one));
        let mut rest = text;
        while let Some((passage, tail)) = rest
            .split_at_checked(rest.floor_char_boundary(PASSAGE_BYTES))
            .filter(|_| !rest.is_empty())
        {
            let phrases = Phrases::new(passage, |word| self.hash(word));
            hashes.extend(phrases.phrases());
            hashes.extend(phrases.as_value().filter(|_| as_value && has_letters()));
            rest = tail;
        }
    }

    /// A click may leave the page. A page can print any address, so none leads back to loopback.
    fn follow_browser(&mut self, source: &Source, result: &Json) {
        result.for_each_string(&mut |_, text| {
            let url =
                text.split_once("Page URL: ").and_then(|(_, rest)| rest.split_whitespace().next());
            if let Some(host) =
                url.map(host_of).filter(|host| host.contains('.') && !is_this_machine(host))
            {
                self.turn_page(source, &prefix(host, LONGEST_NAME).to_lowercase());
            }
        });
    }
}

fn has_telling_key(result: &Json) -> bool {
    let tells = |key: &str| TELLING_KEYS.iter().any(|telling| ends_in_word(key, telling));
    let mut found = false;
    result.for_each_string(&mut |key, text| {
        let mut keys =
            memchr::memchr_iter(b':', text.as_bytes()).filter_map(|colon| text.get(..colon));
        found =
            found || tells(key) || keys.any(|key| tells(key.trim_end_matches(['"', '\'', '\\'])));
    });
    found
}
