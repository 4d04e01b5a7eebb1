//! Servers on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone)]
pub struct Asked {
    pub method: String,
    /// With its query.
    pub path: String,
    pub body: Vec<u8>,
    head: Vec<String>,
}

impl Asked {
    pub fn header(&self, wanted: &str) -> Option<&str> {
        let fields = self.head.iter().filter_map(|line| line.split_once(": "));
        fields.filter(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value).next()
    }
}

pub enum Answer {
    Status(u16),
    Body(Vec<u8>),
    Redirect(String),
    /// A status, further header lines that each end in CRLF, and a body.
    Full(u16, String, Vec<u8>),
    /// Closes the connection after so many bytes of the body.
    Cut(usize, Box<Answer>),
    /// Sends so many bytes of the body, and the rest after a pause.
    Pause(usize, Duration, Box<Answer>),
    /// Keeps the connection open, and says nothing.
    Hang,
}

impl Answer {
    fn head_and_body(self) -> (Vec<u8>, Vec<u8>) {
        let (status, lines, body) = match self {
            Self::Status(401) => (401, "WWW-Authenticate: Basic realm=\"a\"\r\n".into(), Vec::new()),
            Self::Status(status) => (status, String::new(), Vec::new()),
            Self::Body(body) => (200, String::new(), body),
            Self::Redirect(to) => (302, format!("Location: {to}\r\n"), Vec::new()),
            Self::Full(status, lines, body) => (status, lines, body),
            Self::Cut(_, whole) | Self::Pause(_, _, whole) => return whole.head_and_body(),
            Self::Hang => return Default::default(),
        };
        let head = format!("HTTP/1.1 {status} X\r\n{lines}Content-Length: {}\r\nConnection: close\r\n\r\n", body.len());
        (head.into(), body)
    }

    /// What a server of the folder's files does, whatever the query. It takes new files too.
    pub fn of_folder(folder: &Path, asked: Asked) -> Self {
        let file = folder.join(asked.path[1..].split('?').next().unwrap());
        if asked.method == "PUT" {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            return std::fs::write(file, asked.body).map(|()| Self::Status(201)).unwrap();
        }
        std::fs::read(file).map_or(Self::Status(404), Self::Body)
    }
}

/// Answers as it is told, one request after another, and keeps the head of each.
pub struct Server {
    pub host: String,
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Server {
    pub fn of_folder(folder: PathBuf) -> Self {
        Self::new(move |asked| Answer::of_folder(&folder, asked))
    }

    pub fn new(mut answer: impl FnMut(Asked) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let server = Self { url: format!("http://{host}"), host, asked: Arc::default() };
        let (all, mut hanging) = (server.asked.clone(), Vec::new());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(asked) = read_request(&stream) else { continue };
                all.lock().unwrap().push(Asked { body: Vec::new(), ..asked.clone() });
                let answer = answer(asked);
                let (first, pause) = match answer {
                    Answer::Cut(length, _) => (length, None),
                    Answer::Pause(length, pause, _) => (length, Some(pause)),
                    Answer::Hang => {
                        hanging.push(stream);
                        continue;
                    }
                    _ => (usize::MAX, None),
                };
                let (head, body) = answer.head_and_body();
                let (first, rest) = body.split_at(first.min(body.len()));
                // A client may only want to know that the file is there.
                let _ = stream.write_all(&[&head, first].concat());
                if let Some(pause) = pause {
                    std::thread::sleep(pause);
                    let _ = stream.write_all(rest);
                }
            }
        });
        server
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    /// The path of each request, without its first slash.
    pub fn requests(&self) -> Vec<String> {
        self.asked().iter().map(|asked| asked.path.trim_start_matches('/').to_owned()).collect()
    }

    pub fn heard(&self) -> String {
        self.asked().iter().map(|asked| asked.head.join("\n") + "\n").collect()
    }
}

/// `None` for a client that went away.
fn read_request(mut stream: &std::net::TcpStream) -> Option<Asked> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first()?.split(' ').map(str::to_owned);
    let mut asked = Asked { method: words.next()?, path: words.next()?, body: Vec::new(), head: head.clone() };
    if asked.header("Expect").is_some() {
        stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").ok()?;
    }
    asked.body = vec![0; asked.header("Content-Length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut asked.body).ok().map(|()| asked)
}

/// A port of loopback on which nothing listens.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
