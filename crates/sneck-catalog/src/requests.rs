//! Web APIs: what a request does, where its credential stands, and how clients learn whom to trust.

use self::Meaning::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Read,
    /// Adds or edits something that can be changed back.
    Change,
    Publish,
    /// Loses data or history.
    Discard,
    /// Is answered with a credential.
    Credential,
    /// The refs in its body say.
    Push,
    /// The query in its body says.
    GraphQl,
}

/// Methods, paths and their meaning. The first row that fits holds; without one, the method says.
/// In a path, `*` is one segment and `**` any number.
pub type Table = &'static [(&'static str, &'static str, Meaning)];

pub const GITHUB_HOSTS: [&str; 2] = ["api.github.com", "uploads.github.com"];
/// Where GitHub Enterprise Server has the same API.
pub const GITHUB_PREFIXES: [&str; 2] = ["api/v3", "api/uploads"];
#[rustfmt::skip]
pub const GITHUB: Table = &[
    ("POST", "graphql", GraphQl),
    ("POST", "markdown markdown/raw repos/*/*/releases/generate-notes", Read),
    ("POST", "**/access_tokens **/registration-token **/remove-token **/generate-jitconfig **/access-token", Credential),
    ("POST PATCH PUT", "repos/*/*/issues/** repos/*/*/labels/** repos/*/*/milestones/** notifications/**", Change),
    ("POST PATCH", "repos/*/*/pulls repos/*/*/pulls/* repos/*/*/pulls/comments/** repos/*/*/pulls/*/comments/** repos/*/*/pulls/*/requested_reviewers", Change),
    ("DELETE", "repos/*/*/issues/*/labels/* repos/*/*/issues/*/assignees repos/*/*/pulls/*/requested_reviewers", Change),
    // Moving a ref may be forced, and a transfer or a renamed branch cannot be taken back from here.
    ("POST PATCH PUT", "repos/*/*/git/refs/*/** repos/*/*/transfer repos/*/*/branches/**/rename", Discard),
    ("POST PATCH PUT", "repos/** orgs/** teams/** user/** gists/** enterprises/** admin/**", Publish),
];

/// On any other host, which may be a forge or a registry under any name.
#[rustfmt::skip]
pub const ANY_HOST: Table = &[
    ("POST", "**/git-upload-pack **/info/lfs/objects/batch **/info/lfs/locks/verify", Read),
    ("POST", "**/git-receive-pack", Push),
    ("POST", "**/graphql", GraphQl),
    ("POST", "-/npm/v1/security/**", Read),
    ("POST PATCH PUT", "repos/*/*/** api/v1/crates/** api/v1/gems legacy", Publish),
];
/// Each change on these publishes a package.
pub const REGISTRY_HOSTS: [&str; 4] =
    ["registry.npmjs.org", "registry.yarnpkg.com", "npm.pkg.github.com", "upload.pypi.org"];

/// How the names of GraphQL's mutations begin that lose something.
pub const LOSING_MUTATIONS: [&str; 4] = ["delete", "destroy", "updateref", "transferrepo"];

/// Each names the file of certificate authorities that some client trusts.
#[rustfmt::skip]
pub const TRUST_VARIABLES: [&str; 12] = [
    "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
    "PIP_CERT", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "DENO_CERT", "NIX_SSL_CERT_FILE",
    "HTTPLIB2_CA_CERTS", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];

/// By its name in lower case. Stores keep the headers with `meta` in their name, and show them again.
pub fn is_credential_header(name: &str) -> bool {
    const ENDINGS: [&str; 8] = [
        "authorization",
        "api-key",
        "apikey",
        "application-key",
        "access-key",
        "auth-key",
        "subscription-key",
        "token",
    ];
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        && !["meta", "idempotency"].iter().any(|word| name.contains(word))
}
