//! A UDP relay on loopback, which records datagrams and drops the ones that a test chooses.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::net::UdpSocket;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sender {
    Client,
    Server,
}

type Rule = Box<dyn FnMut(Sender, usize) -> bool + Send>;

pub(crate) struct Relay {
    pub(crate) address: SocketAddr,
    state: Arc<Mutex<State>>,
}

struct State {
    drops: Rule,
    seen: Vec<(Sender, Vec<u8>)>,
}

impl Relay {
    pub(crate) async fn to(server: SocketAddr) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let address = socket.local_addr().unwrap();
        let state = Arc::new(Mutex::new(State { drops: Box::new(|_, _| false), seen: Vec::new() }));
        let shared = state.clone();
        tokio::spawn(async move {
            let (mut buffer, mut client) = (vec![0; 1 << 16], server);
            loop {
                let Ok((length, from)) = socket.recv_from(&mut buffer).await else { continue };
                let (sender, to) = if from == server {
                    (Sender::Server, client)
                } else {
                    client = from;
                    (Sender::Client, server)
                };
                if shared.lock().unwrap().passes(sender, &buffer[..length]) {
                    drop(socket.send_to(&buffer[..length], to).await);
                }
            }
        });
        Self { address, state }
    }

    /// Sets the rule that decides which datagrams to drop, and clears the recorded datagrams. The
    /// rule gets the sender, and the number of datagrams that this sender has sent before.
    pub(crate) fn drop_if(&self, rule: impl FnMut(Sender, usize) -> bool + Send + 'static) {
        *self.state.lock().unwrap() = State { drops: Box::new(rule), seen: Vec::new() };
    }

    pub(crate) fn sent_by(&self, sender: Sender) -> Vec<Vec<u8>> {
        let state = self.state.lock().unwrap();
        state.seen.iter().filter(|(by, _)| *by == sender).map(|(_, bytes)| bytes.clone()).collect()
    }
}

impl State {
    fn passes(&mut self, sender: Sender, datagram: &[u8]) -> bool {
        let earlier = self.seen.iter().filter(|(by, _)| *by == sender).count();
        self.seen.push((sender, datagram.into()));
        !(self.drops)(sender, earlier)
    }
}
