use super::{RuleSide, Wildcard, lower};

/// A shell command, matched against the words of one simple command.
#[derive(Clone, Debug)]
pub(crate) struct CommandPattern {
    program: Wildcard,
    words: Vec<Wildcard>,
    side: RuleSide,
}

impl CommandPattern {
    pub fn new(text: &str, side: RuleSide) -> Result<Self, String> {
        let words = shlex::split(text).ok_or("a quote in this command is never closed")?;
        let is_operator = |word: &str| ["|", "||", "&&", ";", "&", ">", ">>", "<"].contains(&word);
        if words.iter().any(|word| is_operator(word)) && text.split(' ').any(is_operator) {
            return Err("write one simple command: each part of a pipeline or list, and each \
                        redirection, is judged by itself"
                .into());
        }
        let (program, words) = words.split_first().ok_or("the command is empty")?;
        let program = match side {
            RuleSide::Restrict => Wildcard::new(lower(file_name(program))),
            RuleSide::Permit => Wildcard::new(program),
        };
        Ok(Self { program, words: words.iter().map(Wildcard::new).collect(), side })
    }

    /// The words that every matching command holds in some form.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        let operands =
            self.words.iter().map(Wildcard::as_str).filter(|word| !word.starts_with('-'));
        std::iter::once(self.program.as_str()).chain(operands)
    }

    pub fn matches(&self, command: &[String]) -> bool {
        let Some((program, words)) = command.split_first() else { return false };
        match self.side {
            RuleSide::Permit if self.program.as_str() == "*" && self.words.is_empty() => true,
            RuleSide::Permit => self.program.matches(program) && self.matches_exactly(words),
            RuleSide::Restrict => {
                self.program.matches(&lower(file_name(program))) && self.is_among(words)
            }
        }
    }

    /// Word for word, where a lone `*` is any number of words.
    fn matches_exactly(&self, words: &[String]) -> bool {
        let fits = |patterns: &[Wildcard], words: &[String]| {
            patterns.len() == words.len()
                && patterns.iter().zip(words).all(|(pattern, word)| pattern.matches(word))
        };
        let mut runs = self.words.split(|word| word.as_str() == "*");
        let head = runs.next().unwrap_or_default();
        let Some(tail) = runs.next_back() else { return fits(head, words) };
        let middle = || {
            let (first, rest) = words.split_at_checked(head.len())?;
            let (middle, last) = rest.split_at_checked(rest.len().checked_sub(tail.len())?)?;
            (fits(head, first) && fits(tail, last)).then_some(middle)
        };
        let after = |middle| {
            runs.filter(|run| !run.is_empty()).try_fold(middle, |rest: &[String], run| {
                rest.get(
                    rest.windows(run.len()).position(|window| fits(run, window))? + run.len()..,
                )
            })
        };
        middle().and_then(after).is_some()
    }

    /// The options anywhere and the operands in order, with other words between and after them.
    /// Only options and their values may precede the first: `git stash push` is no `git push`.
    fn is_among(&self, words: &[String]) -> bool {
        let is_option = |word: &str| word.starts_with(['-', '+']);
        let mut remaining = words.iter();
        let mut is_first = true;
        self.words.iter().all(|pattern| {
            if pattern.as_str().starts_with('-') {
                return has_option(pattern, words);
            }
            let leads = std::mem::take(&mut is_first);
            if pattern.as_str() == "*" {
                return true;
            }
            let mut follows_option = false;
            for word in remaining.by_ref() {
                if pattern.matches(word) {
                    return true;
                }
                if leads && !is_option(word) && !follows_option {
                    break;
                }
                follows_option = is_option(word);
            }
            false
        })
    }
}

/// `--force` is also in `--force=yes`, and `-rf` in `-fr` and `-r -f`.
fn has_option(option: &Wildcard, words: &[String]) -> bool {
    let is_written = |word: &String| {
        option.matches(word) || word.split_once('=').is_some_and(|(name, _)| option.matches(name))
    };
    let is_bundled =
        |letter| words.iter().filter_map(|word| bundle(word)).any(|all| all.contains(letter));
    words.iter().any(is_written)
        || bundle(option.as_str()).is_some_and(|letters| letters.chars().all(is_bundled))
}

fn bundle(word: &str) -> Option<&str> {
    word.strip_prefix('-').filter(|letters| {
        (1..=5).contains(&letters.len()) && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
    })
}

fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}
