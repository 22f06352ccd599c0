//! Reads a pipe on a thread of its own, so that waiting for it can be interrupted.

use super::head::read_some;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use onlearn_core::{Control, Result};
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

/// How soon a waiting thread notices a stop flag.
pub(crate) const POLL: Duration = Duration::from_millis(20);
const PIECE: usize = 64 << 10;
const PIECES_AHEAD: usize = 8;

pub(crate) struct PipeReader {
    pieces: Receiver<io::Result<Vec<u8>>>,
    piece: io::Cursor<Vec<u8>>,
    /// The user's flag, and the one that the reader sets when it is dropped.
    stops: [Control; 2],
}

impl PipeReader {
    /// With no path it reads standard input.
    /// The thread is never joined, since it may be blocked for ever. It ends at its first piece that nobody wants.
    pub fn start(path: Option<PathBuf>, stops: [Control; 2]) -> Result<Self> {
        let (sender, pieces) = bounded(PIECES_AHEAD);
        std::thread::Builder::new().name("onlearn-pipe".into()).spawn(move || {
            // Opening a named pipe blocks too.
            let result = match path {
                None => forward(io::stdin(), &sender),
                Some(path) => std::fs::File::open(path).and_then(|file| forward(file, &sender)),
            };
            if let Err(error) = result {
                let _ = sender.send(Err(error));
            }
        })?;
        Ok(Self { pieces, piece: io::Cursor::default(), stops })
    }
}

fn forward(mut pipe: impl Read, sender: &Sender<io::Result<Vec<u8>>>) -> io::Result<()> {
    let mut buffer = vec![0; PIECE];
    loop {
        let count = read_some(&mut pipe, &mut buffer)?;
        if count == 0 || sender.send(Ok(buffer[..count].to_vec())).is_err() {
            return Ok(());
        }
    }
}

impl Read for PipeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.piece.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            self.stops.iter().try_for_each(Control::check).map_err(io::Error::other)?;
            match self.pieces.recv_timeout(POLL) {
                Ok(piece) => self.piece = io::Cursor::new(piece?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
    }
}
