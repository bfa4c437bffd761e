//! The socket under one WebSocket, which any thread can write to without waiting.
//!
//! A tick's frames are written straight to the sockets. Waking a task for each would cost about as much
//! again as the writes themselves.

use std::{
    io::{self, ErrorKind},
    net::Shutdown,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use parking_lot::Mutex;
use smallvec::SmallVec;
use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    sync::Notify,
    time::timeout,
};
use tokio_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Data, OpCode},
};

use crate::Outlet;

/// A client that takes no bytes for this long is closed.
const STALL_LIMIT: Duration = Duration::from_secs(10);
/// Pongs and the like are dropped while the backlog is larger than this.
const CONTROL_BACKLOG_BYTES: usize = 1 << 20;

pub struct Wire {
    socket: TcpStream,
    /// What the socket has not taken yet.
    backlog: Mutex<Vec<u8>>,
    backed_up: Notify,
}

impl Wire {
    pub fn new(socket: TcpStream) -> Arc<Self> {
        Arc::new(Self { socket, backlog: Mutex::default(), backed_up: Notify::new() })
    }

    /// A write that fails stays in the backlog, where [`drain`](Self::drain) meets the error again.
    fn write(&self, bytes: &[u8]) {
        let mut backlog = self.backlog.lock();
        // Past Tokio, whose record of the socket's readiness would be one more cache miss for each player.
        let send = || SockRef::from(&self.socket).send(bytes).unwrap_or(0);
        let taken = if backlog.is_empty() { send() } else { 0 };
        if taken < bytes.len() {
            backlog.extend_from_slice(&bytes[taken..]);
            self.backed_up.notify_one();
        }
    }

    pub async fn drain(&self) -> io::Result<()> {
        while !self.has_room() {
            timeout(STALL_LIMIT, self.socket.writable()).await??;
            let mut backlog = self.backlog.lock();
            match self.socket.try_write(&backlog) {
                Ok(taken) if taken == backlog.len() => *backlog = Vec::new(),
                Ok(taken) => drop(backlog.drain(..taken)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Tells the client that nothing more will come. A browser reports the close only then.
    pub fn finish(&self) {
        SockRef::from(&self.socket).shutdown(Shutdown::Write).ok();
    }

    /// Drains each backlog as it arises. It ends only if the client is gone or has stalled.
    pub async fn keep_drained(&self) -> io::Error {
        loop {
            self.backed_up.notified().await;
            if let Err(error) = self.drain().await {
                return error;
            }
        }
    }
}

impl Outlet for Wire {
    fn has_room(&self) -> bool {
        self.backlog.lock().is_empty()
    }

    fn send(&self, frame: &[u8]) {
        let mut message = SmallVec::<u8, 1024>::new();
        let header = FrameHeader { opcode: OpCode::Data(Data::Binary), ..FrameHeader::default() };
        header.format(frame.len() as u64, &mut message).expect("memory is writable");
        message.extend_from_slice_copy(frame);
        self.write(&message);
    }
}

/// One reads for the WebSocket library, and another once that has given up.
pub struct Reader(pub Arc<Wire>);

impl AsyncRead for Reader {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            ready!(self.0.socket.poll_read_ready(context))?;
            match self.0.socket.try_read(buffer.initialize_unfilled()) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                read => return Poll::Ready(read.map(|count| buffer.advance(count))),
            }
        }
    }
}

/// How the WebSocket library sends pings, pongs and the close. Each write is taken whole, so that no
/// frame of ours lands inside one of its.
pub struct ControlWriter(pub Arc<Wire>);

impl AsyncWrite for ControlWriter {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if self.0.backlog.lock().len() <= CONTROL_BACKLOG_BYTES {
            self.0.write(bytes);
        }
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;
    use tokio::net::TcpListener;
    use tokio_tungstenite::{WebSocketStream, tungstenite::protocol::Role};

    use super::*;

    /// A wire whose socket has just stopped taking bytes, its other end, and how many frames it was sent.
    async fn backed_up() -> (Arc<Wire>, TcpStream, u32) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let wire = Wire::new(listener.accept().await.unwrap().0);
        let mut sent = 0_u32;
        while wire.has_room() {
            wire.send(&sent.to_le_bytes().repeat(25_000));
            sent += 1;
        }
        (wire, client, sent)
    }

    #[tokio::test]
    async fn frames_that_the_socket_took_in_part_arrive_whole_and_in_order() {
        let (wire, client, sent) = backed_up().await;
        wire.send(&sent.to_le_bytes().repeat(25_000));
        let mut client = WebSocketStream::from_raw_socket(client, Role::Client, None).await;
        let read = async {
            for number in 0..=sent {
                assert!(
                    client.next().await.unwrap().unwrap().into_data() == number.to_le_bytes().repeat(25_000)
                );
            }
        };
        tokio::join!(read, wire.drain()).1.unwrap();
        assert!(wire.has_room());
    }

    #[tokio::test]
    async fn a_client_that_takes_nothing_is_given_up() {
        let (wire, _client, _) = backed_up().await;
        wire.send(&vec![0; 64 << 20]);
        tokio::time::pause();
        assert_eq!(wire.keep_drained().await.kind(), ErrorKind::TimedOut);
    }
}
