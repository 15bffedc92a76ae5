#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("{0}")]
    Malformed(String),
    #[error(
        "a newer sneck wrote the database (schema version {found}; this one reads up to \
         {latest}). Upgrade sneck, or restore a backup that this one made"
    )]
    NewerSchema { found: usize, latest: usize },
    #[error("the database cannot be upgraded, and is left as it was: {0}")]
    Migration(String),
    #[error("the passphrase is wrong")]
    WrongPassphrase,
    #[error("the database cannot be read: {0}")]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl From<rusqlite_migration::Error> for LogError {
    fn from(error: rusqlite_migration::Error) -> Self {
        Self::Migration(match error {
            // Its own message quotes the whole step.
            rusqlite_migration::Error::RusqliteError { err, .. } => err.to_string(),
            other => other.to_string(),
        })
    }
}

pub(crate) fn malformed(what: impl Into<String>) -> LogError {
    LogError::Malformed(what.into())
}
