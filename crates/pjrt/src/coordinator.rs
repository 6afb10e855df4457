//! A key-value store that the first process of a job serves over TCP.
//!
//! Each request has a connection of its own, so one that waits for a key holds up no other. A request is one message
//! that ends where its sender stops writing, and so is its reply. A process also says when it leaves, because the first
//! must not end while another still needs the store.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use prost::Message;
use smalti_ir::{Result, error};

use crate::KeyValueStore;

/// How long a process waits for the first to start, and the first for the others to leave.
const TIMEOUT: Duration = Duration::from_secs(120);
const RETRY_AFTER: Duration = Duration::from_millis(50);
/// A plugin stores topologies and tuning results, which are far smaller.
const MAX_BYTES: u64 = 1 << 28;

#[derive(Message)]
struct Request {
    #[prost(string, tag = "1")]
    key: String,
    /// What to set the key to. Without it, the key is read.
    #[prost(bytes = "vec", optional, tag = "2")]
    value: Option<Vec<u8>>,
    #[prost(uint64, tag = "3")]
    timeout_ms: u64,
    #[prost(bool, tag = "4")]
    leaves: bool,
}

#[derive(Message)]
struct Reply {
    #[prost(bytes = "vec", optional, tag = "1")]
    value: Option<Vec<u8>>,
    /// Always set, so that a closed connection is not taken for an empty reply.
    #[prost(bool, tag = "2")]
    is_served: bool,
}

#[derive(Default)]
struct State {
    values: HashMap<String, Vec<u8>>,
    /// How many other processes have yet to leave.
    peers: usize,
    is_closed: bool,
}

#[derive(Default)]
struct Table {
    state: Mutex<State>,
    changed: Condvar,
}

impl Table {
    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner));
        self.changed.notify_all();
    }

    fn wait_until(&self, timeout: Duration, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed.wait_timeout_while(state, timeout, |state| !holds(state)).unwrap_or_else(PoisonError::into_inner).0
    }

    fn handle(&self, request: Request) -> Option<Vec<u8>> {
        let Request { key, value, timeout_ms, leaves } = request;
        if leaves {
            self.change(|state| state.peers = state.peers.saturating_sub(1));
            None
        } else if let Some(value) = value {
            self.change(|state| drop(state.values.insert(key, value)));
            None
        } else {
            let is_decided = |state: &State| state.is_closed || state.values.contains_key(&key);
            self.wait_until(Duration::from_millis(timeout_ms), is_decided).values.get(&key).cloned()
        }
    }

    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for mut connection in listener.incoming().flatten() {
            if self.wait_until(Duration::ZERO, |_| true).is_closed {
                return;
            }
            let table = self.clone();
            // A failure here shows at the other end, as a connection without a reply.
            thread::spawn(move || {
                let value = table.handle(receive(&connection)?);
                connection.write_all(&Reply { value, is_served: true }.encode_to_vec())
            });
        }
    }
}

fn receive<M: Message + Default>(connection: &TcpStream) -> io::Result<M> {
    let mut bytes = Vec::new();
    connection.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(M::decode(&bytes[..])?)
}

fn exchange(address: SocketAddr, request: &Request) -> io::Result<Option<Vec<u8>>> {
    let mut connection = TcpStream::connect(address)?;
    connection.write_all(&request.encode_to_vec())?;
    connection.shutdown(Shutdown::Write)?;
    let reply: Reply = receive(&connection)?;
    if reply.is_served { Ok(reply.value) } else { Err(io::ErrorKind::ConnectionAborted.into()) }
}

/// One process's end of the store.
pub struct Coordinator {
    address: SocketAddr,
    /// Only the first process has it.
    table: Option<Arc<Table>>,
}

impl Coordinator {
    /// Serves this process and as many other `peers`.
    pub fn serve(address: &str, peers: usize) -> Result<Self> {
        let listening = TcpListener::bind(address).and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) =
            listening.map_err(|fault| error!("cannot coordinate a job at {address:?}: {fault}"))?;
        let table = Arc::new(Table::default());
        table.change(|state| state.peers = peers);
        let served = table.clone();
        thread::spawn(move || served.accept(&listener));
        Ok(Self { address, table: Some(table) })
    }

    /// Waits for the first process to listen.
    pub fn connect(address: &str) -> Result<Self> {
        let start = Instant::now();
        loop {
            match TcpStream::connect(address).and_then(|connection| connection.peer_addr()) {
                Ok(address) => return Ok(Self { address, table: None }),
                Err(fault) if fault.kind() == io::ErrorKind::ConnectionRefused && start.elapsed() < TIMEOUT => {
                    thread::sleep(RETRY_AFTER);
                }
                Err(fault) => return Err(error!("cannot reach the first process of the job at {address:?}: {fault}")),
            }
        }
    }

    fn request(&self, request: Request) -> Result<Option<Vec<u8>>> {
        match &self.table {
            Some(table) => Ok(table.handle(request)),
            None => exchange(self.address, &request)
                .map_err(|fault| error!("the first process of the job, at {}, does not answer: {fault}", self.address)),
        }
    }
}

impl KeyValueStore for Coordinator {
    fn put(&self, key: &str, value: &[u8]) -> Result<()> {
        self.request(Request { key: key.to_owned(), value: Some(value.to_vec()), ..Request::default() }).map(drop)
    }

    fn get(&self, key: &str, timeout: Duration) -> Result<Option<Vec<u8>>> {
        let timeout_ms = timeout.as_millis().try_into().unwrap_or(u64::MAX);
        self.request(Request { key: key.to_owned(), timeout_ms, ..Request::default() })
    }
}

impl Drop for Coordinator {
    fn drop(&mut self) {
        let Some(table) = &self.table else {
            // If the first process is gone, nobody waits for this.
            _ = self.request(Request { leaves: true, ..Request::default() });
            return;
        };
        drop(table.wait_until(TIMEOUT, |state| state.peers == 0));
        table.change(|state| state.is_closed = true);
        // A last connection wakes the thread that listens, which then ends.
        _ = TcpStream::connect(self.address);
    }
}
