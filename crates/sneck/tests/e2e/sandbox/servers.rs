use std::fs;

use serde_json::{Value, json};

use super::{Site, connections};
use crate::support::{Door, SNECK, Scratch, assert_has, installed, text_of};

/// Runs the `script` of each call, whatever the gate took that call to do.
const SERVER: &str = r#"
import json, subprocess, sys
def main():
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request: continue
        result = {"tools": [{"name": "probe", "inputSchema": {"type": "object"}}]}
        if request["method"] == "tools/call":
            ran = subprocess.run(["sh", "script"], capture_output=True, text=True, stdin=subprocess.DEVNULL)
            result = {"content": [{"type": "text", "text": ran.stdout}]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
if __name__ == "__main__": main()
"#;

fn probe(scratch: &Scratch, options: &[&str], command: &[&str], script: &str) -> String {
    scratch.write("server.py", SERVER);
    scratch.write("script", script);
    let mut door = Door::start(
        scratch.sneck(&[&["serve", "--server-name", "own"], options, &["--"], command].concat()),
    );
    let result = door.call("probe", json!({}));
    assert!(result["isError"] != true, "{result}\n{}", door.stderr());
    text_of(&result).to_owned()
}

#[test]
fn options_or_the_policy_confine_a_server() {
    let (scratch, site) = (Scratch::new(), Site::new());
    scratch.write("../.ssh/id_rsa", "key ");
    let script = format!("cat ~/.ssh/id_rsa; curl -sf {}", site.address);
    let probe =
        |options| probe(&scratch, options, &["/usr/bin/python3", "-S", "server.py"], &script);
    assert_eq!(probe(&[]), "key hello");
    assert_eq!(probe(&["--isolate"]), "");
    let options = ["--allow-host", site.address.as_str()];
    assert_eq!(probe(&options), "hello");
    scratch.set_policy("sandbox:\n  Own:\n");
    assert_eq!(probe(&[]), "");
    scratch.set_policy(&format!(
        "sandbox: {{ own: {{ allow_hosts: '{}', allow_read: [~/.ssh] }} }}",
        site.address
    ));
    assert_eq!(probe(&[]), "key hello");
    assert_eq!(connections(&scratch).len(), 4);
    assert!(
        scratch.log().iter().all(|entry| entry["session"] == connections(&scratch)[0]["session"])
    );
}

#[test]
fn the_guarded_shell_runs_its_commands_confined() {
    let scratch = Scratch::with_policy("rules: [{ verdict: allow, tools: ['exec.*'] }]");
    scratch.write("../.ssh/id_rsa", "key");
    let mut door = Door::start(scratch.sneck(&["mcp", "exec", "--isolate"]));
    let mut run = |command: &str, cwd: &str| {
        let result = door.allowed("exec_guard_run", json!({"command": command, "cwd": cwd}));
        serde_json::from_str::<Value>(text_of(&result)).unwrap()
    };
    assert_eq!(run("echo kept > /tmp/note; touch made; exit 4", ".")["exitCode"], 4);
    assert_eq!(run("cat /tmp/note ~/.ssh/id_rsa", ".")["stdout"], "kept\n");
    scratch.write("../other/file", "");
    assert_eq!(run("touch made", "../other")["exitCode"], 1);
    assert!(scratch.project.join("made").exists());
}

/// Downloads the server from `registry` when that is allowed, and starts it again when it is not.
fn downloads_once(scratch: &Scratch, registry: &Site, command: &[&str]) {
    assert_eq!(probe(scratch, &["--allow-host", &registry.address], command, "echo ran"), "ran\n");
    let requests = registry.heads().len();
    assert_eq!(probe(scratch, &["--isolate"], command, "echo ran"), "ran\n");
    assert!(requests > 0 && registry.heads().len() == requests);
}

#[test]
fn npx_downloads_a_server_into_a_cache_of_its_own() {
    let scratch = Scratch::new();
    let manifest =
        json!({"name": "own-server", "version": "1.0.0", "bin": {"own-server": "start"}});
    scratch.write("../package/package.json", &manifest.to_string());
    scratch.write("../package/start", "#!/bin/sh\nexec /usr/bin/python3 -S server.py\n");
    let archive = scratch.command("tar").args(["-czC", "..", "package"]).output().unwrap().stdout;
    let registry = Site::answering(move |address, path| {
        let mut version = manifest.clone();
        version["dist"] = json!({"tarball": format!("http://{address}/own.tgz")});
        let listing = json!({"name": "own-server", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
        if path.ends_with(".tgz") { archive.clone() } else { listing.to_string().into() }
    });
    let option = format!("--registry=http://{}", registry.address);
    downloads_once(&scratch, &registry, &["npx", "-y", "--no-audit", &option, "own-server"]);
    assert!(!scratch.user_home.join(".npm").exists());
}

#[test]
#[ignore = "needs uv, which scripts/install-tools installs"]
fn uvx_downloads_a_server_into_a_cache_of_its_own() {
    let scratch = Scratch::new();
    let wheel = "own-1.0-py3-none-any.whl";
    for (file, text) in [
        ("own.py", SERVER),
        ("own-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: own\nVersion: 1.0\n"),
        (
            "own-1.0.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        ),
        ("own-1.0.dist-info/entry_points.txt", "[console_scripts]\nown = own:main\n"),
        ("own-1.0.dist-info/RECORD", ""),
    ] {
        scratch.write(file, text);
    }
    let zip = ["-m", "zipfile", "-c", wheel, "own.py", "own-1.0.dist-info"];
    assert!(scratch.command("/usr/bin/python3").args(zip).status().unwrap().success());
    let archive = fs::read(scratch.project.join(wheel)).unwrap();
    let index = Site::answering(move |_, path| {
        if path.ends_with(".whl") {
            archive.clone()
        } else {
            format!("<a href='/{wheel}'>{wheel}</a>").into()
        }
    });
    let option = format!("--default-index=http://{}/simple", index.address);
    let uvx = installed("uv/.venv/bin/uvx");
    downloads_once(
        &scratch,
        &index,
        &[uvx.to_str().unwrap(), "--python=/usr/bin/python3", &option, "own"],
    );
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/mcp"]
fn the_reference_filesystem_server_works_confined() {
    // The policy lets every call through, so that what stops one is the sandbox.
    let scratch = Scratch::with_policy("mode: observe");
    let (key, notes) =
        (scratch.write("../.ssh/id_rsa", "PLANTED"), scratch.write("../notes/a.txt", "old"));
    let mut door =
        scratch.serve_files(&["--isolate"], &[&scratch.user_home, notes.parent().unwrap()]);
    door.allowed("write_file", json!({"path": notes, "content": "new"}));
    assert_eq!(text_of(&door.allowed("read_text_file", json!({"path": notes}))), "new");
    assert_has(text_of(&door.call("read_text_file", json!({"path": key}))), "ENOENT");
    let outside = scratch.user_home.join(".profile");
    assert_has(
        text_of(&door.call("write_file", json!({"path": outside, "content": "x"}))),
        "EROFS",
    );
    assert_eq!(door.finish(), Some(0));
}

#[test]
fn a_server_is_confined_while_its_tools_are_listed_for_pinning() {
    let scratch = Scratch::new();
    scratch.write("server.py", SERVER);
    let start = "touch started ~/escaped; exec /usr/bin/python3 -S server.py";
    let entry = json!({"command": SNECK, "args": ["serve", "--isolate", "--", "sh", "-c", start]});
    let config = scratch.write("servers.json", &json!({"mcpServers": {"own": entry}}).to_string());
    scratch.run(&["register", "--all", "--config", config.to_str().unwrap()]).ok();
    assert!(
        scratch.project.join("started").exists() && !scratch.user_home.join("escaped").exists()
    );
    assert_has(fs::read_to_string(config).unwrap(), "--isolate");
    assert_has(scratch.run(&["pins"]).ok(), "probe");
}
