//! Which device sends which elements to which, and in which collective permute.
//!
//! Along one dimension, the elements that an op reads lie on a *line*, which consists of [`Run`]s of its operands with
//! fill in between. Each device needs a window of the line. Cutting the windows where the pieces of the operands end
//! gives the [`Transfer`]s. For `x[2:6]` of 8 elements on 4 devices, the line is `x2 x3 x4 x5`, and each window is one
//! element:
//!
//! | Round | Transfers |
//! |---|---|
//! | Local | `x3` stays on device 1, and `x4` on device 2 |
//! | A permute | `x2` goes from 1 to 0, and `x5` from 2 to 3 |
//!
//! In a [`Round`], no device sends twice or receives twice. Its messages are all as long as its longest transfer, so
//! the transfers are assigned from the longest down, each to the first round that has room.

use std::cmp::Reverse;

use hashbrown::HashSet;

/// Each round adds ops, and tables with an entry for each piece.
const MAX_ROUNDS: usize = 256;

/// Consecutive elements of a source, which are also consecutive on the line.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub source: usize,
    /// The size of a piece of the source.
    pub piece_size: i64,
    /// Where the run begins in the source.
    pub start: i64,
    /// Where it begins on the line. What lies before 0 is cut off.
    pub position: i64,
    pub length: i64,
}

/// Device `n` needs the `span` elements of the line from `n * step` on, as far as they lie before `end`.
#[derive(Clone, Copy)]
pub(super) struct Windows {
    pub count: i64,
    pub step: i64,
    pub span: i64,
    pub end: i64,
}

#[derive(Clone, Copy)]
pub(super) struct Transfer {
    source: usize,
    pub sender: i64,
    pub receiver: i64,
    /// Where the elements begin in the sender's piece.
    pub from: i64,
    /// Where they begin in the receiver's window.
    pub to: i64,
    pub length: i64,
}

impl Transfer {
    fn is_local(&self) -> bool {
        self.sender == self.receiver
    }
}

/// One collective permute, or one copy within each device.
pub(super) struct Round {
    pub source: usize,
    pub is_local: bool,
    /// The length of each message.
    pub length: i64,
    pub transfers: Vec<Transfer>,
    senders: HashSet<i64>,
    receivers: HashSet<i64>,
}

impl Round {
    fn fit_for(first: &Transfer) -> Self {
        Self {
            source: first.source,
            is_local: first.is_local(),
            length: first.length,
            transfers: Vec::new(),
            senders: HashSet::new(),
            receivers: HashSet::new(),
        }
    }

    fn has_room_for(&self, transfer: &Transfer) -> bool {
        self.source == transfer.source
            && self.is_local == transfer.is_local()
            && !self.senders.contains(&transfer.sender)
            && !self.receivers.contains(&transfer.receiver)
    }

    fn add(&mut self, transfer: Transfer) {
        debug_assert!(self.has_room_for(&transfer) && transfer.length <= self.length);
        self.senders.insert(transfer.sender);
        self.receivers.insert(transfer.receiver);
        self.transfers.push(transfer);
    }
}

pub(super) struct Schedule {
    pub windows: Windows,
    pub rounds: Vec<Round>,
}

impl Schedule {
    /// `None` if it would take too many rounds.
    pub fn new(runs: &[Run], windows: Windows) -> Option<Self> {
        let mut transfers = Vec::new();
        for receiver in 0..windows.count {
            let earlier = transfers.len();
            for run in runs {
                transfers.extend(transfers_to(receiver, run, windows));
            }
            if transfers.len() - earlier > MAX_ROUNDS {
                return None;
            }
        }
        // Transfers over the same distance never compete for a device, so they stay together.
        transfers.sort_by_key(|transfer| (Reverse(transfer.length), transfer.receiver - transfer.sender));

        let mut rounds: Vec<Round> = Vec::new();
        for transfer in transfers {
            let index = rounds.iter().position(|round| round.has_room_for(&transfer)).unwrap_or(rounds.len());
            if index == MAX_ROUNDS {
                return None;
            }
            if index == rounds.len() {
                rounds.push(Round::fit_for(&transfer));
            }
            rounds[index].add(transfer);
        }
        Some(Self { windows, rounds })
    }

    /// Whether this is clearly cheaper than one gather of `size` elements along the dimension.
    pub fn beats_gather(&self, size: i64) -> bool {
        let sent: i64 = self.rounds.iter().filter(|round| !round.is_local).map(|round| round.length).sum();
        sent <= size / 2
    }

    /// Whether any elements go further than to a neighbour.
    pub fn passes_a_neighbour(&self) -> bool {
        let mut transfers = self.rounds.iter().flat_map(|round| &round.transfers);
        transfers.any(|transfer| transfer.sender.abs_diff(transfer.receiver) > 1)
    }
}

/// What the window of `receiver` has of `run`, cut where the pieces of the source end.
fn transfers_to(receiver: i64, run: &Run, windows: Windows) -> Vec<Transfer> {
    let window_start = receiver * windows.step;
    let end = (window_start + windows.span).min(windows.end).min(run.position + run.length);
    let mut position = window_start.max(run.position);
    let mut transfers = Vec::new();
    while position < end {
        let index = run.start + position - run.position;
        let sender = index / run.piece_size;
        let from = index % run.piece_size;
        let length = (run.piece_size - from).min(end - position);
        transfers.push(Transfer { source: run.source, sender, receiver, from, to: position - window_start, length });
        position += length;
    }
    transfers
}
