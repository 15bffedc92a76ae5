//! Built-in functions that do more than compute a value.

#[derive(Clone, Copy)]
pub enum SideEffect {
    /// The file is the argument at this position.
    ReadFile(usize),
    WriteFile(usize),
    ChangeData,
    DeleteData,
    /// Acts on the server or on other sessions.
    Administer,
    /// Runs SQL or code given as text, or reaches another machine.
    RunUnseen,
}

/// A name that ends in `*` is a prefix.
#[rustfmt::skip]
const FUNCTIONS: &[(SideEffect, &[&str])] = &[
    (SideEffect::ReadFile(0), &[
        "file", "fsdir", "glob", "load_file", "lo_import", "parquet_scan", "pg_ls_dir",
        "pg_read_binary_file", "pg_read_file", "pg_stat_file", "read_blob", "read_csv*",
        "read_json*", "read_ndjson*", "read_parquet", "read_text", "read_xlsx", "readfile",
        "sniff_csv", "sqlite_scan", "zipfile",
    ]),
    (SideEffect::WriteFile(0), &["pg_file_rename", "pg_file_unlink", "pg_file_write", "writefile"]),
    (SideEffect::WriteFile(1), &["lo_export"]),
    (SideEffect::ChangeData, &[
        "get_lock", "lo_creat*", "lo_from_bytea", "lo_put", "lo_truncate*", "lowrite", "nextval",
        "pg_advisory_*", "pg_logical_emit_message", "pg_notify", "pg_try_advisory_*",
        "set_config", "setval",
    ]),
    (SideEffect::DeleteData, &["drop_chunks", "dropgeometry*", "lo_unlink"]),
    (SideEffect::Administer, &[
        "pg_backup_*", "pg_cancel_backend", "pg_create_*", "pg_drop_replication_slot",
        "pg_logical_slot_get_*", "pg_promote", "pg_reload_conf", "pg_replication_*",
        "pg_rotate_logfile", "pg_start_backup", "pg_stat_reset*", "pg_stop_backup",
        "pg_switch_wal", "pg_terminate_backend", "pg_wal_replay_*", "system$abort_*",
        "system$cancel_*",
    ]),
    (SideEffect::RunUnseen, &[
        "azureblobstorage", "crosstab*", "dblink*", "edit", "eval", "exec", "executable",
        "execute", "external_query", "fts3_tokenizer", "getenv", "http", "http_*", "jdbc",
        "load_extension", "mysql", "mysql_execute", "odbc", "opendatasource", "openquery",
        "openrowset", "postgres_execute", "postgresql", "query", "query_to_xml*", "remote",
        "remotesecure", "s3", "s3cluster", "sys_eval", "sys_exec", "ts_rewrite", "ts_stat", "url",
        "xp_*",
    ]),
];

/// Packages and schemas whose every function is of the `RunUnseen` kind.
const UNSEEN_PACKAGES: &[&str] = &[
    "aws_lambda",
    "aws_s3",
    "cron",
    "dbms_java",
    "dbms_scheduler",
    "dbms_sql",
    "dbms_xmlgen",
    "utl_*",
];

pub fn find(name: &str) -> Option<SideEffect> {
    // PostgreSQL can spell any name with escapes: U&"pg_read_fil\0065".
    if name.contains('\\') {
        return Some(SideEffect::RunUnseen);
    }
    FUNCTIONS.iter().find(|(_, names)| matches(names, name)).map(|(does, _)| *does)
}

pub fn runs_unseen(package: &str) -> bool {
    matches(UNSEEN_PACKAGES, package)
}

fn matches(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(stem) => name.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem)),
        None => pattern.eq_ignore_ascii_case(name),
    })
}
