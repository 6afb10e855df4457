//! The host's side of printing.
//!
//! A wave takes a packet from a free stack, fills in eight words for each lane, pushes it on a ready stack and sleeps
//! until the host has answered. A lane's words are a piece of a message, the first saying which and how long.

use hashbrown::HashMap;
use smalti_ir::{Result, ensure};

use super::runtime::{self, HOSTCALL_BUFFER};
use super::{Global, Image, printf};

/// One for each wave, and the first, whose index means none.
const PACKETS: u64 = 64;
/// The offsets of the parts of the buffer, behind the six words that describe it.
const DOORBELL: u64 = 64;
const HEADERS: u64 = 256;
const PAYLOADS: u64 = 4096;
const READY_STACK: u64 = 32;
/// A header is the next packet, the mask of lanes, the service, and whether an answer is awaited.
const HEADER_BYTES: u64 = 24;
const LANE_BYTES: u64 = 64;
const PRINT_SERVICE: u64 = 2;

const BEGINS: u64 = 1;
const ENDS: u64 = 2;

/// Enough for any real use, and little enough to keep.
const MAX_PRINTED: usize = 1 << 28;

pub fn image() -> Image {
    let base = HOSTCALL_BUFFER;
    let description = [base + HEADERS, base + PAYLOADS, base + DOORBELL, 1, 0, PACKETS - 1];
    let description = description.into_iter().enumerate().map(|(index, word)| (8 * index, 8, word));
    let links = (1..PACKETS - 1).map(|packet| ((HEADERS + packet * HEADER_BYTES) as usize, 8, packet + 1));
    runtime::image("the hostcall buffer", (PAYLOADS + PACKETS * 64 * LANE_BYTES) as usize, description.chain(links))
}

#[derive(Default)]
pub struct Host {
    pub printed: String,
    /// The words so far of each message that has not ended.
    messages: HashMap<u64, Vec<u64>>,
    count: u64,
    /// The last message for standard error, which is how an assertion says why it stops.
    pub complaint: Option<String>,
}

impl Host {
    /// Answers the packets that are ready.
    pub fn serve(&mut self, memory: &mut Global<'_>) -> Result<()> {
        let mut next = memory.read(HOSTCALL_BUFFER + READY_STACK, 8)?;
        memory.write(HOSTCALL_BUFFER + READY_STACK, 8, 0)?;
        for _ in 0..PACKETS {
            if next == 0 {
                break;
            }
            let packet = next % PACKETS;
            let header = HOSTCALL_BUFFER + HEADERS + packet * HEADER_BYTES;
            let (lanes, service) = (memory.read(header + 8, 8)?, memory.read(header + 16, 4)?);
            ensure!(service == PRINT_SERVICE, "the simulator has no hostcall service {service}, only printing");
            for lane in (0..64).filter(|lane| lanes >> lane & 1 == 1) {
                self.take_piece(memory, HOSTCALL_BUFFER + PAYLOADS + (packet * 64 + lane) * LANE_BYTES)?;
            }
            next = memory.read(header, 8)?;
            memory.write(header + 20, 4, 0)?;
        }
        Ok(())
    }

    fn take_piece(&mut self, memory: &mut Global<'_>, start: u64) -> Result<()> {
        let mut descriptor = memory.read(start, 8)?;
        if descriptor & BEGINS != 0 {
            self.count += 1;
            descriptor = self.count << 8 | descriptor & 0xFF & !BEGINS;
            memory.write(start, 8, descriptor)?;
        }
        let (id, length) = (descriptor >> 8, descriptor >> 5 & 7);
        let words = (1..=length).map(|index| memory.read(start + 8 * index, 8)).collect::<Result<Vec<_>>>()?;
        self.messages.entry(id).or_default().extend(words);
        let message = if descriptor & ENDS != 0 { self.messages.remove(&id) } else { None };
        if let Some((stream, rest)) = message.as_deref().and_then(<[u64]>::split_first) {
            let text = printf::format(rest);
            ensure!(self.printed.len() < MAX_PRINTED, "the kernel has printed more than {MAX_PRINTED} bytes");
            if stream & 1 == 1 {
                self.complaint = Some(text);
            } else {
                self.printed.push_str(&text);
            }
        }
        Ok(())
    }
}
