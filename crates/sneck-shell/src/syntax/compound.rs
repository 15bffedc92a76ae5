//! Groups, conditionals and loops.

use super::cursor::{Parsed, Parser};
use super::words::Context;
use super::{Chain, Command, Form, Pipeline, Script};

fn script_of(command: Command, background: bool) -> Script {
    let first = Pipeline { negated: false, commands: vec![command] };
    vec![Chain { first, rest: Vec::new(), background }]
}

impl Parser<'_> {
    pub fn compound(&mut self) -> Parsed<Option<Form>> {
        let arithmetic = if self.posix { None } else { self.arithmetic()? };
        let form = if let Some(expression) = arithmetic {
            Form::Arithmetic(expression)
        } else if self.eat("(") {
            let body = self.body()?;
            self.require(")")?;
            Form::Subshell(body)
        } else if self.eat_keyword("{") {
            Form::Group(self.body_until("}")?)
        } else if self.eat_keyword("if") {
            self.conditional()?
        } else if self.eat_keyword("while") || self.eat_keyword("until") {
            Form::While { condition: self.body_until("do")?, body: self.body_until("done")? }
        } else if self.eat_keyword("for") || self.eat_keyword("select") {
            self.for_loop()?
        } else if self.eat_keyword("case") {
            self.case()?
        } else if self.eat_keyword("[[") {
            self.test()?
        } else if self.eat_keyword("coproc") {
            self.skip_blanks();
            Form::Group(script_of(self.nested(Self::command)?, true))
        } else {
            return Ok(None);
        };
        Ok(Some(form))
    }

    fn body(&mut self) -> Parsed<Script> {
        let body = self.list()?;
        if body.is_empty() { self.error() } else { Ok(body) }
    }

    fn body_until(&mut self, closer: &str) -> Parsed<Script> {
        let body = self.body()?;
        self.require_keyword(closer)?;
        Ok(body)
    }

    fn conditional(&mut self) -> Parsed<Form> {
        let mut branches = vec![(self.body_until("then")?, self.body()?)];
        while self.eat_keyword("elif") {
            branches.push((self.body_until("then")?, self.body()?));
        }
        let otherwise = if self.eat_keyword("else") { self.body()? } else { Script::new() };
        self.require_keyword("fi")?;
        Ok(Form::If { branches, otherwise })
    }

    fn for_loop(&mut self) -> Parsed<Form> {
        self.skip_blanks();
        if let Some(header) = self.arithmetic()? {
            let span = header.span.clone();
            let header = Command { form: Form::Arithmetic(header), redirects: Vec::new(), span };
            return Ok(Form::While {
                condition: script_of(header, false),
                body: self.loop_body()?,
            });
        }
        let name = self.word(Context::Command)?;
        let Some(name) = name.bare().map(str::to_owned) else { return self.error() };
        self.skip_lines()?;
        let mut words = None;
        if self.eat_keyword("in") {
            let words = words.insert(Vec::new());
            self.skip_blanks();
            while self.at_word() {
                words.push(self.word(Context::Command)?);
                self.skip_blanks();
            }
        }
        Ok(Form::For { name, words, body: self.loop_body()? })
    }

    fn loop_body(&mut self) -> Parsed<Script> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        if self.eat_keyword("{") {
            return self.body_until("}");
        }
        self.require_keyword("do")?;
        self.body_until("done")
    }

    fn case(&mut self) -> Parsed<Form> {
        self.skip_blanks();
        let subject = self.word(Context::Command)?;
        self.skip_lines()?;
        self.require_keyword("in")?;
        self.skip_lines()?;
        let mut arms = Vec::new();
        while !self.eat_keyword("esac") {
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                self.skip_blanks();
                patterns.push(self.word(Context::Command)?);
                self.skip_blanks();
            }
            self.require(")")?;
            arms.push((patterns, self.list()?));
            if self.eat_any(&[";;&", ";;", ";&"]).is_none() && !self.at_keyword("esac") {
                return self.error();
            }
            self.skip_lines()?;
        }
        Ok(Form::Case { subject, arms })
    }

    /// The words of `[[ ... ]]`. Its operators have no effects, so they are not kept.
    fn test(&mut self) -> Parsed<Form> {
        let mut words = Vec::new();
        let mut context = Context::Command;
        loop {
            self.skip_lines()?;
            if self.eat_keyword("]]") {
                return Ok(Form::Test(words));
            }
            if !self.at_word()
                && context == Context::Command
                && self.eat_any(&["&&", "||", "(", ")", "<", ">"]).is_some()
            {
                continue;
            }
            let word = self.word(context)?;
            context = match word.bare() {
                Some("=~") => Context::Regex,
                Some("==" | "=" | "!=") => Context::Pattern,
                _ => Context::Command,
            };
            words.push(word);
        }
    }
}
