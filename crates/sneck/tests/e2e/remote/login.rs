//! Signing in at the official SDK's authorization server.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use reqwest::blocking::ClientBuilder;
use reqwest::redirect::Policy;
use serde_json::{Value, json};
use sneck_secrets::SecretStore;

use super::upstream::counts;
use super::{Listening, greeting, http};
use crate::support::{Scratch, Site, assert_has};

/// Runs `sneck login`, with the test as the person's browser.
pub fn sign_in(scratch: &Scratch, url: &str) {
    let proxy = Site::new();
    let mut login = scratch.sneck(&["login", url, "--no-open"]);
    login.env("HTTP_PROXY", format!("http://{}", proxy.address));
    let mut login = login.stdout(Stdio::piped()).spawn().unwrap();
    let browser =
        ClientBuilder::from(sneck_http::direct_client()).redirect(Policy::none()).build().unwrap();
    for page in BufReader::new(login.stdout.take().unwrap()).lines().map(Result::unwrap) {
        if page.starts_with("http") {
            let back = browser.get(page).send().unwrap().headers()["location"]
                .to_str()
                .unwrap()
                .to_owned();
            assert_eq!(http().get(back.replace("state=", "state=x")).send().unwrap().status(), 400);
            assert_eq!(http().get(back).send().unwrap().status(), 200);
        }
    }
    assert!(login.wait().unwrap().success());
    assert_eq!(proxy.heads(), [""; 0]);
}

#[test]
fn five_doors_share_one_sign_in_and_one_refresh() {
    let scratch = Scratch::new();
    let sdk = Listening::start(scratch.node("sdk.mjs", &[]));
    let url = format!("{}/mcp", sdk.url);
    let mut doors = [(); 5].map(|()| scratch.door_to(&url, &[]));
    assert_has(doors[0].fault_of("initialize", greeting()), &format!("`sneck login {url}`"));
    sign_in(&scratch, &url);
    let mut doors = doors.map(|door| door.greeted());
    let mut all_call = || {
        let ids = doors.each_mut().map(|door| door.begin_call("count", json!({})));
        doors.iter().zip(ids).for_each(|(door, id)| drop(door.result_of(id)));
    };
    all_call();
    counts(&sdk, "expire");
    all_call();
    let seen = counts(&sdk, "counts");
    assert_eq!([&seen["signIns"], &seen["refreshes"], &seen["calls"]], [1, 1, 10]);

    let files =
        std::fs::read_dir(scratch.home.join("logins")).unwrap().map(|it| it.unwrap().path());
    let file = files.into_iter().find(|path| path.extension().unwrap() == "sealed").unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let grant =
        SecretStore::new(&scratch.home).open(url.as_bytes(), &std::fs::read(&file).unwrap());
    let mut grant: Value = serde_json::from_slice(&grant.unwrap()).unwrap();
    assert_eq!(scratch.files_with(grant["access_token"].as_str().unwrap()), "");
    // As version 0.1.0 stored it, and due.
    grant["renew_at"] = json!(0);
    std::fs::remove_file(&file).unwrap();
    std::fs::write(file.with_extension("json"), grant.to_string()).unwrap();
    all_call();
    assert!(file.exists() && !file.with_extension("json").exists());
    assert_eq!(counts(&sdk, "counts")["refreshes"], 2);

    assert_has(scratch.run(&["logout", &format!("{url}/")]).ok(), "Signed out");
    assert_eq!(counts(&sdk, "counts")["revoked"], 2);
    assert_has(doors[0].fault_of("ping", json!({})), "[login-needed]");
    assert_has(scratch.run(&["logout", &url]).ok(), "Not signed in");
}

#[test]
fn a_token_is_for_its_server_alone_and_a_dead_grant_is_tried_once() {
    let scratch = Scratch::new();
    let sdk = Listening::start(scratch.node("sdk.mjs", &[]));
    let (url, other) = (format!("{}/mcp", sdk.url), super::mock::Mock::ordinary());
    sign_in(&scratch, &url);
    scratch.door_to(&other.url, &[]).greeted();
    assert!(other.heard().iter().all(|heard| !heard.headers.contains_key("authorization")));

    counts(&sdk, "disown");
    let mut door = scratch.door_to(&url, &[]);
    (0..3).for_each(|_| assert_has(door.fault_of("initialize", greeting()), "[login-needed]"));
    assert_eq!(counts(&sdk, "counts")["refreshes"], 1);
    assert_has(scratch.run(&["login", &other.url, "--no-open"]).stderr, "offers no OAuth sign-in");
}

#[test]
fn a_metadata_documents_url_must_be_one_that_servers_accept() {
    let scratch = Scratch::new();
    for (url, why) in [
        ("http://app.example/client.json", "write an https URL"),
        ("https://app.example/", "with a path"),
        ("https://me@app.example/client.json", "without user"),
        ("https://app.example:8443/client.json", "port"),
        ("https://app.example/client.json#a", "fragment"),
        ("https://App.example/a/%2e%2e/client.json", "write it as https://app.example/client.json"),
    ] {
        let ran = scratch.run(&["login", "http://127.0.0.1:1/mcp", "--client-metadata", url]);
        assert_has(ran.stderr, why);
    }
}
