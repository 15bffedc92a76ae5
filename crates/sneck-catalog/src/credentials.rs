//! Where programs keep credentials. Agents' logins stand with their agents.

use crate::Paths;
use crate::variables::Variable;

#[derive(Debug)]
pub struct CredentialStore {
    pub name: &'static str,
    pub paths: Paths,
    pub moved_by: &'static [Variable],
    /// Its file also holds settings, such as a registry's address, that a program needs.
    pub has_settings: bool,
}

const fn store(name: &'static str, paths: Paths, moved_by: &'static [Variable]) -> CredentialStore {
    CredentialStore { name, paths, moved_by, has_settings: false }
}

impl CredentialStore {
    const fn with_settings(self) -> Self {
        Self { has_settings: true, ..self }
    }
}

#[rustfmt::skip]
pub static CREDENTIAL_STORES: &[CredentialStore] = &[
    store("environment files", &["**/.env", "**/.env.*", "**/*.env", "**/.envrc", "**/.dev.vars"], &[]),
    store("key files", &[
        "**/*.pem", "**/*.key", "**/*.p12", "**/*.pfx", "**/*.p8", "**/*.ppk", "**/*.jks",
        "**/*.keystore", "**/*.kdbx", "**/*.keychain-db",
    ], &[]),
    store("SSH", &[
        "~/.ssh", "**/.ssh", "**/id_rsa", "**/id_dsa", "**/id_ecdsa", "**/id_ed25519",
        "**/id_ecdsa_sk", "**/id_ed25519_sk", "/etc/ssh/ssh_host_*_key",
    ], &[]),
    store("GnuPG", &["**/.gnupg"], &[Variable::new("GNUPGHOME", "~/.gnupg")]),
    store("pass", &["**/.password-store"], &[Variable::new("PASSWORD_STORE_DIR", "~/.password-store")]),
    store("1Password", &["~/.config/op"], &[Variable::new("OP_CONFIG_DIR", "~/.config/op")]),
    store("SOPS", &["~/.config/sops/age", "~/Library/Application Support/sops/age", "~/AppData/Roaming/sops/age"], &[Variable::new("SOPS_AGE_KEY_FILE", "~/.config/sops/age/keys.txt")]),
    store("Vault", &["**/.vault-token"], &[]),
    store("netrc", &["**/.netrc", "~/_netrc"], &[Variable::new("NETRC", "~/.netrc")]),
    // The key that signs mandates, and secrets that stay with the user under a system gate
    store("sneck", &["**/principal.json", "**/principal-key.json", "**/principal_key.json", "~/.sneck/logins", "~/.sneck/secrets", "~/.sneck/undo"], &[]),

    store("AWS", &["~/.aws", "**/.aws/credentials", "**/.aws/sso", "**/.aws/cli", "**/.aws/login"], &[
        Variable::new("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        Variable::new("AWS_CONFIG_FILE", "~/.aws/config"),
        Variable::new("AWS_WEB_IDENTITY_TOKEN_FILE", "~/.aws/credentials"),
    ]),
    store("Google Cloud", &[
        "~/.config/gcloud", "~/AppData/Roaming/gcloud",
        "**/credentials.json", "**/service-account*.json", "**/client_secret*.json",
    ], &[
        Variable::new("CLOUDSDK_CONFIG", "~/.config/gcloud"),
        Variable::new("GOOGLE_APPLICATION_CREDENTIALS", "~/.config/gcloud/application_default_credentials.json"),
    ]),
    store("Azure", &["~/.azure"], &[Variable::new("AZURE_CONFIG_DIR", "~/.azure")]),
    store("Oracle Cloud", &["~/.oci"], &[Variable::new("OCI_CLI_CONFIG_FILE", "~/.oci/config")]),
    store("DigitalOcean", &["~/.config/doctl"], &[]),
    store("Fly.io", &["~/.fly/config.yml"], &[]),
    store("Netlify", &["~/.config/netlify/config.json", "~/Library/Preferences/netlify/config.json"], &[]),
    store("Vercel", &["~/.local/share/com.vercel.cli/auth.json", "~/Library/Application Support/com.vercel.cli/auth.json"], &[]),
    store("Cloudflare", &["~/.wrangler/config", "~/.config/.wrangler/config", "~/Library/Preferences/.wrangler/config"], &[]),
    store("Firebase", &["~/.config/configstore/firebase-tools.json"], &[]),
    store("Stripe", &["~/.config/stripe/config.toml"], &[]),
    store("Kaggle", &["~/.kaggle/kaggle.json", "~/.config/kaggle/kaggle.json"], &[]),
    store("Databricks", &["~/.databrickscfg"], &[Variable::new("DATABRICKS_CONFIG_FILE", "~/.databrickscfg")]),
    store("boto", &["**/.boto"], &[Variable::new("BOTO_CONFIG", "~/.boto")]),
    store("s3cmd", &["~/.s3cfg"], &[Variable::new("S3CMD_CONFIG", "~/.s3cfg")]),
    store("rclone", &["~/.config/rclone"], &[Variable::new("RCLONE_CONFIG", "~/.config/rclone/rclone.conf")]),
    store("Terraform", &["~/.terraformrc", "~/.terraform.d/credentials*"], &[Variable::new("TF_CLI_CONFIG_FILE", "~/.terraformrc")]),
    store("Pulumi", &["~/.pulumi/credentials*"], &[Variable::new("PULUMI_HOME", "~/.pulumi")]),
    store("Kubernetes", &["~/.kube/config", "/etc/kubernetes/*.conf", "/etc/rancher/k3s/k3s.yaml"], &[
        Variable::new("KUBECONFIG", "~/.kube/config").list(),
    ]),
    store("Docker", &["~/.docker/config.json"], &[Variable::new("DOCKER_CONFIG", "~/.docker")]).with_settings(),
    store("Podman", &["~/.config/containers/auth.json"], &[Variable::new("REGISTRY_AUTH_FILE", "~/.config/containers/auth.json")]),

    store("PostgreSQL", &["**/.pgpass", "~/AppData/Roaming/postgresql/pgpass.conf"], &[Variable::new("PGPASSFILE", "~/.pgpass")]),
    store("MySQL", &["~/.my.cnf", "~/.mylogin.cnf"], &[]),

    store("git", &["**/.git-credentials", "~/.config/git/credentials"], &[]),
    store("GitHub", &["~/.config/gh/hosts.yml", "~/.config/hub", "~/AppData/Roaming/GitHub CLI/hosts.yml"], &[Variable::new("GH_CONFIG_DIR", "~/.config/gh")]),
    store("GitLab", &["~/.config/glab-cli"], &[Variable::new("GLAB_CONFIG_DIR", "~/.config/glab-cli")]),

    store("npm", &["~/.npmrc"], &[
        Variable::new("NPM_CONFIG_USERCONFIG", "~/.npmrc"),
        Variable::new("npm_config_userconfig", "~/.npmrc"),
    ]).with_settings(),
    store("pnpm", &["~/.config/pnpm/auth.ini"], &[]).with_settings(),
    store("Yarn", &["~/.yarnrc.yml"], &[]).with_settings(),
    store("Maven", &["~/.m2/settings.xml"], &[]).with_settings(),
    store("Maven's master password", &["~/.m2/settings-security.xml"], &[]),
    store("Gradle", &["~/.gradle/gradle.properties"], &[Variable::new("GRADLE_USER_HOME", "~/.gradle")]).with_settings(),
    store("PyPI", &["**/.pypirc"], &[]).with_settings(),
    store("uv", &["~/.local/share/uv/credentials"], &[]),
    store("Poetry", &["~/.config/pypoetry/auth.toml", "~/Library/Application Support/pypoetry/auth.toml"], &[Variable::new("POETRY_CONFIG_DIR", "~/.config/pypoetry")]),
    store("Cargo", &["~/.cargo/credentials*", "~/.cargo/credentials", "~/.cargo/credentials.toml"], &[
        Variable::new("CARGO_HOME", "~/.cargo/credentials").below("credentials"),
        Variable::new("CARGO_HOME", "~/.cargo/credentials.toml").below("credentials.toml"),
    ]),
    store("RubyGems", &["~/.gem/credentials*"], &[]),
    store("Composer", &["~/.composer/auth.json", "~/.config/composer/auth.json"], &[Variable::new("COMPOSER_HOME", "~/.composer")]),
    store("Hugging Face", &["~/.cache/huggingface/token", "~/.cache/huggingface/stored_tokens"], &[
        Variable::new("HF_HOME", "~/.cache/huggingface"),
        Variable::new("HF_TOKEN_PATH", "~/.cache/huggingface/token"),
    ]),

    store("browsers", &[
        "~/.mozilla/firefox", "~/.config/google-chrome", "~/.config/chromium", "~/Library/Cookies",
        "~/Library/Application Support/Google/Chrome", "~/Library/Application Support/Firefox",
        "~/Library/Application Support/BraveSoftware", "~/Library/Application Support/Microsoft Edge",
        "~/Library/Application Support/Arc", "~/Library/Containers/com.apple.Safari",
        "~/AppData/Local/Google/Chrome/User Data", "~/AppData/Local/Microsoft/Edge/User Data",
        "~/AppData/Roaming/Mozilla/Firefox", "~/AppData/Local/BraveSoftware", "~/AppData/Roaming/Opera Software",
        "~/AppData/Local/Vivaldi/User Data", "~/Library/Application Support/com.operasoftware.Opera",
        "~/Library/Application Support/Vivaldi", "~/.config/BraveSoftware", "~/.config/microsoft-edge",
        "~/.config/opera", "~/.config/vivaldi", "~/snap/firefox/common/.mozilla",
    ], &[]),
    store("the system", &[
        "~/.local/share/keyrings", "~/Library/Keychains", "/etc/shadow", "/etc/shadow-", "/etc/gshadow",
        "/etc/master.passwd", "/etc/ssl/private", "/run/secrets", "/var/run/secrets", "/proc/*/environ",
        "/Library/Keychains", "/var/db/SystemKey", "/var/db/dslocal",
        "~/AppData/Roaming/Microsoft/Credentials", "~/AppData/Local/Microsoft/Credentials",
        "~/AppData/Roaming/Microsoft/Protect", "/c/Windows/System32/config",
    ], &[]),
];

/// The variable in which a host's own programs look for its token.
#[rustfmt::skip]
pub const TOKEN_VARIABLES: &[(&str, &str)] = &[
    ("github.com", "GH_TOKEN"), ("api.github.com", "GH_TOKEN"), ("gitlab.com", "GITLAB_TOKEN"),
    ("huggingface.co", "HF_TOKEN"), ("crates.io", "CARGO_REGISTRY_TOKEN"),
    ("api.openai.com", "OPENAI_API_KEY"), ("api.anthropic.com", "ANTHROPIC_API_KEY"),
    ("api.cloudflare.com", "CLOUDFLARE_API_TOKEN"), ("api.stripe.com", "STRIPE_API_KEY"),
    ("api.digitalocean.com", "DIGITALOCEAN_ACCESS_TOKEN"), ("sentry.io", "SENTRY_AUTH_TOKEN"),
];

/// Package managers' settings, which now and then hold a token too.
#[rustfmt::skip]
pub const REGISTRY_SETTINGS: Paths = &[
    "~/.config/pip/pip.conf", "~/.pip/pip.conf", "~/Library/Application Support/pip/pip.conf", "/etc/pip.conf",
    "~/.config/uv/uv.toml", "~/.condarc", "~/.cargo/config.toml", "~/.cargo/config", "~/.config/go/env",
    "~/.yarnrc", "~/.bunfig.toml", "~/.config/.bunfig.toml", "~/.config/pnpm/rc", "~/.gemrc",
    "~/.config/pnpm/config.yaml",
    "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc",
];

/// What only looks like a part of a store.
#[rustfmt::skip]
pub const NOT_CREDENTIALS: Paths = &[
    "**/*.pub", "**/*.example", "**/*.sample", "**/*.template", "**/*.tmpl", "**/*.dist",
    "**/*.defaults", "**/*.schema", "**/*.d.ts", "**/example.env", "**/sample.env", "**/template.env",
    "**/cacert.pem", "**/cert.pem", "**/chain.pem", "**/fullchain.pem", "**/ca.pem", "**/ca-bundle.pem",
    "**/public.pem", "**/pubkey.pem", "**/public.key", "**/pub.key",
    "/etc/ssl/certs", "/usr/share/ca-certificates",
    // A Python environment named .env
    "**/.env/bin", "**/.env/lib", "**/.env/lib64", "**/.env/include", "**/.env/pyvenv.cfg",
];

/// Names that often hold secrets, and too often do not for a question.
#[rustfmt::skip]
pub(crate) const LIKELY_FILES: Paths = &[
    "**/.docker/config.json", "**/.npmrc", "**/.my.cnf", "**/.s3cfg", "**/.terraformrc",
    "**/.databrickscfg", "**/*credentials", "**/*credentials.json", "**/*credentials.toml",
    "**/*secrets.json", "**/*secrets.yaml", "**/*secrets.yml", "**/*secrets.toml", "**/*.tfvars",
    "**/token", "**/*-token", "**/environ",
];

pub(crate) const LIKELY_FOLDERS: Paths =
    &["**/.aws", "**/.azure", "**/.kube", "**/.secrets", "**/.config/gcloud", "**/.config/gh"];

/// Private, yet without a secret.
pub(crate) const NO_SECRETS: Paths = &["**/known_hosts", "**/authorized_keys"];
