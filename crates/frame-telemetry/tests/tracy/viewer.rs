//! Just enough of a Tracy viewer to take what the client sends. It does not parse events: tests
//! look in the stream for values that occur nowhere else.

use std::{
    io::{Read, Write},
    net::{Ipv4Addr, TcpStream},
    thread,
    time::Duration,
};

const PROTOCOL: u32 = 83;
const WELCOME_LEN: usize = 1170;
/// The client's last packet holds this one event.
const TERMINATE: [u8; 1] = [73];

pub struct Viewer {
    socket: TcpStream,
    /// The frame marks that the program had made when we connected.
    pub earlier_frames: u64,
}

impl Viewer {
    pub fn connect(port: u16) -> Self {
        let mut attempts = (0..6000).filter_map(|_| {
            thread::sleep(Duration::from_millis(10));
            TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()
        });
        let mut socket = attempts.next().expect("the client listens");
        socket
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        socket.write_all(b"TracyPrf").unwrap();
        socket.write_all(&PROTOCOL.to_le_bytes()).unwrap();
        assert_eq!(
            read(&mut socket),
            [1],
            "the client speaks protocol {PROTOCOL}"
        );
        read::<WELCOME_LEN>(&mut socket);
        let earlier_frames = u64::from_le_bytes(read(&mut socket));
        read::<8>(&mut socket);
        Self {
            socket,
            earlier_frames,
        }
    }

    /// Reads until the client says that it has finished, and lets it go.
    pub fn capture(mut self) -> Capture {
        let mut stream = Vec::new();
        let mut events = vec![0; 256 << 10];
        loop {
            let mut packet = vec![0; u32::from_le_bytes(read(&mut self.socket)) as usize];
            self.socket.read_exact(&mut packet).unwrap();
            let window = &stream[stream.len().saturating_sub(64 << 10)..];
            let len = lz4_flex::block::decompress_into_with_dict(&packet, &mut events, window);
            let events = &events[..len.unwrap()];
            if events == TERMINATE {
                self.socket.write_all(&[0; 13]).unwrap();
                return Capture(stream);
            }
            stream.extend_from_slice(events);
        }
    }
}

fn read<const N: usize>(socket: &mut TcpStream) -> [u8; N] {
    let mut bytes = [0; N];
    socket.read_exact(&mut bytes).unwrap();
    bytes
}

pub struct Capture(Vec<u8>);

impl Capture {
    pub fn count(&self, bytes: &[u8]) -> usize {
        self.0.windows(bytes.len()).filter(|w| *w == bytes).count()
    }

    pub fn plot_points(&self, value: u64) -> usize {
        self.count(&(value as f64).to_le_bytes())
    }

    /// How often a block was reported taken, and how often released.
    pub fn block_events(&self, block: (usize, usize)) -> (usize, usize) {
        let [address, len] = [block.0, block.1].map(|n| (n as u64).to_le_bytes());
        let taken = self.count(&[&address[..], &len[..6]].concat());
        (taken, self.count(&address) - taken)
    }
}
