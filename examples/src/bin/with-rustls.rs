//! Runs a plain rustls client and server on Keyshare's provider, over blocking sockets.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use keyshare_examples::{Result, configs};
use rustls::{ClientConnection, NamedGroup, ServerConnection, StreamOwned};

fn main() -> Result {
    keyshare_provider::default_provider().install_default().expect("no other provider yet");
    let (server_config, client_config) = configs()?;

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let server = thread::spawn(move || -> Result {
        let connection = ServerConnection::new(server_config.into())?;
        let mut stream = StreamOwned::new(connection, listener.accept()?.0);
        stream.write_all(b"hello")?;
        stream.conn.send_close_notify();
        Ok(stream.flush()?)
    });

    let connection = ClientConnection::new(client_config.into(), "localhost".try_into()?)?;
    let mut stream = StreamOwned::new(connection, TcpStream::connect(address)?);
    let mut greeting = String::new();
    stream.read_to_string(&mut greeting)?;

    let group = stream.conn.negotiated_key_exchange_group().ok_or("no key exchange")?.name();
    println!("{greeting} over {group:?}");
    assert_eq!(group, NamedGroup::X25519MLKEM768);
    server.join().expect("the server does not panic")
}
