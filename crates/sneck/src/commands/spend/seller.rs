//! The demo's seller. It asks the price that is in its path, and takes any signature on trust.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

/// Serves until the process ends, and gives its URL.
pub fn open() -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{}", listener.local_addr()?);
    std::thread::Builder::new()
        .spawn(move || listener.incoming().try_for_each(|it| answer(&it?)))?;
    Ok(url)
}

fn answer(mut stream: &TcpStream) -> io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let dollars = head.split(['/', '-']).nth(1).unwrap_or_default();
    let terms = json!({
        "scheme": "exact", "network": "eip155:84532", "amount": format!("{dollars}000000"),
        "asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "payTo": format!("0x{}", "5e".repeat(20)),
    });
    let demand =
        BASE64_STANDARD.encode(json!({ "x402Version": 2, "accepts": [terms] }).to_string());
    let status = if head.contains("payment-signature") {
        "200 OK".into()
    } else {
        format!("402 Payment Required\r\nPayment-Required: {demand}")
    };
    write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n")
}
