//! A line's simple commands as they are written, which is how agents' own rules see them.

use crate::MAX_LENGTH;
use crate::syntax::{self, Command, Form, Offset, Part, Redirection, Script, Word};

#[derive(Debug, Default)]
pub struct WrittenCommand {
    pub words: Vec<String>,
    /// The files of its redirections.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

/// `None` if the line holds more than commands, conditions and loops.
pub fn as_written(line: &str) -> Option<Vec<WrittenCommand>> {
    let line = Some(line).filter(|it| it.len() <= MAX_LENGTH)?;
    let mut found = Found::default();
    found.script(&syntax::parse(line, Offset::At(0), 0, false).ok()?)?;
    Some(found.0)
}

#[derive(Default)]
struct Found(Vec<WrittenCommand>);

impl Found {
    fn script(&mut self, script: &Script) -> Option<()> {
        let pipelines = script
            .iter()
            .flat_map(|chain| [&chain.first].into_iter().chain(chain.rest.iter().map(|it| &it.1)));
        pipelines.flat_map(|it| &it.commands).try_for_each(|command| self.command(command))
    }

    fn command(&mut self, command: &Command) -> Option<()> {
        let mut own = WrittenCommand::default();
        match &command.form {
            Form::Simple { assignments, words } | Form::Declaration { words, assignments } => {
                assignments.iter().all(|it| it.subscript.is_none()).then_some(())?;
                self.words(assignments.iter().flat_map(|it| &it.values))?;
                own.words = self.words(words)?;
            }
            Form::Group(script) | Form::Subshell(script) => self.script(script)?,
            Form::If { branches, otherwise } => {
                let scripts = branches.iter().flat_map(|(condition, body)| [condition, body]);
                scripts.chain([otherwise]).try_for_each(|script| self.script(script))?;
            }
            Form::For { words, body, .. } => {
                own.inputs = self.words(words.iter().flatten())?;
                self.script(body)?;
            }
            Form::While { condition, body } => {
                [condition, body].into_iter().try_for_each(|script| self.script(script))?;
            }
            _ => return None,
        }
        for redirect in &command.redirects {
            match &redirect.source {
                Redirection::Read(word) => own.inputs.push(self.word(word)?),
                Redirection::HereString(word) => drop(self.word(word)?),
                Redirection::HereDocument(text) => drop(self.word(text.get()?)?),
                Redirection::Duplicate(word) if word.bare().is_some_and(|it| it.len() == 1) => {}
                Redirection::Replace(word)
                | Redirection::Append(word)
                | Redirection::ReadWrite(word)
                | Redirection::Duplicate(word) => {
                    own.outputs.extend(Some(self.word(word)?).filter(|it| it != "/dev/null"));
                }
            }
        }
        self.0.push(own);
        Some(())
    }

    fn words<'a>(&mut self, words: impl IntoIterator<Item = &'a Word>) -> Option<Vec<String>> {
        words.into_iter().map(|word| self.word(word)).collect()
    }

    /// Without its quotes, and with `$` for each expansion.
    fn word(&mut self, word: &Word) -> Option<String> {
        let mut text = String::new();
        for part in &word.parts {
            match part {
                Part::Bare(own) | Part::Quoted(own) => {
                    text += own;
                    continue;
                }
                Part::Parameter { parameter, .. } => {
                    drop(self.words(parameter.subscript.iter().chain([&parameter.operand]))?);
                }
                Part::Substitution { script, .. } | Part::Process { script, .. } => {
                    self.script(script)?;
                }
                Part::Arithmetic(word) => drop(self.word(word)?),
            }
            text.push('$');
        }
        Some(text)
    }
}
