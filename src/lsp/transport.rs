//! Reads the client's messages from standard input.
//!
//! A thread reads ahead, so that the server sees all that has queued up behind a slow analysis.
//! The reader of `lsp_server` would do neither that nor go on after a message that it cannot parse.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use lsp_server::{Message, RequestId};
use serde_json::json;

pub enum Input {
    Message(Message),
    Malformed(serde_json::Error),
    /// Nothing came in time.
    Silence,
    /// With an error if the input is no longer a run of messages.
    End(io::Result<()>),
}

pub struct Inbox {
    receiver: Receiver<Input>,
    waiting: VecDeque<Input>,
}

impl Inbox {
    pub fn of_stdin() -> io::Result<Inbox> {
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut stdin = io::stdin().lock();
            loop {
                match read_content(&mut stdin) {
                    Ok(Some(content)) => sender.send(parse(content)).ok()?,
                    end => return sender.send(Input::End(end.map(drop))).ok(),
                }
            }
        })?;
        Ok(Inbox { receiver, waiting: VecDeque::new() })
    }

    pub fn next(&mut self, patience: Duration) -> Input {
        match self.waiting.pop_front().map_or_else(|| self.receiver.recv_timeout(patience), Ok) {
            Ok(input) => input,
            Err(RecvTimeoutError::Timeout) => Input::Silence,
            Err(RecvTimeoutError::Disconnected) => Input::End(Ok(())),
        }
    }

    /// Whether a message that waits takes the request back.
    pub fn is_cancelled(&mut self, id: &RequestId) -> bool {
        self.waiting.extend(self.receiver.try_iter());
        self.waiting.iter().any(|input| {
            matches!(input, Input::Message(Message::Notification(note))
                if note.method == "$/cancelRequest" && note.params["id"] == json!(id))
        })
    }
}

/// What follows the next header, or `None` at the end of the input.
fn read_content(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    for line in input.by_ref().lines() {
        let line = line?;
        match (line.split_once(':'), length) {
            (Some((name, value)), _) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok();
            }
            (Some(_), _) => {}
            (None, Some(length)) if line.is_empty() => {
                let mut content = Vec::new();
                input.take(length).read_to_end(&mut content)?;
                return Ok((content.len() as u64 == length).then_some(content));
            }
            (None, _) => {
                return Err(io::Error::other("a message lacks a header with its `Content-Length`"));
            }
        }
    }
    Ok(None)
}

fn parse(mut content: Vec<u8>) -> Input {
    replace_lone_surrogates(&mut content);
    serde_json::from_str(&String::from_utf8_lossy(&content))
        .map_or_else(Input::Malformed, Input::Message)
}

/// An editor's text may hold half of a UTF-16 pair, which a Rust string cannot. U+FFFD takes its
/// place. That is one unit too, so positions in the document stay right.
fn replace_lone_surrogates(mut json: &mut [u8]) {
    let escaped = |bytes: &[u8]| {
        let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let replace = |json: &mut [u8], with: &str| {
        json[..with.len()].copy_from_slice(with.as_bytes());
        with.len()
    };
    while !json.is_empty() {
        let length = match (&*json, escaped(json)) {
            (_, Some(0xD800..0xDC00)) if matches!(escaped(&json[6..]), Some(0xDC00..0xE000)) => 12,
            (_, Some(0xD800..0xE000)) => replace(json, "\\uFFFD"),
            ([0xED, 0xA0..0xC0, 0x80..0xC0, ..], _) => replace(json, "\u{FFFD}"),
            ([b'\\', _, ..], _) => 2,
            _ => 1,
        };
        json = &mut json[length..];
    }
}
