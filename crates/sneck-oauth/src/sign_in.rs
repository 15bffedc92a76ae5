//! The authorization code flow, with PKCE.

use anyhow::{Context, Result, bail, ensure};
use oauth2::{AuthUrl, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope};
use serde_json::{Value, json};

use crate::callback::{Callback, Parameters};
use crate::discovery::{Authority, Resource, discover};
use crate::grant::{Registration, TokenGrant};
use crate::web::{Web, trusted};
use crate::{Account, AuthChallenge, ClientMetadataUrl};

#[derive(Default)]
pub struct SignIn {
    /// Asked for on top of those that the server names and those held already.
    pub scopes: Vec<String>,
    /// Of a client that was registered beforehand.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata: Option<ClientMetadataUrl>,
    pub callback_port: Option<u16>,
}

impl Account {
    /// `show` gets the page at which the person signs in. A sign-in that another process finishes
    /// meanwhile does for this one too.
    pub fn sign_in(
        &self,
        challenge: &AuthChallenge,
        wish: &SignIn,
        show: impl FnOnce(&str) -> Result<()>,
    ) -> Result<()> {
        trusted(self.server.as_str(), &self.server)?;
        let before = self.grant().map(|grant| grant.access_token);
        let _one_sign_in = self.lock("login")?;
        let held = self.grant();
        if held.as_ref().is_some_and(|held| {
            Some(&held.access_token) != before.as_ref()
                && wish.scopes.iter().all(|scope| held.scopes.contains(scope))
        }) {
            return Ok(());
        }

        let (resource, authority) = discover(&self.server, challenge)?;
        let mut scopes = needed_scopes(challenge, &resource, &authority);
        scopes.extend(held.into_iter().flat_map(|held| held.scopes).chain(wish.scopes.clone()));
        scopes.sort();
        scopes.dedup();
        let callback = Callback::listen(wish.callback_port)?;
        let redirect = RedirectUrl::new(callback.url.clone())?;
        let mut grant = TokenGrant {
            server: self.server.to_string(),
            resource: resource.resource,
            token_endpoint: authority.token_endpoint.clone(),
            revocation_endpoint: authority.revocation_endpoint.clone(),
            registration: register(&authority, wish, &callback.url, &scopes)?,
            scopes,
            ..TokenGrant::default()
        };

        let (proof, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = grant.client()?.set_redirect_uri(redirect.clone());
        let (page, state) = client
            .set_auth_uri(AuthUrl::new(authority.authorization_endpoint.clone())?)
            .authorize_url(CsrfToken::new_random)
            .set_pkce_challenge(proof)
            .add_scopes(grant.scopes.iter().cloned().map(Scope::new))
            .add_extra_param("resource", &grant.resource)
            .url();
        show(page.as_str())?;
        let code = code_from(callback.wait(state.secret())?, &authority)?;
        grant.redeem(code, verifier, redirect)?;
        let _turn = self.lock("lock")?;
        self.save(&grant)
    }
}

fn needed_scopes(
    challenge: &AuthChallenge,
    resource: &Resource,
    authority: &Authority,
) -> Vec<String> {
    let named =
        challenge.scope.as_ref().map(|it| it.split_whitespace().map(String::from).collect());
    let mut scopes = named.or_else(|| resource.scopes_supported.clone()).unwrap_or_default();
    // Alone, it would displace the scopes that the authorization server gives by default.
    if !scopes.is_empty() {
        let offered = authority.scopes_supported.iter().flatten();
        scopes.extend(offered.filter(|scope| *scope == "offline_access").cloned());
    }
    scopes
}

fn register(
    authority: &Authority,
    wish: &SignIn,
    redirect: &str,
    scopes: &[String],
) -> Result<Registration> {
    let offered = authority.token_endpoint_auth_methods_supported.as_ref();
    let method = ["none", "client_secret_basic", "client_secret_post"]
        .into_iter()
        .skip(usize::from(wish.client_secret.is_some()))
        .find(|method| offered.is_none_or(|offered| offered.iter().any(|it| it == method)))
        .map(String::from);
    if let Some(client_id) = wish.client_id.clone() {
        let client_secret = wish.client_secret.clone();
        return Ok(Registration { client_id, client_secret, token_endpoint_auth_method: method });
    }
    let takes_documents = authority.client_id_metadata_document_supported == Some(true);
    if let Some(ClientMetadataUrl(url)) = wish.client_metadata.as_ref().filter(|_| takes_documents)
    {
        // The document is public, so no secret can go with it.
        return Ok(Registration { client_id: url.clone(), ..Registration::default() });
    }
    let way_out = match takes_documents {
        true => "publish a client ID metadata document, and pass its URL with --client-metadata",
        false => "register an application with it, and pass --client-id and --callback-port",
    };
    let Some(endpoint) = &authority.registration_endpoint else {
        bail!("{} does not let clients register themselves; {way_out}", authority.issuer);
    };
    let mut metadata = json!({
        "client_name": "sneck",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method.as_deref().unwrap_or("none"),
    });
    if let Some(members) = metadata.as_object_mut().filter(|_| !scopes.is_empty()) {
        members.insert("scope".into(), Value::from(scopes.join(" ")));
    }
    let answer =
        Web::fetch(Web::request(reqwest::Method::POST, endpoint.as_str())?.json(&metadata))?;
    let status = answer.status();
    ensure!(
        status.is_success(),
        "{} refused to register sneck ({status}); {way_out}",
        authority.issuer
    );
    let mut registration: Registration =
        serde_json::from_slice(answer.body()).ok().context("the registration cannot be read")?;
    registration.token_endpoint_auth_method = registration.token_endpoint_auth_method.or(method);
    Ok(registration)
}

/// RFC 9207: another issuer's answer is not acted on, nor shown.
fn code_from(mut answer: Parameters, authority: &Authority) -> Result<String> {
    let is_promised = authority.authorization_response_iss_parameter_supported == Some(true);
    ensure!(
        answer.get("iss").map_or(!is_promised, |issuer| *issuer == authority.issuer),
        "the answer does not come from {}",
        authority.issuer
    );
    answer.remove("code").with_context(|| {
        let why = answer.get("error_description").or(answer.get("error"));
        format!("the sign-in was refused: {}", why.map_or("no reason was given", String::as_str))
    })
}
