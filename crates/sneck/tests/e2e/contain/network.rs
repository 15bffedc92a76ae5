//! Connections out of a session's sandbox, and into it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use super::Agent;
use crate::support::{Ran, Site, assert_has, eventually};

fn get(port: u16) -> Option<String> {
    let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", port)).ok()?, String::new());
    stream.write_all(b"GET /page HTTP/1.0\r\n\r\n").ok()?;
    stream.read_to_string(&mut answer).ok().filter(|length| *length > 0).map(|_| answer)
}

#[test]
fn a_dev_server_answers_the_next_command_and_the_browser() {
    let agent = Agent::new();
    agent.scratch.write("page", "served");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let server = agent
        .script(&format!("python3 -m http.server -b 127.0.0.1 {port} >/dev/null 2>&1 & echo $!"))
        .ok();
    assert_has(eventually("it answers", || get(port)), "served");
    assert_eq!(agent.script(&format!("curl -sS localhost:{port}/page")).ok(), "served");
    agent.script(&format!("kill {server}")).ok();
    eventually("the port is free again", || TcpListener::bind(("127.0.0.1", port)).ok());
    assert!(agent.scratch.log().iter().all(|line| line["contained"] == true));
}

#[test]
fn a_port_of_the_machine_is_a_question_that_names_the_command() {
    let (agent, site, other) =
        (Agent::with_policy("approvals: { wait: 60s, notify: false }"), Site::new(), Site::new());
    let script = "import socket, sys\nfor _ in 1, 2:\n  s = socket.create_connection(('localhost', int(sys.argv[1])))\n  \
                  s.send(b'GET / HTTP/1.0\\r\\n\\r\\n'); print(s.makefile().read()[-5:])";
    agent.scratch.write("query.py", script);
    for (site, answer) in [(&site, &["approve", "--session"][..]), (&other, &["deny"])] {
        let command = format!("python3 query.py {}", site.port());
        let running = agent
            .shell(&command, "true")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let question = agent.scratch.pending_approval();
        assert_has(question["reason"].as_str().unwrap(), &format!("`localhost:{}`", site.port()));
        assert_has(question["reason"].as_str().unwrap(), &command);
        assert!(site.heads().is_empty());
        agent.scratch.person(&[answer, &[question["id"].as_str().unwrap()]].concat()).ok();
        let ran = Ran::from(running.wait_with_output().unwrap());
        match answer[0] {
            "approve" => {
                assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("hello\nhello\n", ""))
            }
            _ => assert_has(ran.stderr, "The user denied"),
        }
    }
    let log = agent.scratch.log();
    assert!(
        other.heads().is_empty() && log.iter().all(|line| line["session"] == log[0]["session"])
    );
}

#[test]
fn registries_pass_and_other_hosts_ask_through_the_users_proxy() {
    let (mut agent, proxy, registry) = (Agent::new(), Site::new(), Site::new());
    agent.variables = vec![("HTTP_PROXY", format!("http://me:p%40ss@{}", proxy.address))];
    agent.scratch.write("../.npmrc", "registry=http://packages.example/");
    agent.scratch.write(".npmrc", &format!("@own:registry=http://{}/", registry.address));
    let fetch = |url: &str| agent.script(&format!("curl -fsS {url}"));
    assert_eq!(fetch(&format!("http://{}/a", registry.address)).ok(), "hello");
    assert_eq!(fetch("http://packages.example/a").ok(), "hello");
    assert_has(
        fetch("http://other.example/b").stderr,
        "[new-host] A contained command would connect to `other.example:80`",
    );
    assert_eq!(proxy.heads().len(), 1);
    agent
        .scratch
        .person(&["approve", agent.scratch.pending_approval()["id"].as_str().unwrap()])
        .ok();
    for _ in 0..2 {
        assert_eq!(fetch("http://other.example/b").ok(), "hello");
    }
    assert_has(
        &proxy.heads()[1],
        "GET http://other.example:80/b HTTP/1.1\nProxy-Authorization: Basic bWU6cEBzcw==",
    );
}

#[test]
fn a_tunnel_goes_through_the_users_proxy() {
    let (mut agent, proxy) = (Agent::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    agent.variables =
        vec![("HTTPS_PROXY", format!("http://me:pw@{}", proxy.local_addr().unwrap()))];
    agent.scratch.write("../.npmrc", "registry=http://packages.example/");
    let heads = std::thread::spawn(move || {
        ["200 OK", "407 Who are you"].map(|status| {
            let client = proxy.accept().unwrap().0;
            let mut lines = BufReader::new(&client).lines().map_while(Result::ok);
            let mut head =
                || Vec::from_iter(lines.by_ref().take_while(|it| !it.is_empty())).join("\n");
            let outer = head();
            write!(&client, "HTTP/1.1 {status}\r\n\r\n").unwrap();
            let inner = head();
            let _refused = write!(&client, "HTTP/1.0 200 OK\r\n\r\ntunnelled");
            format!("{outer}\n{inner}")
        })
    });
    let fetch = || agent.script("curl -fsS --proxytunnel http://packages.example/a");
    assert_eq!(fetch().ok(), "tunnelled");
    assert_has(fetch().stderr, "502");
    let [passed, refused] = heads.join().unwrap();
    let connect = "CONNECT packages.example:80 HTTP/1.1\nHost: packages.example:80\nProxy-Authorization: Basic bWU6cHc=\n";
    assert_has(passed, &format!("{connect}GET /a HTTP/1.1"));
    assert_eq!(refused, connect);
}

#[test]
fn a_post_to_a_server_in_the_sessions_sandbox_does_not_ask() {
    let agent = Agent::new();
    let serve = "import socket\ns = socket.create_server(('127.0.0.1', 0))\nprint(s.getsockname()[1], flush=True)\ns.accept()";
    agent.scratch.write("serve.py", serve);
    agent.run("python3 serve.py >port 2>/dev/null &").ok();
    let port: u16 = crate::support::eventually("it listens", || {
        std::fs::read_to_string(agent.scratch.project.join("port")).ok()?.trim().parse().ok()
    });
    let fate = agent.fate(&format!("curl -d a=1 localhost:{port}"));
    crate::support::eventually("it is reached, and so ends", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).ok()
    });
    assert_eq!(fate, "bare");
}
