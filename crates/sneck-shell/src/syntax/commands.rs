//! Lists, pipelines and simple commands.

use std::rc::Rc;

use super::cursor::{Parsed, Parser};
use super::words::{Context, is_name};
use super::{Assignment, Chain, Command, Connector, Form, Pipeline, Script, Word};

const CLOSERS: [&str; 8] = ["then", "else", "elif", "fi", "do", "done", "esac", "}"];
const DECLARATIONS: [&str; 5] = ["export", "declare", "local", "readonly", "typeset"];

impl Parser<'_> {
    pub fn whole(&mut self) -> Parsed<Script> {
        let script = self.list()?;
        self.read_documents()?;
        if self.rest().is_empty() { Ok(script) } else { self.error() }
    }

    /// Commands, up to whatever closes the construct around them.
    pub fn list(&mut self) -> Parsed<Script> {
        let mut script = Script::new();
        loop {
            self.skip_lines()?;
            if self.rest().is_empty() || self.at(")") || self.at_arm_end() || self.at_closer() {
                return Ok(script);
            }
            let mut chain = self.chain()?;
            chain.background = self.eat("&");
            let separated =
                chain.background || self.at("\n") || (!self.at_arm_end() && self.eat(";"));
            script.push(chain);
            if !separated {
                return Ok(script);
            }
        }
    }

    fn at_closer(&self) -> bool {
        CLOSERS.iter().any(|closer| self.at_keyword(closer))
    }

    fn at_arm_end(&self) -> bool {
        self.at(";;") || self.at(";&")
    }

    fn chain(&mut self) -> Parsed<Chain> {
        let mut chain = Chain { first: self.pipeline()?, rest: Vec::new(), background: false };
        while let Some(operator) = self.eat_any(&["&&", "||"]) {
            self.skip_lines()?;
            let connector = if operator == "&&" { Connector::And } else { Connector::Or };
            chain.rest.push((connector, self.pipeline()?));
        }
        Ok(chain)
    }

    fn pipeline(&mut self) -> Parsed<Pipeline> {
        let mut pipeline = Pipeline { negated: false, commands: Vec::new() };
        let start = self.position;
        loop {
            if self.eat_keyword("!") {
                pipeline.negated = !pipeline.negated;
            } else if self.eat_keyword("time") {
                self.skip_blanks();
                self.eat_keyword("-p");
                self.skip_blanks();
                self.eat_keyword("--");
            } else {
                break;
            }
            self.skip_blanks();
        }
        if self.position > start && matches!(self.peek(), None | Some('\n' | ';')) {
            return Ok(pipeline);
        }
        loop {
            pipeline.commands.push(self.nested(Self::command)?);
            self.skip_blanks();
            if self.at("||") || self.eat_any(&["|&", "|"]).is_none() {
                return Ok(pipeline);
            }
            self.skip_lines()?;
        }
    }

    pub fn command(&mut self) -> Parsed<Command> {
        let start = self.position;
        if self.at_closer() || ["in", "]]", "!"].iter().any(|word| self.at_keyword(word)) {
            return self.error();
        }
        if self.eat_keyword("function") {
            self.skip_blanks();
            let name = self.word(Context::Command)?;
            return self.function(&name, start);
        }
        match self.compound()? {
            Some(form) => self.redirected(form, start),
            None => self.simple(),
        }
    }

    fn redirected(&mut self, form: Form, start: usize) -> Parsed<Command> {
        let mut command = Command { form, redirects: Vec::new(), span: self.span_from(start) };
        self.skip_blanks();
        while let Some(redirect) = self.redirect()? {
            command.redirects.push(redirect);
            self.skip_blanks();
        }
        Ok(command)
    }

    fn function(&mut self, name: &Word, start: usize) -> Parsed<Command> {
        let Some(name) = name.bare().map(str::to_owned) else { return self.error() };
        self.skip_blanks();
        let before = self.position;
        if self.eat("(") {
            self.skip_blanks();
            if !self.eat(")") {
                self.position = before;
            }
        }
        self.skip_lines()?;
        let body_start = self.position;
        let Some(form) = self.compound()? else { return self.error() };
        let body = Rc::new(self.redirected(form, body_start)?);
        let form = Form::Function { name, body };
        Ok(Command { form, redirects: Vec::new(), span: self.span_from(start) })
    }

    fn simple(&mut self) -> Parsed<Command> {
        let start = self.position;
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        let mut declares = false;
        let mut span = None;
        loop {
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if !self.at_word() {
                break;
            } else if (words.is_empty() || declares)
                && let Some(assignment) = self.assignment()?
            {
                assignments.push(assignment);
            } else {
                let word = self.word(Context::Command)?;
                declares |= words.is_empty()
                    && word.bare().is_some_and(|name| DECLARATIONS.contains(&name));
                words.push(word);
            }
            span = Some(self.span_from(start));
            self.skip_blanks();
        }
        let Some(span) = span else { return self.error() };
        if let ([name], [], []) = (words.as_slice(), assignments.as_slice(), redirects.as_slice())
            && let Some(inside) = self.rest().strip_prefix('(')
            && inside.trim_start_matches([' ', '\t']).starts_with(')')
        {
            return self.function(name, start);
        }
        let form = if declares {
            Form::Declaration { words, assignments }
        } else {
            Form::Simple { assignments, words }
        };
        Ok(Command { form, redirects, span })
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let start = self.position;
        let name = self.take_while(|next| next.is_ascii_alphanumeric() || next == '_').to_owned();
        let subscript = if is_name(&name) && !self.posix && self.at_assigned_subscript() {
            self.subscript()?
        } else {
            None
        };
        let operators: &[_] = if self.posix { &["="] } else { &["=", "+="] };
        let Some(operator) = self.eat_any(operators).filter(|_| is_name(&name)) else {
            if subscript.is_some() {
                return self.error();
            }
            self.position = start;
            return Ok(None);
        };
        let array = self.eat("(");
        let mut values = Vec::new();
        if array {
            self.skip_lines()?;
            while !self.eat(")") {
                values.push(self.word(Context::Command)?);
                self.skip_lines()?;
            }
        } else {
            values.push(if self.at_word() {
                self.word(Context::Command)?
            } else {
                Word::default()
            });
        }
        let (append, span) = (operator == "+=", self.span_from(start));
        Ok(Some(Assignment { name, subscript, append, array, values, span }))
    }

    fn at_assigned_subscript(&self) -> bool {
        let Some(inside) = self.rest().strip_prefix('[') else { return false };
        let after = inside.split_once([']', '\n', ';']).map_or("", |(_, after)| after);
        let after = after.trim_start_matches([']', '}']);
        after.starts_with('=') || after.starts_with("+=")
    }
}
