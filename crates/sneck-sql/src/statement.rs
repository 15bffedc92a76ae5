//! The effects of one parsed statement, with all that is nested in it.

use std::convert::Infallible;
use std::fmt::{self, Write as _};
use std::ops::ControlFlow;

use sneck_core::EffectKind::{Delete, Exec, Read, Write};
use sneck_core::{Effect, EffectKind, Tag};
use sqlparser::ast::{
    AlterTableOperation, CopyTarget, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident,
    Insert, MergeAction, ObjectName, OnConflict, OnConflictAction, OnInsert, Query, Select,
    SelectItem, SqliteOnConflict, Statement, TableFactor, Visit, Visitor,
};

use crate::functions::{self, SideEffect};
use crate::{DistinctEffects, is_one_of, sql, unparsed};

/// SQL Server needs no `;` between statements, so `SELECT 1 DELETE FROM t` has no alias in it.
const NEVER_AN_ALIAS: &[&str] = &["delete", "exec", "execute", "kill", "shutdown"];

pub fn describe(statement: &Statement, effects: &mut DistinctEffects) {
    let _ = statement.visit(&mut Describer { effects, only_planned: 0 });
}

struct Describer<'a> {
    effects: &'a mut DistinctEffects,
    /// How many enclosing statements are an `EXPLAIN` that does not run its subject.
    only_planned: usize,
}

const CONTINUE: ControlFlow<Infallible> = ControlFlow::Continue(());

impl Visitor for Describer<'_> {
    type Break = Infallible;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<Infallible> {
        if self.only_planned == 0 {
            self.statement(statement);
        }
        self.only_planned += usize::from(only_plans(statement));
        CONTINUE
    }

    fn post_visit_statement(&mut self, statement: &Statement) -> ControlFlow<Infallible> {
        self.only_planned -= usize::from(only_plans(statement));
        CONTINUE
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Infallible> {
        if !query.locks.is_empty() && self.only_planned == 0 {
            self.add(Write, "lock");
        }
        CONTINUE
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Infallible> {
        if select.into.is_some() && self.only_planned == 0 {
            self.add(Write, "create");
        }
        for item in &select.projection {
            if let SelectItem::ExprWithAlias { alias, .. } = item {
                self.alias(alias);
            }
        }
        CONTINUE
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Infallible> {
        match table {
            TableFactor::Table { name, args: Some(call), .. } => self.function(name, &call.args),
            TableFactor::Table { name, .. } => self.table(name),
            TableFactor::Function { name, args, .. } => self.function(name, args),
            _ => {}
        }
        if let TableFactor::Table { alias: Some(alias), .. }
        | TableFactor::Derived { alias: Some(alias), .. } = table
        {
            self.alias(&alias.name);
        }
        CONTINUE
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<Infallible> {
        if let Expr::Function(function) = expression {
            match &function.args {
                FunctionArguments::List(list) => self.function(&function.name, &list.args),
                _ => self.function(&function.name, &[]),
            }
        }
        CONTINUE
    }
}

impl Describer<'_> {
    fn add(&mut self, kind: EffectKind, verb: &str) {
        self.effects.add(sql(kind, verb));
    }

    fn statement(&mut self, statement: &Statement) {
        let verb = verb(statement);
        self.effects.add(effect_of_verb(&verb));
        match statement {
            Statement::Insert(insert) if overwrites(insert) => self.add(Write, "update"),
            Statement::Merge(merge) => {
                self.add(Write, "update");
                let mut actions = merge.clauses.iter().map(|clause| &clause.action);
                if actions.any(|action| matches!(action, MergeAction::Delete { .. })) {
                    self.add(Delete, "delete");
                }
            }
            Statement::CreateTable(table) if table.or_replace => self.add(Delete, "drop"),
            Statement::CreateDatabase { or_replace: true, .. } => self.add(Delete, "drop"),
            Statement::AlterTable(table) if table.operations.iter().any(drops_data) => {
                self.add(Delete, "drop");
            }
            Statement::CreateFunction(_) | Statement::CreateExtension(_) => {
                self.effects.add(sql(Write, "create").tagged(Tag::Undescribed));
            }
            Statement::Copy { to, target, .. } => self.copy(*to, target),
            Statement::AttachDatabase { database_file_name, .. } => {
                self.attach(literal(database_file_name));
            }
            Statement::AttachDuckDBDatabase { database_path, .. } => {
                self.attach(Some(database_path.value.clone()));
            }
            Statement::Directory { path, .. } => self.effects.add_file(Write, path),
            Statement::Set(set) if changes_the_server(&set.to_string()) => {
                self.effects.add(sql(Write, "set").tagged(Tag::System));
            }
            _ => {}
        }
    }

    fn copy(&mut self, outward: bool, target: &CopyTarget) {
        match target {
            CopyTarget::File { filename } => {
                self.effects.add_file(if outward { Write } else { Read }, filename);
            }
            CopyTarget::Program { .. } => {
                self.effects.add(sql(Exec, "copy").tagged(Tag::Undescribed));
            }
            CopyTarget::Stdin | CopyTarget::Stdout => {}
        }
    }

    fn attach(&mut self, file: Option<String>) {
        let file = file.as_deref().unwrap_or("the attached database");
        if file != ":memory:" {
            self.effects.add_file(Read, file);
            self.effects.add_file(Write, file);
        }
    }

    fn alias(&mut self, alias: &Ident) {
        if alias.quote_style.is_none() && is_one_of(&alias.value, NEVER_AN_ALIAS) {
            self.effects.add(unparsed());
        }
    }

    /// DuckDB reads a file that is named where a table belongs.
    fn table(&mut self, name: &ObjectName) {
        for part in name.0.iter().filter_map(|part| part.as_ident()) {
            let is_string = part.quote_style == Some('\'');
            if part.value.contains('/') || (is_string && part.value.contains('.')) {
                self.effects.add_file(Read, &part.value);
            }
        }
    }

    fn function(&mut self, name: &ObjectName, arguments: &[FunctionArg]) {
        let mut parts = name.0.iter().rev().filter_map(|part| part.as_ident());
        let does = parts.next().and_then(|last| functions::find(&last.value));
        let in_package = parts.any(|package| functions::runs_unseen(&package.value));
        let mut file = |kind, position: usize| {
            let named = match arguments.get(position) {
                Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(argument))) => literal(argument),
                _ => None,
            };
            self.effects.add_file(kind, &named.unwrap_or_else(|| format!("{name}(…)")));
            sql(kind, "call")
        };
        let effect = match does.or(in_package.then_some(SideEffect::RunUnseen)) {
            None => return,
            Some(SideEffect::ReadFile(position)) => file(Read, position),
            Some(SideEffect::WriteFile(position)) => file(Write, position),
            Some(SideEffect::ChangeData) => sql(Write, "call"),
            Some(SideEffect::DeleteData) => sql(Delete, "delete"),
            Some(SideEffect::Administer) => sql(Exec, "call").tagged(Tag::System),
            Some(SideEffect::RunUnseen) => sql(Exec, "call").tagged(Tag::Undescribed),
        };
        self.effects.add(effect);
    }
}

