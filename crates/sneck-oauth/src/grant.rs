//! What a sign-in leaves behind, and the requests that make, renew and end it.

use anyhow::{Result, anyhow, ensure};
use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse};
use oauth2::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet,
    PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, TokenResponse, TokenUrl,
};
use serde::{Deserialize, Serialize};

use crate::web::Web;

type Client =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;
type TokenError = RequestTokenError<std::io::Error, BasicErrorResponse>;

/// How sneck is known to an authorization server.
#[derive(Default, Deserialize, Serialize)]
pub struct Registration {
    pub client_id: String,
    pub client_secret: Option<String>,
    pub token_endpoint_auth_method: Option<String>,
}

#[derive(Default, Deserialize, Serialize)]
pub struct TokenGrant {
    /// The URL that the tokens may be sent to.
    pub server: String,
    /// The server's own name for itself, which the tokens were asked for.
    pub resource: String,
    pub token_endpoint: String,
    pub revocation_endpoint: Option<String>,
    pub registration: Registration,
    pub scopes: Vec<String>,
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// In milliseconds since 1970; shortly before the access token expires.
    pub renew_at: Option<i64>,
}

impl TokenGrant {
    pub fn client(&self) -> Result<Client> {
        let Registration { client_id, client_secret, .. } = &self.registration;
        let client = BasicClient::new(ClientId::new(client_id.clone()))
            .set_token_uri(TokenUrl::new(self.token_endpoint.clone())?)
            .set_auth_type(if self.uses_basic() {
                AuthType::BasicAuth
            } else {
                AuthType::RequestBody
            });
        Ok(match client_secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.clone())),
            None => client,
        })
    }

    fn uses_basic(&self) -> bool {
        let method = self.registration.token_endpoint_auth_method.as_deref();
        self.registration.client_secret.is_some()
            && method.is_none_or(|method| method == "client_secret_basic")
    }

    pub fn is_due(&self) -> bool {
        self.refresh_token.is_some() && self.renew_at.is_some_and(|time| time <= now())
    }

    pub fn redeem(
        &mut self,
        code: String,
        verifier: PkceCodeVerifier,
        redirect: RedirectUrl,
    ) -> Result<()> {
        let client = self.client()?.set_redirect_uri(redirect);
        let request =
            client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(verifier);
        let tokens = request.add_extra_param("resource", &self.resource).request(&Web);
        self.take(&tokens.map_err(explain)?);
        Ok(())
    }

    /// False if the authorization server has ended the grant.
    pub fn refresh(&mut self) -> Result<bool> {
        let Some(token) = self.refresh_token.clone().map(RefreshToken::new) else {
            return Ok(false);
        };
        let client = self.client()?;
        let request = client.exchange_refresh_token(&token);
        match request.add_extra_param("resource", &self.resource).request(&Web) {
            Ok(tokens) => self.take(&tokens),
            Err(RequestTokenError::ServerResponse(refusal))
                if ["invalid_grant", "invalid_client", "unauthorized_client"]
                    .contains(&refusal.error().as_ref()) =>
            {
                return Ok(false);
            }
            Err(error) => return Err(explain(error)),
        }
        Ok(true)
    }

    fn take(&mut self, tokens: &BasicTokenResponse) {
        self.access_token.clone_from(tokens.access_token().secret());
        if let Some(successor) = tokens.refresh_token() {
            self.refresh_token = Some(successor.secret().clone());
        }
        let life = tokens.expires_in().and_then(|life| i64::try_from(life.as_millis()).ok());
        self.renew_at = life.map(|life| now().saturating_add(life - (life / 10).min(60_000)));
    }

    /// RFC 7009. The library's own request refuses an authorization server on loopback.
    pub fn revoke(&self) -> Result<()> {
        let Some(endpoint) = &self.revocation_endpoint else { return Ok(()) };
        let Registration { client_id, client_secret, .. } = &self.registration;
        for token in self.refresh_token.iter().chain([&self.access_token]) {
            let (mut request, mut form) =
                (Web::request(reqwest::Method::POST, endpoint.as_str())?, vec![("token", token)]);
            if self.uses_basic() {
                request = request.basic_auth(client_id, client_secret.as_ref());
            } else {
                form.push(("client_id", client_id));
                form.extend(client_secret.iter().map(|secret| ("client_secret", secret)));
            }
            let status = Web::fetch(request.form(&form))?.status();
            ensure!(status.is_success(), "the authorization server answered {status}");
        }
        Ok(())
    }
}

/// Leaves out the body of an answer that could not be read, since it may hold a token.
pub fn explain(error: TokenError) -> anyhow::Error {
    match error {
        RequestTokenError::ServerResponse(refusal) => {
            anyhow!("the authorization server refused: {}", refusal.error())
        }
        RequestTokenError::Request(error) => {
            anyhow!(error).context("the authorization server cannot be reached")
        }
        _ => anyhow!("the authorization server's answer cannot be read"),
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
