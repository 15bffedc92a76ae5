use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

/// A web server that keeps the head of each request.
pub struct Site {
    pub address: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Site {
    pub fn new() -> Self {
        Self::answering(|_, _| b"hello".to_vec())
    }

    /// `body` is given the site's address and the request's path.
    pub fn answering(body: impl Fn(&str, &str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site =
            Self { address: listener.local_addr().unwrap().to_string(), heads: Arc::default() };
        let (address, heads) = (site.address.clone(), Arc::clone(&site.heads));
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let body = body(&address, head.split(' ').nth(1).unwrap_or_default());
                heads.lock().unwrap().push(head);
                let kind = if body.starts_with(b"<") { "text/html" } else { "application/json" };
                let head = format!(
                    "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n",
                    body.len()
                );
                let _client_left = client.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        site
    }

    pub fn port(&self) -> &str {
        self.address.rsplit(':').next().unwrap()
    }

    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}
