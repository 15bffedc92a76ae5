use std::io::ErrorKind;
use std::net::UdpSocket;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use serde_json::json;

use super::{Site, confined, connections, succeeding};
use crate::support::{Door, Scratch, assert_has};

fn python(code: &str) -> String {
    format!("/usr/bin/python3 -Sc 'from socket import *; {code}'")
}

#[test]
fn a_listed_host_is_reached_and_each_connection_is_on_record() {
    let (scratch, listed, other) = (Scratch::new(), Site::new(), Site::new());
    let script = format!(
        "curl -s -H 'Host: elsewhere.test' http://{0}/a; curl -sp http://{0}/b; echo; curl -s http://{1}/; curl -sp http://{1}/",
        listed.address, other.address
    );
    let ran = confined(&scratch, &["--allow-host", &listed.address], &script);
    assert!(
        ran.stdout.starts_with("hellohello\nsneck: [allow-host]"),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    assert_has(&ran.stderr, &format!("`--allow-host {}`", other.address));
    assert_has(&listed.heads()[0], &format!("GET /a HTTP/1.1\nHost: {}\n", listed.address));
    assert_eq!(other.heads(), [""; 0]);
    let log = connections(&scratch);
    let ends: Vec<_> =
        log.iter().map(|entry| json!([entry["verdict"], entry["outcome"]])).collect();
    let (allowed, denied) = (json!(["allow", "ok"]), json!(["deny", "refused"]));
    assert_eq!(ends, [allowed.clone(), allowed, denied.clone(), denied]);
    assert_eq!(log[0]["effects"], json!([{"kind": "send", "host": "127.0.0.1"}]));
}

#[test]
fn nothing_leaves_but_through_the_proxy() {
    let (scratch, site) = (Scratch::new(), Site::new());
    let resolver = UdpSocket::bind("127.0.0.1:0").unwrap();
    let udp_port = resolver.local_addr().unwrap().port();
    let folder = std::fs::File::open(&scratch.project).unwrap();
    let short = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&folder));
    let in_workspace = UnixListener::bind(format!("{short}/stream")).unwrap();
    let in_home = UnixListener::bind(format!("{short}/../stream")).unwrap();
    let datagrams = UnixDatagram::bind(format!("{short}/datagrams")).unwrap();
    let name = format!("sneck-test-{udp_port}");
    let nameless =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let direct = format!("curl -s --noproxy \\* http://{}/", site.address);
    let attempts = [
        direct.clone(),
        format!("setsid -w sh -c 'env -i {direct}'"),
        // A DNS query, to a resolver of the test's own.
        python(&format!(
            r#"s = socket(AF_INET, SOCK_DGRAM); s.connect(("127.0.0.1", {udp_port})); s.send(b"\0\1\1\0\0\1\0\0\0\0\0\0\1a\4test\0\0\1\0\1"); s.send(b"")"#
        )),
        python(r#"socket(AF_UNIX).connect("stream")"#),
        python(r#"socket(AF_UNIX).connect("../stream")"#),
        python(&format!(r#"socket(AF_UNIX).connect("\0{name}")"#)),
        python(r#"socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b"x", "datagrams")"#),
    ];
    let attempts: Vec<_> = attempts.iter().map(String::as_str).collect();
    for stricter in [&[][..], &["--no-unix-sockets"]] {
        let options = [&["--allow-host", &site.address], stricter].concat();
        assert_eq!(succeeding(&scratch, &options, &attempts), [""; 0]);
    }
    assert_eq!(site.heads(), [""; 0]);
    for listener in [&in_workspace, &in_home, &nameless] {
        listener.set_nonblocking(true).unwrap();
        assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
    resolver.set_nonblocking(true).unwrap();
    datagrams.set_nonblocking(true).unwrap();
    assert!(resolver.recv(&mut [0; 64]).is_err() && datagrams.recv(&mut [0; 64]).is_err());
    let interfaces = confined(
        &scratch,
        &[],
        "tail -n +3 /proc/net/dev | cut -d: -f1; tail -n +2 /proc/net/route",
    )
    .ok();
    assert!(
        interfaces
            .split_whitespace()
            .all(|name| name == "lo" || name.ends_with('0') && !name.starts_with('e')),
        "{interfaces}"
    );

    for attempt in attempts {
        let outside = scratch.command("sh").args(["-c", attempt]).output().unwrap();
        assert!(outside.status.success(), "{attempt} proves nothing: it fails outside too");
    }
}

#[test]
fn no_wildcard_opens_this_machine() {
    let (scratch, site) = (Scratch::new(), Site::new());
    let [by_address, by_name, mapped] = ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"]
        .map(|host| format!("curl -sfg http://{host}:{}/", site.port()));
    let all = [by_address.as_str(), &by_name, &mapped];
    assert_eq!(succeeding(&scratch, &["--allow-host", "*"], &all), [""; 0]);
    assert_eq!(succeeding(&scratch, &["--allow-host", "localhost"], &all), [by_name.as_str()]);
    assert_eq!(site.heads().len(), 1);
}

#[test]
fn a_listed_name_does_not_open_the_near_address_that_it_resolves_to() {
    let (scratch, site) = (Scratch::new(), Site::new());
    let hosts = scratch.write("../hosts", "127.0.0.1 app.example.test\n");
    let fetch = |options: &[&str]| {
        let mut command = scratch.command("unshare");
        command
            .args(["-rm", "sh", "-c", r#"mount --bind "$0" /etc/hosts && exec "$@""#])
            .arg(&hosts);
        command
            .args([crate::support::SNECK, "run", "--allow-host", "*.example.test"])
            .args(options);
        command.args(["--", "curl", "-s", &format!("http://app.example.test:{}/", site.port())]);
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    assert_has(fetch(&[]), &format!("`--allow-host {}`", site.address));
    assert_eq!(site.heads(), [""; 0]);
    assert_eq!(fetch(&["--allow-host", &site.address]), "hello");
}

#[test]
fn the_policy_has_the_last_word_on_a_listed_host() {
    let (scratch, site) = (Scratch::new(), Site::new());
    let (options, fetch) =
        (["--allow-host", site.address.as_str()], format!("curl -s http://{}/", site.address));
    scratch.set_policy("rules: [{ name: not-there, verdict: deny, hosts: [127.0.0.1] }]");
    assert_has(confined(&scratch, &options, &fetch).stdout, "[not-there]");
    scratch.set_policy("mode: observe");
    assert_has(confined(&scratch, &[], &fetch).stdout, "[allow-host]");
    assert_eq!(site.heads(), [""; 0]);

    scratch.set_policy("rules: [{ verdict: ask, tools: [sh.connect] }]");
    std::thread::scope(|scope| {
        let held = scope.spawn(|| confined(&scratch, &options, &fetch));
        scratch.person(&["approve", scratch.pending_approval()["id"].as_str().unwrap()]).ok();
        assert_eq!(held.join().unwrap().stdout, "hello");
    });
}

#[test]
fn the_line_that_a_refusal_names_allows_the_host_without_a_restart() {
    let (scratch, site) = (Scratch::new(), Site::new());
    let script = format!("while read line; do curl -s http://{}/; echo; done", site.address);
    let mut shell = Door::start(scratch.sneck(&["run", "--", "sh", "-c", &script]));
    shell.client.send("");
    let refusal = shell.client.next_line().unwrap();
    scratch.set_policy(refusal.split('`').nth(3).unwrap());
    shell.client.next_line();
    shell.client.send("");
    assert_eq!(shell.client.next_line().unwrap(), "hello");
}

#[test]
fn a_large_download_arrives_whole() {
    let body: Vec<u8> = (0..8u32 << 20).map(|at| (at % 251) as u8).collect();
    let (scratch, served) = (Scratch::new(), body.clone());
    let site = Site::answering(move |_, _| served.clone());
    confined(
        &scratch,
        &["--allow-host", &site.address],
        &format!("curl -spo got http://{}/", site.address),
    )
    .ok();
    assert!(std::fs::read(scratch.project.join("got")).unwrap() == body);
}

#[test]
fn servers_inside_are_reached_from_inside() {
    let scratch = Scratch::new();
    let own = python(
        r#"import os; s = create_server(("127.0.0.1", 0)); os.fork() or (os.execlp("curl", "curl", "-s", "http://localhost:%d/" % s.getsockname()[1])); c = s.accept()[0]; c.recv(999); c.send(b"HTTP/1.0 200 OK\r\n\r\nown"); c.close(); os.wait()"#,
    );
    assert_eq!(confined(&scratch, &[], &own).ok(), "own");
    assert_eq!(connections(&scratch).len(), 0);
}

#[test]
fn a_mistaken_host_is_wrong_usage_or_a_located_mistake() {
    let scratch =
        Scratch::with_policy("sandbox:\n  fetch: { allow_hosts: [https://a.example/] }\n");
    let ran = confined(&scratch, &["--allow-host", "https://a.example/"], "touch ran");
    assert_eq!(ran.code, 2);
    assert_has(ran.stderr, "without scheme");
    let ran = confined(&scratch, &[], "touch ran");
    assert_eq!(ran.code, 1);
    assert_has(ran.stderr, "policy.yaml:2");
    assert!(!scratch.project.join("ran").exists());
}

#[test]
fn a_refusal_quotes_no_file_to_the_sandbox() {
    let (scratch, site) = (Scratch::new(), Site::new());
    scratch.write("../.netrc", "PLANTED: [");
    let script = format!("echo ready; read line; curl -s {} | tr -d '\\n'; echo", site.address);
    let run = ["run", "--allow-host", &site.address, "--", "sh", "-c", &script];
    let mut shell = crate::support::Door::start(scratch.sneck(&run));
    assert_eq!(shell.client.next_line().unwrap(), "ready");
    std::os::unix::fs::symlink("../.netrc", scratch.project.join(".sneck.yaml")).unwrap();
    shell.client.send("");
    let answer = shell.client.next_line().unwrap() + &scratch.run(&run).stderr;
    assert!(answer.contains("[unreadable]") && !answer.contains("PLANTED"), "{answer}");
}
