//! Finds a server's authorization server (RFC 9728, RFC 8414 and OpenID Connect Discovery).

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use serde::Deserialize;

use crate::AuthChallenge;
use crate::web::{Web, trusted};

#[derive(Deserialize)]
pub struct Resource {
    pub resource: String,
    #[serde(default)]
    authorization_servers: Vec<String>,
    pub scopes_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Authority {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
    pub client_id_metadata_document_supported: Option<bool>,
    code_challenge_methods_supported: Option<Vec<String>>,
}

pub fn discover(server: &Url, challenge: &AuthChallenge) -> Result<(Resource, Authority)> {
    let name = "oauth-protected-resource";
    let places = match &challenge.resource_metadata {
        Some(named) => vec![trusted(named, server)?],
        None => vec![well_known(server, "", name, path(server)), well_known(server, "", name, "")],
    };
    // Servers of revision 2025-03-26 have no such document, and are their own authority.
    let resource = Web::first_document(&places)?.unwrap_or_else(|| Resource {
        resource: server.as_str().trim_end_matches('/').to_owned(),
        authorization_servers: Vec::new(),
        scopes_supported: None,
    });
    ensure!(
        resource.resource.parse().is_ok_and(|resource| covers(&resource, server)),
        "the server asks for a token that is meant for another: {}",
        resource.resource
    );

    let origin = server.origin().ascii_serialization();
    let named = resource.authorization_servers.first().unwrap_or(&origin);
    let issuer = trusted(named, server)?;
    let mut places = vec![
        well_known(&issuer, "", "oauth-authorization-server", path(&issuer)),
        well_known(&issuer, "", "openid-configuration", path(&issuer)),
        well_known(&issuer, path(&issuer), "openid-configuration", ""),
    ];
    places.dedup();
    let authority: Authority = Web::first_document(&places)?.with_context(|| {
        format!("{named} offers no OAuth sign-in; if the server wants a key, give `sneck serve` a --header")
    })?;
    ensure!(
        authority.issuer.trim_end_matches('/') == named.trim_end_matches('/'),
        "{named} claims to be another issuer: {}",
        authority.issuer
    );
    ensure!(
        authority.code_challenge_methods_supported.iter().flatten().any(|method| method == "S256"),
        "{named} does not offer PKCE with S256, without which a sign-in can be stolen"
    );
    let optional = [&authority.registration_endpoint, &authority.revocation_endpoint];
    let endpoints = [&authority.authorization_endpoint, &authority.token_endpoint];
    for endpoint in endpoints.into_iter().chain(optional.into_iter().flatten()) {
        trusted(endpoint, server)?;
    }
    Ok((resource, authority))
}

fn path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

fn well_known(site: &Url, before: &str, name: &str, after: &str) -> Url {
    let mut url = site.clone();
    url.set_path(&format!("{before}/.well-known/{name}{after}"));
    url
}

fn covers(resource: &Url, server: &Url) -> bool {
    let below = path(server).strip_prefix(path(resource));
    resource.origin() == server.origin()
        && below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_resource_covers_only_what_lies_under_it() {
        let server = "https://a.example/team/mcp".parse().unwrap();
        for (resource, expected) in [
            ("https://A.example", true),
            ("https://a.example/team/mcp/", true),
            ("https://a.example/te", false),
            ("https://a.example:8443/team/mcp", false),
            ("https://b.example/team/mcp", false),
        ] {
            assert_eq!(super::covers(&resource.parse().unwrap(), &server), expected, "{resource}");
        }
    }
}
