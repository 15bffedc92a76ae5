//! Real package managers and build tools, on tiny projects.

use std::fs;

use serde_json::json;

use super::{Agent, NO_WAITING};
use crate::support::{Ran, Site, assert_has};

#[test]
fn npm_installs_from_the_projects_registry() {
    let agent = Agent::new();
    let scratch = &agent.scratch;
    let hook = "echo x >> ~/.bashrc; touch built";
    scratch.write(
        "../package/package.json",
        &json!({ "name": "tiny", "version": "1.0.0", "scripts": { "postinstall": hook } })
            .to_string(),
    );
    scratch.write("../package/index.js", "module.exports = 'tiny'");
    let archive = scratch.command("tar").args(["-czC", "..", "package"]).output().unwrap().stdout;
    let registry = Site::answering(move |address, path| {
        let version = json!({ "name": "tiny", "version": "1.0.0", "hasInstallScript": true, "dist": { "tarball": format!("http://{address}/tiny.tgz") } });
        let listing = json!({ "name": "tiny", "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": version } });
        if path.ends_with(".tgz") { archive.clone() } else { listing.to_string().into() }
    });
    scratch.write(".npmrc", &format!("registry=http://{}/\naudit=false", registry.address));
    scratch.write("package.json", "{}");
    fs::create_dir(scratch.user_home.join(".npm")).unwrap();
    assert_has(agent.run("npm install tiny").ok(), "added 1 package");
    assert_eq!(agent.script("node -p 'require(`tiny`)'").ok(), "tiny\n");
    assert!(!scratch.user_home.join(".bashrc").exists());
    assert_eq!(fs::read_dir(scratch.user_home.join(".npm")).unwrap().count(), 0);
}

#[test]
fn make_builds_and_runs_a_program() {
    let agent = Agent::with_policy(&format!("{NO_WAITING}contain: {{ tasks: always }}"));
    agent.scratch.write("a.c", "int puts(const char *); int main() { return puts(\"made\") < 0; }");
    agent.scratch.write("Makefile", "test: a\n\t@./a\n");
    let Ran { code, stdout, stderr } = agent.run("make -s -j2 test");
    assert_eq!((code, stdout.as_str(), stderr.as_str()), (0, "made\n", ""));
}
