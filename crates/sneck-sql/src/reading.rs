//! The text as one dialect reads it.

use std::collections::BTreeSet;

use sneck_core::EffectKind;
use sqlparser::dialect::Dialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace};

use crate::{DistinctEffects, functions, is_one_of, pragma, statement};

/// `1 + 1 + ...` is a tree as deep as it is long, and sqlparser copies and drops trees by
/// recursion. Each level takes at least one keyword or operator, so their count bounds the stack.
const MAX_OPERATORS: usize = 50_000;
const STACK_PER_OPERATOR: usize = 4096;

const STATEMENT_WORDS: &[&str] = &[
    "alter", "attach", "begin", "call", "copy", "create", "dbcc", "declare", "delete", "do",
    "drop", "exec", "execute", "explain", "grant", "insert", "install", "kill", "load", "merge",
    "pragma", "prepare", "rename", "replace", "revoke", "select", "set", "shutdown", "truncate",
    "update", "vacuum", "with",
];

pub struct Reading {
    /// Of the statements that parsed.
    pub effects: DistinctEffects,
    pub complete: bool,
    /// Where this dialect sees a further statement, a risky function or a comment that runs.
    pub hazards: BTreeSet<Location>,
}

impl Reading {
    pub fn new(dialect: &dyn Dialect, text: &str) -> Self {
        let mut tokens = Vec::new();
        let tokenized =
            Tokenizer::new(dialect, text).tokenize_with_location_into_buf(&mut tokens).is_ok();
        let mut reading =
            Self { effects: DistinctEffects::default(), complete: false, hazards: BTreeSet::new() };
        let runs_a_comment = reading.note_hazards(&tokens);
        let operators = most_operators_in_a_statement(&tokens);
        if operators <= MAX_OPERATORS {
            let stack = operators * STACK_PER_OPERATOR;
            let parser = Parser::new(dialect).with_tokens_with_locations(tokens);
            let parsed = stacker::maybe_grow(stack, stack + (1 << 20), || reading.parse(parser));
            reading.complete = tokenized && parsed && !runs_a_comment;
        }
        reading
    }

    /// `Parser::parse_statements` would stop at a stray `END`, and keep nothing after an error.
    fn parse(&mut self, mut parser: Parser<'_>) -> bool {
        loop {
            while parser.consume_token(&Token::SemiColon) {}
            if parser.peek_token_ref().token == Token::EOF {
                return true;
            }
            if parser.parse_keyword(Keyword::PRAGMA) {
                let Some(effect) = pragma::parse(&mut parser) else { return false };
                self.effects.add(effect);
            } else {
                let Ok(parsed) = parser.parse_statement() else { return false };
                statement::describe(&parsed, &mut self.effects);
            }
            if !matches!(parser.peek_token_ref().token, Token::SemiColon | Token::EOF) {
                return false;
            }
        }
    }

    /// Returns whether this dialect skipped a comment that MySQL or MariaDB would run.
    fn note_hazards(&mut self, tokens: &[TokenWithSpan]) -> bool {
        let mut runs_a_comment = false;
        let mut previous: Option<&TokenWithSpan> = None;
        for current in tokens {
            if let Token::Whitespace(space) = &current.token {
                runs_a_comment |= matches!(space, Whitespace::MultiLineComment(comment)
                    if comment.starts_with('!') || comment.starts_with("M!"));
                continue;
            }
            let Some(before) = previous.replace(current) else { continue };
            let is_hazard = match (&before.token, &current.token) {
                (Token::SemiColon, Token::Word(word)) => is_one_of(&word.value, STATEMENT_WORDS),
                (Token::Word(word), Token::LParen) => functions::find(&word.value).is_some(),
                (
                    Token::Word(word),
                    Token::SingleQuotedString(file) | Token::DoubleQuotedString(file),
                ) if is_one_of(&word.value, &["outfile", "dumpfile"]) => {
                    self.effects.add_file(EffectKind::Write, file);
                    true
                }
                _ => false,
            };
            if is_hazard {
                self.hazards.insert(current.span.start);
            }
        }
        runs_a_comment
    }
}

fn most_operators_in_a_statement(tokens: &[TokenWithSpan]) -> usize {
    let may_deepen = |token: &&TokenWithSpan| match &token.token {
        Token::Word(word) => {
            !matches!(word.keyword, Keyword::NULL | Keyword::TRUE | Keyword::FALSE)
        }
        Token::Whitespace(_)
        | Token::Comma
        | Token::LParen
        | Token::RParen
        | Token::Number(..)
        | Token::SingleQuotedString(_) => false,
        _ => true,
    };
    tokens
        .split(|token| token.token == Token::SemiColon)
        .map(|statement| statement.iter().filter(may_deepen).count())
        .max()
        .unwrap_or(0)
}
