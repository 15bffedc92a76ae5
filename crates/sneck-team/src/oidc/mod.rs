//! Signing in by OpenID Connect: the authorization code flow, with PKCE.
//!
//! The browser's tab keeps the state and the verifier meanwhile, so any copy of the server can
//! finish what another began. The ID token comes straight from the token endpoint over TLS, which
//! stands in for its signature (OpenID Connect Core, 3.1.3.7). Everything here blocks.

mod claims;

use anyhow::{Context, Result, ensure};
use claims::{Claims, IdToken, Who};
use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
    BasicTokenType,
};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, ExtraTokenFields, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    StandardRevocableToken, StandardTokenResponse, TokenResponse, TokenUrl,
};
use reqwest::{Method, Url};
use serde::{Deserialize, Serialize};
use sneck_oauth::{Web, explain, trusted};

use crate::database::{hash, storable};
use crate::people::Role;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Signing in by OpenID Connect")]
pub struct OidcOptions {
    /// The provider, such as https://accounts.google.com
    #[arg(long, env = "SNECK_TEAM_OIDC_ISSUER", value_name = "URL", requires = "oidc_client_id")]
    oidc_issuer: Option<Url>,
    /// Of a web application there, whose redirect URI is the dashboard's address with its slash
    #[arg(long, env = "SNECK_TEAM_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// That application's secret, if it has one
    #[arg(
        long,
        env = "SNECK_TEAM_OIDC_CLIENT_SECRET",
        hide_env_values = true,
        value_name = "SECRET"
    )]
    oidc_client_secret: Option<String>,
    /// Addresses, @DOMAIN, group:NAME or subject:ID, with commas between
    #[arg(long, env = "SNECK_TEAM_OIDC_ADMINISTRATORS", value_name = "WHO", value_delimiter = ',')]
    oidc_administrators: Vec<Who>,
    /// Likewise, for those who may only read
    #[arg(long, env = "SNECK_TEAM_OIDC_VIEWERS", value_name = "WHO", value_delimiter = ',')]
    oidc_viewers: Vec<Who>,
    /// Asked for beside openid; some providers tell groups only for a scope
    #[arg(
        long,
        env = "SNECK_TEAM_OIDC_SCOPES",
        value_name = "SCOPES",
        value_delimiter = ',',
        default_value = "email"
    )]
    oidc_scopes: Vec<String>,
}

pub struct Provider {
    issuer: Url,
    client_id: String,
    options: OidcOptions,
}

/// The page sends the person to `url`, and keeps the rest.
#[derive(Serialize)]
pub(crate) struct Begun {
    url: String,
    state: String,
    verifier: String,
}

#[derive(Deserialize)]
pub(crate) struct Returned {
    redirect: String,
    code: String,
    verifier: String,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    userinfo_endpoint: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct WithIdToken {
    id_token: String,
}

impl ExtraTokenFields for WithIdToken {}

type Client<Endpoint> = oauth2::Client<
    BasicErrorResponse,
    StandardTokenResponse<WithIdToken, BasicTokenType>,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    Endpoint,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    Endpoint,
>;

impl OidcOptions {
    /// The provider is not asked yet, so that machines are served while it is down.
    pub fn provider(&self) -> Result<Option<Provider>> {
        let Some((issuer, client_id)) = self.oidc_issuer.clone().zip(self.oidc_client_id.clone())
        else {
            return Ok(None);
        };
        ensure!(
            sneck_http::is_confidential(&issuer),
            "[tls-only] --oidc-issuer must be https, unless it is on loopback"
        );
        ensure!(
            !(self.oidc_administrators.is_empty() && self.oidc_viewers.is_empty()),
            "say who may sign in, with --oidc-administrators or --oidc-viewers"
        );
        Ok(Some(Provider { issuer, client_id, options: self.clone() }))
    }
}

impl Provider {
    pub(crate) fn host(&self) -> &str {
        self.issuer.host_str().unwrap_or_default()
    }

