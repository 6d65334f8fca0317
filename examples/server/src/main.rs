//! Serves the recommender on 127.0.0.1. Every connection has a thread, and all share one model, which
//! can be replaced while requests run. examples/README.md has the commands and the protocol.

mod ffi;
mod model;

use model::Model;
use std::error::Error;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::{env, mem, thread};

const MAX_LINE_BYTES: u64 = 65536;

struct Version {
    number: u64,
    model: Model,
}

struct Server {
    path: PathBuf,
    /// Locked only to copy or swap the pointer. A request keeps its own copy, so the version that it
    /// started with is destroyed by whoever is last to finish with it.
    current: Mutex<Arc<Version>>,
    /// Keeps a slow load of an older file from replacing a newer one.
    reloading: Mutex<()>,
}

impl Server {
    fn current(&self) -> Arc<Version> {
        Arc::clone(&self.current.lock().unwrap())
    }

    fn suggest(&self, visited: &[i64]) -> Result<String, String> {
        let version = self.current();
        let probabilities = version.model.run(&[visited, &[0]])?;
        let (destination, probability) = (probabilities.iter().enumerate())
            .max_by(|a, b| a.1.total_cmp(b.1))
            .ok_or("the model's output is empty")?;
        Ok(format!("{} {destination} {probability}", version.number))
    }

    /// Requests go on with the old version while the new one loads, and keep it if that fails.
    fn reload(&self) -> Result<String, String> {
        let _turn = self.reloading.lock().unwrap();
        let model = Model::load(&self.path)?;
        let number = self.current().number + 1;
        let new = Arc::new(Version { number, model });
        let old = mem::replace(&mut *self.current.lock().unwrap(), new);
        drop(old); // after the lock is released, since it may destroy the model
        Ok(number.to_string())
    }

    fn answer(&self, request: &str) -> Result<String, String> {
        match request.split_whitespace().collect::<Vec<_>>()[..] {
            ["reload"] => self.reload(),
            ["suggest", ref words @ ..] => {
                let visited: Result<Vec<i64>, _> = words.iter().map(|word| word.parse()).collect();
                self.suggest(&visited.map_err(|error| format!("bad destination: {error}"))?)
            }
            _ => Err("the requests are `suggest DESTINATION...` and `reload`".into()),
        }
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        loop {
            let mut line = Vec::new();
            let mut limited = reader.by_ref().take(MAX_LINE_BYTES);
            limited.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                return Ok(()); // the client has gone, or its line is too long
            }
            let reply = match self.answer(&String::from_utf8_lossy(&line)) {
                Ok(text) => format!("ok {text}\n"),
                Err(message) => format!("error {}\n", message.replace('\n', " ")),
            };
            stream.write_all(reply.as_bytes())?;
        }
    }
}

fn listen(path: PathBuf, port: &str) -> Result<(), Box<dyn Error>> {
    let port = port.parse().map_err(|error| format!("bad port: {error}"))?;
    let model = Model::load(&path)?;
    let server = Server {
        path,
        current: Mutex::new(Arc::new(Version { number: 1, model })),
        reloading: Mutex::new(()),
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    println!("listening on {}", listener.local_addr()?);
    thread::scope(|scope| {
        for connection in listener.incoming() {
            scope.spawn(|| {
                if let Err(error) = connection.and_then(|stream| server.serve(&stream)) {
                    eprintln!("a connection failed: {error}");
                }
            });
        }
    });
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let result = match &arguments[..] {
        [path, port] => listen(path.into(), &port.to_string_lossy()),
        _ => Err("usage: rushlight-server MODEL.pt2 PORT (0 picks a free one)".into()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
