//! The connection to PostgreSQL, its schema, and the team's keys.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use deadpool_postgres::{Manager, Object, Pool, Runtime};
use refinery_core::{Migration, Runner};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use sha2::{Digest, Sha256};
use sneck_log::SigningKey;
use sneck_log::witness::Witness;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

/// A change of the schema is a new step at the end; a released step is never edited.
const MIGRATIONS: &[(&str, &str)] = &[
    ("V1__team", include_str!("../migrations/V1__team.sql")),
    ("V2__dashboard", include_str!("../migrations/V2__dashboard.sql")),
];
/// Any number would do that other programs in the database do not lock.
const MIGRATION_LOCK: i64 = 0x736e_6563_6b00;
pub(crate) const CONNECTIONS: usize = 16;
const SEARCH_CONNECTIONS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Team {
    pool: Pool,
    /// Apart from the others, so that slow searches hold up no machine.
    searches: Pool,
    /// Zero sets no limit.
    pub(crate) longest_search: Duration,
    /// Signs policies and freezes. Machines pin it.
    pub key: SigningKey,
    pub witness: Witness,
}

impl Team {
    /// Sets up an empty database, and upgrades an older one. `authorities` is a PEM file of the
    /// certificates to trust for it, in place of the system's.
    pub async fn open(url: &str, authorities: Option<&Path>) -> Result<Self> {
        let config = settings(url)?;
        let tls = tls(config.get_ssl_mode(), authorities)?;
        let pool_of = |size, wait| {
            Pool::builder(Manager::new(config.clone(), tls.clone()))
                .max_size(size)
                .runtime(Runtime::Tokio1)
                .wait_timeout(Some(wait))
                .create_timeout(Some(PATIENCE))
                .build()
        };
        let pool = pool_of(CONNECTIONS, PATIENCE)?;
        let mut sql = pool.get().await.context("the database cannot be reached")?;
        sql.batch_execute("SET client_min_messages = warning").await?;
        sql.execute("SELECT pg_advisory_lock($1)", &[&MIGRATION_LOCK]).await?;
        let steps = MIGRATIONS.iter().map(|(name, sql)| Migration::unapplied(name, sql));
        let mut runner = Runner::new(&steps.collect::<Result<Vec<_>, _>>()?).set_grouped(true);
        runner.set_migration_table_name("sneck_migrations");
        runner.run_async(&mut **sql).await.context(
            "the database cannot be upgraded. If a newer sneck-team has used it, upgrade this one",
        )?;
        let [signing, witness] = [sneck_core::random::<32>()?, sneck_core::random()?];
        let first_use = "INSERT INTO team (signing_seed, witness_seed) VALUES ($1, $2)
                         ON CONFLICT DO NOTHING";
        sql.execute(first_use, &[&signing.as_slice(), &witness.as_slice()]).await?;
        sql.execute("SELECT pg_advisory_unlock($1)", &[&MIGRATION_LOCK]).await?;
        let seeds = sql.query_one("SELECT signing_seed, witness_seed FROM team", &[]).await?;
        let seed =
            |column: usize| anyhow::Ok(<[u8; 32]>::try_from(seeds.try_get::<_, &[u8]>(column)?)?);
        Ok(Self {
            key: SigningKey::from_seed(&seed(0)?),
            witness: Witness::from_seed(&seed(1)?),
            searches: pool_of(SEARCH_CONNECTIONS, 4 * PATIENCE)?,
            longest_search: Duration::ZERO,
            pool,
        })
    }

    pub async fn sql(&self) -> Result<Object> {
        Ok(self.pool.get().await?)
    }

    /// Compiling a plan over many partitions would take longer than running it.
    pub(crate) async fn sql_for_search(&self) -> Result<Object> {
        let (sql, limit) = (self.searches.get().await?, self.longest_search.as_millis());
        sql.batch_execute(&format!("SET jit = off; SET statement_timeout = {limit}")).await?;
        Ok(sql)
    }
}

/// Away from this machine, the connection is always encrypted and the certificate checked.
fn settings(url: &str) -> Result<Config> {
    // The driver's error would quote a part of the URL, which may be of its password.
    let mut config: Config = (url.replace("sslmode=verify-full", "sslmode=require"))
        .replace("sslmode=verify-ca", "sslmode=require")
        .parse()
        .map_err(|_| anyhow!("write --database like postgresql://USER:PASSWORD@HOST/DATABASE"))?;
    let is_remote = |host: &Host| matches!(host, Host::Tcp(name) if !sneck_http::is_loopback(name));
    let is_remote = config.get_hosts().iter().any(is_remote)
        || config.get_hostaddrs().iter().any(|address| !address.is_loopback());
    let mode = config.get_ssl_mode();
    ensure!(
        !is_remote || mode != SslMode::Disable,
        "[tls-only] a database away from loopback needs TLS; take out sslmode=disable"
    );
    let is_encrypted = is_remote || mode == SslMode::Require;
    config.ssl_mode(if is_encrypted { SslMode::Require } else { SslMode::Disable });
    config
        .application_name("sneck-team")
        .keepalives_idle(6 * PATIENCE)
        .tcp_user_timeout(6 * PATIENCE);
    Ok(config)
}

fn tls(mode: SslMode, authorities: Option<&Path>) -> Result<MakeRustlsConnect> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(match authorities {
        Some(path) => certificates(path)?,
        None if mode == SslMode::Disable => Vec::new(),
        None => rustls_native_certs::load_native_certs().certs,
    });
    let config = rustls::ClientConfig::builder_with_provider(Arc::new(sneck_http::cryptography()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(MakeRustlsConnect::new(config))
}

pub(crate) fn read_pem(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path);
    Ok(text.with_context(|| format!("cannot read {}", path.display()))?.replace('\u{feff}', ""))
}

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found =
        CertificateDer::pem_slice_iter(read_pem(path)?.as_bytes()).collect::<Result<Vec<_>, _>>();
    let found = found.ok().filter(|found| !found.is_empty());
    found.with_context(|| format!("{} holds no certificate in PEM", path.display()))
}

/// What is stored of a token.
pub(crate) fn hash(secret: &str) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}

/// PostgreSQL has no unsigned integers.
pub(crate) fn count(row: &Row, column: &str) -> Result<u64> {
    Ok(row.try_get::<_, i64>(column)?.try_into()?)
}

/// A machine's own word, made fit for a column that is indexed.
pub(crate) fn storable(text: &str) -> String {
    sneck_core::text::prefix(text, 300).replace('\0', "\u{fffd}")
}
