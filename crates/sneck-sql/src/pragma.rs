//! SQLite's `PRAGMA`, of which sqlparser refuses the usual forms, such as `table_info(users)`.

use sneck_core::{Effect, EffectKind};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use crate::{is_one_of, sql};

/// Any other pragma takes its argument as a new value.
const READS_WITH_AN_ARGUMENT: &[&str] = &[
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
];

const WRITES_WITHOUT_ONE: &[&str] = &["incremental_vacuum", "optimize", "wal_checkpoint"];

/// Reads what follows the word `PRAGMA`.
pub fn parse(parser: &mut Parser<'_>) -> Option<Effect> {
    let full_name = parser.parse_object_name(false).ok()?;
    let name = &full_name.0.last()?.as_ident()?.value;
    let parenthesized = parser.consume_token(&Token::LParen);
    let writes = if parenthesized || parser.consume_token(&Token::Eq) {
        let _signed = parser.consume_token(&Token::Minus) || parser.consume_token(&Token::Plus);
        let is_value = matches!(
            parser.next_token().token,
            Token::Word(_) | Token::Number(..) | Token::SingleQuotedString(_)
        );
        if !is_value || (parenthesized && !parser.consume_token(&Token::RParen)) {
            return None;
        }
        !is_one_of(name, READS_WITH_AN_ARGUMENT)
    } else {
        is_one_of(name, WRITES_WITHOUT_ONE)
    };
    Some(sql(if writes { EffectKind::Write } else { EffectKind::Read }, "pragma"))
}
