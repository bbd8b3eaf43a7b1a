//! Takes the place of Tracy 0.15's viewer in tests, and follows its rules:
//!
//! - It asks the client for the name of each plot, pool, thread and zone.
//! - It lets a stopping client go only when every name has arrived and every zone has ended.
//! - It fails on a zone that ends without having begun, on an address that a pool takes twice, and
//!   on a discard of a pool that it has not heard of, which corrupts the real viewer's times.
//! - It ignores the release of an unknown address, as the real one does for an on-demand client.
//!
//! It knows only the events that this project sends, and fails on any other. To fail is to panic.

mod capture;
mod event;
mod program;
mod state;

use std::{
    io::{self, ErrorKind, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    thread,
    time::{Duration, Instant},
};

pub use capture::{Block, Capture, Plot, Zone};
use event::Event;
pub use program::{Program, Test, pause, run_tests};
use state::{Query, State};

/// How long a test waits for something that must happen. It only turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(60);

const PROTOCOL: u32 = 83;
const WELCOME_LEN: usize = 1170;
/// The most bytes of events in one packet.
const PACKET_LEN: usize = 256 << 10;
/// How far a packet's LZ4 data may refer back into earlier packets.
const WINDOW_LEN: usize = 64 << 10;

/// A loopback port that is free just now, for a program's `TRACY_PORT`.
pub fn free_port() -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    listener.local_addr().unwrap().port()
}

/// A connection to an on-demand client. It reads nothing until it is asked to.
#[derive(Debug)]
pub struct Viewer {
    /// The frame marks that the program had made before this connection.
    pub earlier_frames: u64,
    socket: TcpStream,
    window: Vec<u8>,
    state: State,
}

impl Viewer {
    /// Connects to a client on loopback, waiting for it to listen.
    pub fn connect(port: u16) -> Self {
        let start = Instant::now();
        let mut socket = loop {
            match TcpStream::connect((Ipv4Addr::LOCALHOST, port)) {
                Ok(socket) => break socket,
                Err(error) => assert!(start.elapsed() < PATIENCE, "port {port}: {error}"),
            }
            thread::sleep(Duration::from_millis(10));
        };
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.write_all(b"TracyPrf").unwrap();
        socket.write_all(&PROTOCOL.to_le_bytes()).unwrap();
        let status = read(&mut socket).unwrap();
        assert_eq!(status, [1], "the client must speak protocol {PROTOCOL}");
        read::<WELCOME_LEN>(&mut socket).unwrap();
        let earlier_frames = u64::from_le_bytes(read(&mut socket).unwrap());
        let _time = read::<8>(&mut socket).unwrap();
        Self {
            earlier_frames,
            socket,
            window: Vec::new(),
            state: State::default(),
        }
    }

    /// Reads until the client may be let go, or until its process ends.
    pub fn capture(self) -> Capture {
        self.capture_until(|_| false)
    }

    /// As [`capture`](Self::capture), but also disconnects once a message satisfies `is_last` and
    /// all names have arrived.
    pub fn capture_until(mut self, is_last: impl Fn(&str) -> bool) -> Capture {
        let released = loop {
            match self.receive() {
                Ok(()) => {}
                Err(error) if is_closed(&error) => break false,
                Err(error) => panic!("reading from the client: {error}"),
            }
            if self.state.may_release() {
                break self.send(&[(Query::Terminate, 0)]).is_ok();
            }
            if self.state.has_all_names() && self.state.messages().any(&is_last) {
                break false;
            }
        };
        // With no earlier frames, the real viewer counts the time before the connection as one.
        let first_frame_number = self.earlier_frames.max(1) + 1;
        self.state.into_capture(released, first_frame_number)
    }

    /// Takes in one packet, and sends the queries that it gives rise to.
    fn receive(&mut self) -> io::Result<()> {
        let mut packet = vec![0; u32::from_le_bytes(read(&mut self.socket)?) as usize];
        self.socket.read_exact(&mut packet)?;
        let events = lz4_flex::block::decompress_with_dict(&packet, PACKET_LEN, &self.window);
        let events = events.expect("a packet is an LZ4 block");
        self.window.extend_from_slice(&events);
        (self.window).drain(..self.window.len().saturating_sub(WINDOW_LEN));

        let mut rest = &events[..];
        while !rest.is_empty() {
            self.state.apply(Event::parse(&mut rest));
        }
        let queries = self.state.take_queries();
        // A client that has exited can answer no more, but what it sent can still be read.
        self.send(&queries)
            .or_else(|error| is_closed(&error).then_some(()).ok_or(error))
    }

    fn send(&mut self, queries: &[(Query, u64)]) -> io::Result<()> {
        queries.iter().try_for_each(|&(query, key)| {
            (self.socket).write_all(&[&[query as u8][..], &key.to_le_bytes(), &[0; 4]].concat())
        })
    }
}

fn read<const N: usize>(socket: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    socket.read_exact(&mut bytes).map(|()| bytes)
}

fn is_closed(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(
        error.kind(),
        BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof
    )
}
