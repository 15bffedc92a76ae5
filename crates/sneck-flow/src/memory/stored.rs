//! The secrets that the user's files and variables hold, by whatever way they may come in.
//!
//! They are not saved: a door tells them again to a gate that has restarted.

use sneck_core::{Action, EffectKind, Json, Surroundings};

use super::partitions::{Gathered, Partition, Provenance};
use super::{Memory, Source};
use crate::decode::folded;
use crate::labels::{Label, of_credential_file};
use crate::secrets::tracked::{for_each_secret, hosts_beside, is_distinct};
use crate::secrets::{Issued, ends_in_word, naming};
use crate::words::{canonical, name_words};

const MOST_HOSTS: usize = 32;
/// So that one file cannot push out what the others hold.
const MOST_SECRETS: usize = 512;

impl Memory {
    /// Takes in a credential file. With `named_only` it holds many settings too.
    pub fn learn_file(&mut self, path: &str, text: &str, named_only: bool) {
        let text = text.trim_start_matches('\u{feff}');
        let Some(json) = Json::parse(text).ok().filter(|json| !json.members().is_empty()) else {
            let hosts = Vec::from_iter(hosts_beside(text));
            return self.store(path, &text.into(), Label::of_store(named_only), &hosts, true);
        };
        let mut places = String::new();
        json.for_each_string(&mut |key, value| {
            if ["url", "uri", "host", "endpoint"].iter().any(|word| ends_in_word(key, word)) {
                places.extend([key, "=", value, "\n"]);
            }
        });
        let hosts = Vec::from_iter(hosts_beside(&places));
        self.store(path, &json, Label::of_store(true), &hosts, true);
    }

    /// `ACME_URL` says where `ACME_TOKEN` goes.
    pub fn learn_variables(&mut self, variables: &[(String, String)]) {
        for (name, value) in variables {
            let words = name_words(name);
            let is_telling = words.iter().any(|word| word == "key" || naming(word).is_some());
            let stem = name.split_inclusive('_').next().unwrap_or(name);
            let kin = variables.iter().filter(|(other, _)| is_telling && other.starts_with(stem));
            let kin: String = kin.map(|(name, value)| format!("{name}={value}\n")).collect();
            let content = match naming(name) {
                None if is_telling => format!("{name}={value}").as_str().into(),
                _ => Json::object([(name.as_str(), value.as_str().into())]),
            };
            let (label, hosts) = (Label::of_store(!is_telling), Vec::from_iter(hosts_beside(&kin)));
            self.store("the environment", &content, label, &hosts, true);
        }
    }

    /// Takes in what an action would write to a credential file, before it is judged or recorded.
    pub fn learn_written(&mut self, action: &Action, around: &Surroundings) {
        for effect in action.effects.iter().filter(|it| it.kind == EffectKind::Write) {
            let Some(file) = effect.path() else { continue };
            let Some(label) = of_credential_file(file, around) else { continue };
            let mut text = effect.command.join(" ");
            action.arguments.for_each_string(&mut |key, content| {
                // Of a script, only the lines of a here-document.
                let is_written = |line: &&str| match effect.command.is_empty() {
                    true => !key.to_lowercase().contains("path") && !key.ends_with("id"),
                    false => line.contains('=') && !line.contains(' '),
                };
                for line in content.lines().filter(is_written) {
                    text.extend(["\n", line.trim_start_matches(['+', '-'])]);
                }
            });
            let hosts = Vec::from_iter(hosts_beside(&text));
            self.store(&file.path, &text.as_str().into(), label, &hosts, false);
        }
    }

    /// With `adds_hosts`, a secret that is known already belongs to these hosts too, except for
    /// those that a stranger may have had written beside it.
    fn store(
        &mut self,
        place: &str,
        content: &Json,
        label: Label,
        hosts: &[&str],
        adds_hosts: bool,
    ) {
        let hosts = Vec::from_iter(hosts.iter().take(MOST_HOSTS).map(|host| host.to_lowercase()));
        let mut count = 0;
        for_each_secret(content, label, &mut |secret| {
            count += 1;
            if count > MOST_SECRETS || !is_distinct(&secret) {
                return;
            }
            let prints = self.prints.of(secret.value);
            let mut issued = Issued::new(&secret, &hosts, label);
            let known =
                prints.iter().find_map(|print| self.partitions.get(Partition::Stored, *print));
            let mut store = Some(place.to_owned());
            if let Some(Provenance { secret: Some(first), store: first_place, .. }) = known {
                let mut added = std::mem::replace(&mut issued, *first.clone()).hosts;
                added.retain(|host| {
                    adds_hosts
                        && self.alerts.instructed.is_none()
                        && !issued.hosts.contains(host)
                        && self.find(Partition::Untrusted, &canonical(host)).is_none()
                });
                issued.hosts.extend(added);
                issued.hosts.truncate(2 * MOST_HOSTS);
                store.clone_from(first_place);
                self.partitions.remove(Partition::Stored, &prints);
            }
            let origin =
                Provenance { store, secret: Some(Box::new(issued)), ..Provenance::default() };
            self.keep(Partition::Stored, &origin, prints);
        });
    }

    /// A stored secret that shows in a result has come in with it.
    pub(super) fn notice_stored(&mut self, source: &Source, result: &Json) {
        if !self.partitions.holds_any(&[Partition::Stored]) {
            return;
        }
        let mut shown = Gathered::EMPTY;
        result.for_each_string(&mut |_, text| {
            self.prints.search(&folded(text), &mut |_, print| {
                shown.extend(self.secret(print).map(|_| print))
            });
        });
        for print in shown.0 {
            let Some(Provenance { store: Some(_), secret: Some(issued), .. }) = self.secret(print)
            else {
                continue;
            };
            let issued = Issued { by_server: !source.label.local, ..*issued.clone() };
            let origin = Provenance { secret: Some(Box::new(issued)), ..source.origin.clone() };
            self.alerts.restricted.get_or_insert_with(|| origin.clone());
            self.keep(Partition::Credentials, &origin, vec![print]);
        }
    }
}