fn effect_of_verb(verb: &str) -> Effect {
    match verb {
        "select" | "show" | "explain" | "describe" | "use" | "begin" | "commit" | "rollback"
        | "savepoint" | "release" | "declare" | "open" | "fetch" | "close" | "prepare"
        | "deallocate" | "print" | "if" | "case" | "while" | "return" | "list" => sql(Read, verb),
        "delete" | "drop" | "truncate" | "remove" => sql(Delete, verb),
        "kill" => sql(Exec, verb).tagged(Tag::System),
        // These run code that is stored elsewhere, or move files in and out of the database.
        "call" | "execute" | "install" | "load" | "unload" | "export" | "put" => {
            sql(Exec, verb).tagged(Tag::Undescribed)
        }
        _ => sql(Write, verb),
    }
}

/// The statement's first word, as sqlparser prints it.
fn verb(statement: &Statement) -> String {
    struct FirstWord(String);
    impl fmt::Write for FirstWord {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.extend(text.chars().take_while(char::is_ascii_alphabetic));
            if text.chars().all(|letter| letter.is_ascii_alphabetic()) {
                Ok(())
            } else {
                Err(fmt::Error)
            }
        }
    }

    if let Statement::Query(_) = statement {
        return "select".into();
    }
    let mut word = FirstWord(String::new());
    let _cut_short = write!(word, "{statement}");
    match word.0.to_ascii_lowercase().as_str() {
        "desc" => "describe",
        "start" => "begin",
        "end" => "commit",
        "exec" => "execute",
        other => other,
    }
    .into()
}

fn only_plans(statement: &Statement) -> bool {
    let Statement::Explain { analyze, options, .. } = statement else { return false };
    let mut options = options.iter().flatten();
    !analyze && !options.any(|option| is_one_of(&option.name.value, &["analyze", "analyse"]))
}

fn overwrites(insert: &Insert) -> bool {
    let upserts = match &insert.on {
        None
        | Some(OnInsert::OnConflict(OnConflict { action: OnConflictAction::DoNothing, .. })) => {
            false
        }
        Some(_) => true,
    };
    upserts
        || insert.replace_into
        || insert.overwrite
        || insert.or == Some(SqliteOnConflict::Replace)
}

fn drops_data(operation: &AlterTableOperation) -> bool {
    matches!(
        operation,
        AlterTableOperation::DropColumn { .. } | AlterTableOperation::DropPartitions { .. }
    )
}

fn changes_the_server(assignment: &str) -> bool {
    assignment
        .split(|character: char| !character.is_ascii_alphabetic())
        .any(|word| is_one_of(word, &["global", "persist"]))
}

fn literal(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Value(value) => value.value.clone().into_string(),
        _ => None,
    }
}
