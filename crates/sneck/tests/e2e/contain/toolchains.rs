//! Real package managers and build tools, on tiny projects.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use sha2::{Digest, Sha512};

use super::{Agent, NO_WAITING};
use crate::support::{Ran, Site, assert_has, installed};

/// Serves the packages `warm` and `tiny`, whose script tries to leave the project.
fn registry(agent: &Agent) -> Site {
    let scratch = &agent.scratch;
    let manifest = |name: &str| json!({ "name": name, "version": "1.0.0", "scripts": { "postinstall": "echo x >> ~/.bashrc; touch built" } });
    let archives = ["tiny", "warm"].map(|name| {
        let manifest = if name == "tiny" {
            manifest(name)
        } else {
            json!({ "name": name, "version": "1.0.0" })
        };
        scratch.write("../package/package.json", &manifest.to_string());
        scratch.write("../package/index.js", &format!("module.exports = '{name}'"));
        scratch.command("tar").args(["-czC", "..", "package"]).output().unwrap().stdout
    });
    let registry = Site::answering(move |address, path| {
        let name = path.trim_start_matches('/').trim_end_matches(".tgz");
        let archive = &archives[usize::from(name == "warm")];
        let digest = BASE64_STANDARD.encode(Sha512::digest(archive));
        let dist = json!({ "tarball": format!("http://{address}/{name}.tgz"), "integrity": format!("sha512-{digest}") });
        let version = json!({ "name": name, "version": "1.0.0", "hasInstallScript": name == "tiny", "dist": dist });
        let listing = json!({ "name": name, "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": version }, "time": { "1.0.0": "2020-01-01T00:00:00Z" } });
        if path.ends_with(".tgz") { archive.clone() } else { listing.to_string().into() }
    });
    let address = &registry.address;
    scratch.write(".npmrc", &format!("registry=http://{address}/\naudit=false"));
    scratch.write(".yarnrc.yml", &format!("npmRegistryServer: http://{address}\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\nenableScripts: false"));
    scratch.write("package.json", "{}");
    scratch.write("yarn.lock", "");
    registry
}

#[test]
fn npm_installs_from_the_projects_registry() {
    let agent = Agent::new();
    let (scratch, _registry) = (&agent.scratch, registry(&agent));
    fs::create_dir(scratch.user_home.join(".npm")).unwrap();
    assert_has(agent.run("npm install tiny").ok(), "added 1 package");
    assert_eq!(agent.script("node -p 'require(`tiny`)'").ok(), "tiny\n");
    assert!(!scratch.user_home.join(".bashrc").exists());
    assert_eq!(fs::read_dir(scratch.user_home.join(".npm")).unwrap().count(), 0);
}

/// What the user has downloaded is used again, the cache stays as it was, and the project works outside.
fn installs_with(tool: &str, cache: &str, node: &str) {
    let mut agent = Agent::new();
    let programs = installed("packages/node_modules/.bin");
    agent.variables =
        vec![("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()))];
    let (scratch, registry) = (&agent.scratch, registry(&agent));
    let outside = |line: &str| {
        let mut shell = scratch.command("bash");
        Ran::from(shell.envs(agent.variables.clone()).args(["-ec", line]).output().unwrap()).ok()
    };
    outside(&format!("{tool} add warm; {tool} remove warm"));
    let list = format!("find ~/{cache} -type f -printf '%p %s %T@\\n' | sort");
    let before = outside(&list);
    let ran = agent.run(&format!(
        "{tool} add tiny warm{}",
        if tool == "pnpm" { " --ignore-scripts" } else { "" }
    ));
    assert!(!ran.stderr.contains("sneck:"), "{}", ran.stderr);
    ran.ok();
    assert_eq!(registry.heads().iter().filter(|head| head.contains("/warm.tgz")).count(), 1);
    assert!(!before.is_empty() && before == outside(&list));
    assert_eq!(outside(&format!("{node} -p 'require(`tiny`) + require(`warm`)'")), "tinywarm\n");
    outside(&format!("{tool} remove tiny"));
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/packages"]
fn pnpm_installs_from_the_users_store() {
    installs_with("pnpm", ".local/share/pnpm", "node");
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/packages"]
fn yarn_installs_from_the_users_cache() {
    installs_with("yarn", ".yarn/berry", "yarn node");
}

#[test]
#[ignore = "needs Maven, which scripts/install-tools installs"]
fn maven_fetches_from_its_mirror_on_a_machine_where_it_never_ran() {
    let pom =
        |inside: &str| format!("<project><modelVersion>4.0.0</modelVersion>{inside}</project>");
    let base = "<groupId>corp</groupId><artifactId>base</artifactId><version>1</version>";
    let parent = pom(&format!("{base}<packaging>pom</packaging>"));
    let mirror =
        Site::answering(
            move |_, path| {
                if path.ends_with(".pom") { parent.clone().into() } else { Vec::new() }
            },
        );
    let place = format!("<id>central</id><url>http://{}/</url>", mirror.address);
    for in_settings in [true, false] {
        let agent = Agent::with_policy(&format!("{NO_WAITING}contain: {{ tasks: always }}"));
        let mut own = format!("<parent>{base}</parent><artifactId>shop</artifactId>");
        if in_settings {
            let mirrors =
                format!("<mirrors><mirror>{place}<mirrorOf>*</mirrorOf></mirror></mirrors>");
            agent.scratch.write("../.m2/settings.xml", &format!("<settings>{mirrors}</settings>"));
        } else {
            own += &format!("<repositories><repository>{place}</repository></repositories>");
        }
        agent.scratch.write("pom.xml", &pom(&own));
        assert_has(agent.run("mvn -B validate").ok(), "Downloaded from central");
        assert!(!agent.scratch.user_home.join(".m2/repository").exists());
    }
}

#[test]
fn make_builds_and_runs_a_program() {
    let agent = Agent::with_policy(&format!("{NO_WAITING}contain: {{ tasks: always }}"));
    agent.scratch.write("a.c", "int puts(const char *); int main() { return puts(\"made\") < 0; }");
    agent.scratch.write("Makefile", "test: a\n\t@./a\n");
    let Ran { code, stdout, stderr } = agent.run("make -s -j2 test");
    assert_eq!((code, stdout.as_str(), stderr.as_str()), (0, "made\n", ""));
}