    /// The provider refuses a `redirect` that was not registered with it.
    pub(crate) fn begin(&self, redirect: String) -> Result<Begun> {
        let client = self.client(&self.discover()?, redirect)?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let scopes = self.options.oidc_scopes.iter().map(|scope| scope.trim());
        let scopes = ["openid"].into_iter().chain(scopes.filter(|scope| *scope != "openid"));
        let (url, state) = client
            .authorize_url(CsrfToken::new_random)
            .set_pkce_challenge(challenge)
            .add_scopes(scopes.map(|scope| Scope::new(scope.into())))
            .add_extra_param("nonce", nonce(verifier.secret()))
            .url();
        let (state, verifier) = (state.secret().clone(), verifier.secret().clone());
        Ok(Begun { url: url.into(), state, verifier })
    }

    /// Gives the person's name and role.
    pub(crate) fn finish(&self, returned: Returned) -> Result<(String, Role)> {
        let (metadata, nonce) = (self.discover()?, nonce(&returned.verifier));
        let tokens = (self.client(&metadata, returned.redirect)?)
            .exchange_code(AuthorizationCode::new(returned.code))
            .set_pkce_verifier(PkceCodeVerifier::new(returned.verifier))
            .request(&Web)
            .map_err(explain)?;
        let token = IdToken::read(&tokens.extra_fields().id_token)?;
        let own = token.checked(&metadata.issuer, &self.client_id, &nonce)?;
        // Some providers tell the address and the groups only there.
        let more = metadata.userinfo_endpoint.and_then(|endpoint| {
            let request = Web::request(Method::GET, &endpoint).ok()?;
            let answer = Web::fetch(request.bearer_auth(tokens.access_token().secret())).ok()?;
            serde_json::from_slice::<Claims>(answer.body()).ok().filter(|it| it.sub == own.sub)
        });
        let all = || std::iter::once(&own).chain(&more);
        let name = storable(all().find_map(Claims::verified_email).unwrap_or(&own.sub));
        let is_in = |list: &[Who]| list.iter().any(|who| all().any(|it| who.is(it, self.host())));
        let OidcOptions { oidc_administrators, oidc_viewers, .. } = &self.options;
        let roles = [(oidc_administrators, Role::Administrator), (oidc_viewers, Role::Viewer)];
        let role = roles.into_iter().find(|(list, _)| is_in(list)).with_context(|| {
            format!(
                "{name} has no role here. An administrator can add `subject:{}` to --oidc-viewers",
                own.sub
            )
        })?;
        Ok((name, role.1))
    }

    fn discover(&self) -> Result<Metadata> {
        let issuer = self.issuer.as_str().trim_end_matches('/');
        let place = Url::parse(&format!("{issuer}/.well-known/openid-configuration"))?;
        let found: Option<Metadata> = Web::first_document(&[place])?;
        let found = found.with_context(|| format!("{issuer} is no OpenID Connect provider"))?;
        ensure!(
            found.issuer.trim_end_matches('/') == issuer,
            "{issuer} claims to be another issuer: {}",
            found.issuer
        );
        let endpoints = [&found.authorization_endpoint, &found.token_endpoint];
        for endpoint in endpoints.into_iter().chain(&found.userinfo_endpoint) {
            trusted(endpoint, &self.issuer)?;
        }
        Ok(found)
    }

    fn client(&self, metadata: &Metadata, redirect: String) -> Result<Client<EndpointSet>> {
        let methods = metadata.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic =
            methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        let client = Client::<EndpointNotSet>::new(ClientId::new(self.client_id.clone()))
            .set_auth_uri(AuthUrl::new(metadata.authorization_endpoint.clone())?)
            .set_token_uri(TokenUrl::new(metadata.token_endpoint.clone())?)
            .set_redirect_uri(RedirectUrl::new(redirect)?)
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody });
        Ok(match &self.options.oidc_client_secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.trim().into())),
            None => client,
        })
    }
}

/// It ties the ID token to the verifier, also at a provider that ignores PKCE.
fn nonce(verifier: &str) -> String {
    hex::encode(hash(&format!("nonce {verifier}")))
}
