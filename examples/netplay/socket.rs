//! A loopback socket that behaves like a bad connection.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use ggrs::{Message, NonBlockingSocket};

const DELAY_MILLIS: std::ops::Range<u64> = 10..25;
const LOSS: f32 = 0.1;

pub struct BadSocket {
    socket: UdpSocket,
    rng: fastrand::Rng,
    /// Packets, each with the time at which it leaves.
    delayed: Vec<(Instant, SocketAddr, Vec<u8>)>,
}

impl BadSocket {
    pub fn bind(seed: u64) -> io::Result<(Self, SocketAddr)> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let address = socket.local_addr()?;
        Ok((Self { socket, rng: fastrand::Rng::with_seed(seed), delayed: Vec::new() }, address))
    }
}

impl NonBlockingSocket<SocketAddr> for BadSocket {
    fn send_to(&mut self, message: &Message, to: &SocketAddr) {
        if self.rng.f32() >= LOSS {
            let due = Instant::now() + Duration::from_millis(self.rng.u64(DELAY_MILLIS));
            self.delayed.push((
                due,
                *to,
                postcard::to_allocvec(message).expect("messages are plain data"),
            ));
        }
    }

    fn receive_all_messages(&mut self) -> Vec<(SocketAddr, Message)> {
        let now = Instant::now();
        for (_, to, packet) in self.delayed.extract_if(.., |(due, ..)| *due <= now) {
            // One that cannot be sent is one more lost.
            _ = self.socket.send_to(&packet, to);
        }
        let (mut messages, mut buffer) = (Vec::new(), [0; 4096]);
        while let Ok((len, from)) = self.socket.recv_from(&mut buffer) {
            messages.extend(postcard::from_bytes(&buffer[..len]).map(|message| (from, message)));
        }
        messages
    }
}
