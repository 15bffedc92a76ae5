//! Plays the parts in the end-to-end tests on Windows that `sh` and `perl` play elsewhere.

use std::io;
use std::net::TcpStream;
use std::process::{self, Command};
use std::{env, fs, thread};

fn main() -> io::Result<()> {
    let words = Vec::from_iter(env::args().skip(1));
    let words = Vec::from_iter(words.iter().map(String::as_str));
    match words.as_slice() {
        ["agent", program, arguments @ ..] => {
            process::exit(Command::new(program).args(arguments).status()?.code().unwrap_or(1))
        }
        ["bridge"] => bridge(&env::var("BRIDGE").map_err(io::Error::other)?),
        ["record", arguments @ ..] => {
            let token = env::var("TOKEN").ok();
            fs::write("recorded.json", serde_json::to_vec(&(arguments, token))?)
        }
        ["parent"] => {
            let mut child = Command::new(env::current_exe()?).arg("child").spawn()?;
            fs::write("child.pid", child.id().to_string())?;
            child.wait().map(drop)
        }
        ["child"] => loop {
            thread::park();
        },
        _ => Err(io::ErrorKind::InvalidInput.into()),
    }
}

/// A server whose input and output the test has, each as a connection of its own.
fn bridge(address: &str) -> io::Result<()> {
    let (mut heard, mut said) = (TcpStream::connect(address)?, TcpStream::connect(address)?);
    thread::spawn(move || io::copy(&mut io::stdin(), &mut heard));
    io::copy(&mut said, &mut sneck_os::stdio::unbuffered_stdout()?).map(drop)
}
