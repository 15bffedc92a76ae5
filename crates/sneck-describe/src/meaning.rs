//! What a tool's name, or the opening of its description, says.

use sneck_core::EffectKind;

use crate::vocabulary::words::{
    self, COMPOUNDS, LEAD_INS, NameWord, Noun, QUALIFIED, RUN_TOGETHER, Verb,
};

#[derive(Clone, Debug, Default)]
pub struct Meaning {
    pub verbs: Vec<Verb>,
    nouns: Vec<Noun>,
    /// The noun that ends the name, and so is what the tool acts on.
    pub object: Option<Noun>,
    /// The same, but before any preposition, and past verbs and words such as `settings`.
    pub head: Option<Noun>,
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
            if let ([first, second], Some(word)) = (pair, known.get_mut(position + 1)) {
                word.noun = qualified(first, second).or(word.noun);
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
        let (head, mut object) = (head(&known), known.last().and_then(|word| word.noun));
        let is_silent = verbs.is_empty();
        let mut replace =
            |old, new| verbs.iter_mut().filter(|it| **it == old).for_each(|it| *it = new);
        let says = |word| spelled.contains(&word);
        match head {
            Some(Noun::Marker) if says("remove") || says("clear") => {
                replace(Verb::Delete, Verb::Write)
            }
            Some(Noun::Message) if says("push") => replace(Verb::Publish, Verb::Send),
            Some(Noun::Money) if says("update") => object = None,
            Some(Noun::Access | Noun::Infrastructure) if says("transfer") && is_silent => {
                verbs.push(Verb::Operate)
            }
            _ => {}
        }
        if says("invite") && head == Some(Noun::Account)
            || says("share") && head == Some(Noun::File)
        {
            verbs.push(Verb::Operate);
        }
        Self {
            verbs,
            head,
            nouns: known.iter().filter_map(|word| word.noun).collect(),
            object,
            is_bare: matches!(known[..], [NameWord { verb: Some(_), .. }]),
        }
    }

    /// Of a sentence that opens with what the tool does: its verb, and the words that follow it.
    pub fn of_sentence(words: &[String]) -> Self {
        let mut words = words.iter().skip_while(|word| !is_verb(word) && is_among(word, LEAD_INS));
        let Some(opening) = words.next() else { return Self::default() };
        let mut forms = [opening.into()].into_iter().chain(words::without_s(opening));
        let Some(verb) = forms.find(|form| is_verb(form)) else { return Self::default() };
        let rest: Vec<&str> = words.map(String::as_str).take(10).collect();
        // `Release notes of a project` and `Purchase history` do nothing.
        let has_object =
            verb == "run" || rest.first().is_some_and(|next| is_among(next, "a all an one the"));
        if words::find(&verb).may_be_noun && !has_object && *verb == **opening {
            return Self::default();
        }
        let mut meaning = Self::of(&format!("{verb} {}", rest.join(" ")));
        let is_code = [Noun::Branch, Noun::File, Noun::Forge, Noun::Group, Noun::Message];
        if verb == "push" && !is_code.into_iter().any(|noun| meaning.names(noun)) {
            return Self::default();
        }
        // Further on, a verb is as likely to say what the tool does not do.
        let is_own = |it: &Verb| *it == Verb::Operate && is_among(&verb, "invite share");
        let first =
            meaning.verbs.first().copied().filter(|_| {
                meaning.head == Some(Noun::Marker) || meaning.head == Some(Noun::Message)
            });
        meaning.verbs.retain(is_own);
        meaning.verbs.extend(first.or(words::find(&verb).verb));
        meaning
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

fn is_verb(word: &str) -> bool {
    words::find(word).verb.is_some()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn qualified(first: &str, second: &str) -> Option<Noun> {
    let second = second.strip_suffix('s').unwrap_or(second);
    let fits = |row: &&(&str, &str, Noun)| {
        row.1.contains(second) && is_among(second, row.1) && is_among(first, row.0)
    };
    QUALIFIED.iter().find(fits).map(|row| row.2)
}

fn head(words: &[NameWord]) -> Option<Noun> {
    let phrase = words.split(|word| word.noun == Some(Noun::Preposition)).next()?;
    let has_two_verbs = phrase.iter().filter(|word| word.verb.is_some()).count() > 1;
    let is_noun = |word: &&NameWord| match word.verb {
        _ if word.noun == Some(Noun::Aspect) => false,
        Some(_) => word.may_be_noun && has_two_verbs,
        None => true,
    };
    phrase.iter().rfind(is_noun)?.noun
}

fn add_verbs(clause: &[NameWord], verbs: &mut Vec<Verb>) {
    // In `seek_by_label`, no word is known to say what the tool does.
    let mut phrases = clause.split(|word| word.noun == Some(Noun::Preposition));
    let opens_with_verb = phrases.next().into_iter().flatten().any(|word| word.verb.is_some());
    if !opens_with_verb && clause.iter().all(|word| word.verb.is_none() || word.may_be_noun) {
        return;
    }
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
pub fn split(name: &str) -> String {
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
            | Self::Reset
            | Self::Operate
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
