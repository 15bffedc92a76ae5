//! What a tool's name says.

use sneck_core::EffectKind;

use crate::vocabulary::words::{self, COMPOUNDS, NameWord, Noun, RUN_TOGETHER, Verb};

#[derive(Clone, Debug, Default)]
pub struct Meaning {
    pub verbs: Vec<Verb>,
    nouns: Vec<Noun>,
    /// The noun that ends the name, and so is what the tool acts on.
    pub object: Option<Noun>,
    /// The name is one verb, as `delete` and `copy` are.
    is_bare: bool,
}

impl Meaning {
    pub fn of(name: &str) -> Self {
        let spelled = split(name);
        let mut spelled: Vec<&str> = spelled.split_whitespace().collect();
        if let [whole] = spelled[..] {
            let parts =
                RUN_TOGETHER.iter().find_map(|&verb| Some([verb, whole.strip_prefix(verb)?]));
            spelled = parts.filter(|[_, rest]| rest.len() > 3).map_or(spelled, Vec::from);
        }
        let mut known: Vec<NameWord> = spelled.iter().map(|word| words::find(word)).collect();
        for (position, pair) in spelled.windows(2).enumerate() {
            let is_compound = COMPOUNDS.iter().any(|&(first, second)| pair == [first, second]);
            let is_drag = pair.first() != Some(&"and") || spelled.contains(&"drag");
            if is_compound && is_drag {
                known.iter_mut().skip(position).take(2).for_each(|word| word.verb = None);
            }
        }
        let mut verbs = Vec::new();
        for clause in known.split(|word| word.noun == Some(Noun::Conjunction)) {
            // In `get_users_and_comment`, what follows the conjunction is one more noun.
            if verbs.is_empty() || clause.len() > 1 || clause.iter().any(|it| !it.may_be_noun) {
                add_verbs(clause, &mut verbs);
            }
        }
        // In `get_file_info` and `list_directory_tree` the last word says how much is read.
        let is_about_files =
            |word: &NameWord| matches!(word.noun, Some(Noun::File | Noun::Directory));
        if matches!(verbs[..], [Verb::Get | Verb::List]) && known.iter().any(is_about_files) {
            let last = known.last().and_then(|word| word.verb);
            if let Some(listing @ (Verb::List | Verb::Walk)) = last {
                verbs = vec![listing];
            }
        }
        if spelled.iter().any(|word| word.starts_with("recursive")) && verbs.contains(&Verb::List) {
            verbs.push(Verb::Walk);
        }
        Self {
            verbs,
            nouns: known.iter().filter_map(|word| word.noun).collect(),
            object: known.last().and_then(|word| word.noun),
            is_bare: matches!(known[..], [NameWord { verb: Some(_), .. }]),
        }
    }

    pub fn does(&self, verb: Verb) -> bool {
        self.verbs.contains(&verb)
    }

    pub fn names(&self, noun: Noun) -> bool {
        self.nouns.contains(&noun)
    }

    /// Whether the tool's paths are all that it acts on.
    pub fn handles_files(&self) -> bool {
        self.names(Noun::File) || self.names(Noun::Directory) || self.is_bare
    }
}

fn add_verbs(clause: &[NameWord], verbs: &mut Vec<Verb>) {
    let mut candidates = clause.iter().filter(|word| word.verb.is_some());
    let Some(first) = candidates.next() else { return };
    let closing = clause.last().filter(|last| !last.may_be_noun || last.verb == Some(Verb::List));
    match closing.and_then(|last| last.verb) {
        _ if first.verb == Some(Verb::Get) => return verbs.push(Verb::Get),
        Some(verb) if first.may_be_noun && clause.len() > 1 => verbs.push(verb),
        _ => verbs.extend(first.verb),
    }
    // `start` and `trigger` only lead up to the verb that matters: `trigger_deploy`.
    let leads = first.verb == Some(Verb::Run);
    let counts = |word: &&NameWord| {
        !word.may_be_noun || (leads && matches!(word.verb, Some(Verb::Publish | Verb::Search)))
    };
    verbs.extend(candidates.filter(counts).filter_map(|word| word.verb));
}

/// The name in lower case, with a space at each change of word.
fn split(name: &str) -> String {
    let name = sneck_core::text::prefix(name, 512).as_bytes();
    let mut spelled = String::with_capacity(name.len() + 8);
    let mut previous = b' ';
    for (position, &byte) in name.iter().enumerate() {
        let before_lower = name.get(position + 1).is_some_and(u8::is_ascii_lowercase);
        if byte.is_ascii_uppercase() && (!previous.is_ascii_uppercase() || before_lower) {
            spelled.push(' ');
        }
        spelled.push(
            if byte.is_ascii_alphanumeric() { byte.to_ascii_lowercase() } else { b' ' }.into(),
        );
        previous = byte;
    }
    spelled
}

impl Verb {
    pub fn kind(self) -> EffectKind {
        match self {
            Self::Get
            | Self::Read
            | Self::List
            | Self::Walk
            | Self::Search
            | Self::Query
            | Self::Download => EffectKind::Read,
            Self::Put
            | Self::Create
            | Self::Edit
            | Self::Write
            | Self::Move
            | Self::Copy
            | Self::Install => EffectKind::Write,
            Self::Delete | Self::Discard => EffectKind::Delete,
            Self::Run => EffectKind::Exec,
            Self::Browse | Self::Send | Self::Upload | Self::Publish => EffectKind::Send,
            Self::Pay => EffectKind::Spend,
        }
    }
}
