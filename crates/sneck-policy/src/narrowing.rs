//! How to narrow a recursive read that meets a rule only on its way down.

use sneck_core::{Effect, EffectKind, GitAnswer, Tag};

use crate::held;
use crate::index::CompiledRule;
use crate::pattern::Obstacle;
use crate::prepared::{PreparedAction, Subject};
use crate::shown::shown;

const MOST_NAMES: usize = 8;

pub(crate) fn advice(
    rule: &CompiledRule,
    prepared: &PreparedAction<'_>,
    subject: &Subject<'_>,
) -> Option<String> {
    let effect = Some(subject.effect).filter(|effect| effect.kind == EffectKind::Read)?;
    let paths = rule.matcher.paths.as_ref()?;
    let mut obstacles = paths.obstacles(subject.place.as_ref()?, prepared.surroundings)?;
    obstacles.dedup();
    let is_fit_to_show = obstacles.len() <= MOST_NAMES && obstacles.iter().all(is_plain);
    let is_changing = effect.path()?.git.as_ref().is_some_and(|read| read.is_changing);
    let cause = match held::answer(&rule.matcher, subject) {
        _ if is_changing => {
            "Another part of this command line may change what git holds, so run the parts apart"
                .into()
        }
        Some(GitAnswer::Holds(file)) => format!("Git can print {}", shown(file)),
        Some(GitAnswer::Unknown) => "sneck could not learn which files git can print here".into(),
        _ => "The rule is about what may lie below".into(),
    };
    let advice =
        format!("{cause}. {} narrower paths", if is_changing { "Or name" } else { "Name" });
    let words = skipping(effect, &obstacles).filter(|_| is_fit_to_show).unwrap_or_default();
    let for_names = if effect.has(Tag::Listing) {
        " If the names there are no secret, a person can give the rule `unless: [{ tags: [listing] }]`."
    } else {
        ""
    };
    Some(format!("{advice}{words}.{for_names}"))
}

/// A project's rule supplies the name, which must stay one word in a command and in a sentence.
fn is_plain(obstacle: &Obstacle) -> bool {
    obstacle.name.len() <= 64
        && obstacle.name.chars().all(|next| next.is_alphanumeric() || "*.-_+@".contains(next))
}

/// The words with which the effect's program skips the obstacles.
fn skipping(effect: &Effect, obstacles: &[Obstacle]) -> Option<String> {
    let words = |folder: &str, file: &str| {
        let of = |Obstacle { name, as_file, as_folder }: &Obstacle| {
            let forms = [as_folder.then_some(folder), as_file.then_some(file)];
            let mut words: Vec<_> =
                forms.into_iter().flatten().map(|form| form.replace("NAME", name)).collect();
            words.dedup();
            words
        };
        obstacles.iter().flat_map(of).collect::<Vec<_>>().join(" ")
    };
    Some(match effect.command.first()?.rsplit('/').next()? {
        "grep" | "egrep" | "fgrep" | "ggrep" => format!(
            ", or use `-r` with common options and end them with `{}`",
            words("--exclude-dir='NAME'", "--exclude='NAME'")
        ),
        "rg" => format!(
            ", or use common options and end them with `{}`",
            words("-g '!NAME'", "-g '!NAME'")
        ),
        "git" => format!(" after `--`, or there write `. {}`", words("':!*NAME/*'", "':!*NAME'")),
        _ => return None,
    })
}
