//! Bare HTTP to the loopback port of a world's own daemon.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::{PATIENCE, World};

pub struct Port(pub String);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Port {
    pub fn of(world: &World) -> Self {
        Self(world.status()["http"].as_str().unwrap().strip_prefix("http://").unwrap().to_owned())
    }

    /// The status and body. `target` is a method and a path.
    pub fn ask(&self, target: &str, headers: &[&str]) -> (u16, String) {
        let Reply { status, body, .. } = self.send(target, headers, "");
        (status, body)
    }

    pub fn send(&self, target: &str, headers: &[&str], body: &str) -> Reply {
        let own_host = format!("Host: {}", self.0);
        let length = format!("Content-Length: {}", body.len());
        let mut lines = [headers, &["Connection: close", &length]].concat();
        if !headers.iter().any(|header| header.starts_with("Host:")) {
            lines.push(&own_host);
        }
        let mut stream = TcpStream::connect(&self.0).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let request = format!("{target} HTTP/1.1\r\n{}\r\n\r\n{body}", lines.join("\r\n"));
        // A refusal may come, and the connection be reset, before all is written.
        let _ = stream.write_all(request.as_bytes());
        let mut response = String::new();
        let _ = stream.read_to_string(&mut response);
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }
}

impl Reply {
    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }
}
