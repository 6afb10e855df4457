//! The host's side of ockl's hostcall protocol, by which a kernel prints.
//!
//! A wave pops a packet from the free stack, fills in eight words for each lane, pushes it on the ready stack and
//! sleeps until the host has answered. Here the host answers during that sleep.
//!
//! A message may need several packets. The first of a lane's words is a descriptor: whether this piece begins or ends
//! its message, how many words follow, and the id of the message. The host chooses that id at the first piece.

use hashbrown::HashMap;
use smalti_ir::{Result, ensure};

use super::runtime::HOSTCALL_BUFFER;
use super::{Global, Image, printf};
use crate::lanes::lanes_of;

/// One for each wave, and the first, whose index means none.
const PACKETS: u64 = 64;
/// The buffer starts with six words, which have these offsets.
const HEADERS_POINTER: u64 = 0;
const PAYLOADS_POINTER: u64 = 8;
const DOORBELL_POINTER: u64 = 16;
const FREE_STACK: u64 = 24;
const READY_STACK: u64 = 32;
const INDEX_MASK: u64 = 40;
/// What those pointers point to follows.
const DOORBELL: u64 = 64;
const HEADERS: u64 = 256;
const PAYLOADS: u64 = 4096;

/// The fields of a packet's header. The wave sleeps until `CONTROL` is zero.
const NEXT_PACKET: u64 = 0;
const ACTIVE_LANES: u64 = 8;
const SERVICE: u64 = 16;
const CONTROL: u64 = 20;
const HEADER_BYTES: u64 = 24;
const LANE_BYTES: u64 = 64;
const PRINT_SERVICE: u64 = 2;

/// The flags of a descriptor.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;

/// Enough for any real use, and little enough to keep.
const MAX_PRINTED: usize = 1 << 28;

/// The buffer, with all packets on the free stack.
pub fn image() -> Image {
    let mut image = Image::zeroed("the hostcall buffer", (PAYLOADS + PACKETS * 64 * LANE_BYTES) as usize);
    let mut set_word = |offset: u64, word: u64| image.set(offset as usize, 8, word);
    set_word(HEADERS_POINTER, HOSTCALL_BUFFER + HEADERS);
    set_word(PAYLOADS_POINTER, HOSTCALL_BUFFER + PAYLOADS);
    set_word(DOORBELL_POINTER, HOSTCALL_BUFFER + DOORBELL);
    set_word(INDEX_MASK, PACKETS - 1);
    set_word(FREE_STACK, 1);
    for packet in 1..PACKETS - 1 {
        set_word(HEADERS + packet * HEADER_BYTES + NEXT_PACKET, packet + 1);
    }
    image
}

#[derive(Default)]
pub struct Host {
    pub printed: String,
    /// The words so far of each message that has not ended.
    messages: HashMap<u64, Vec<u64>>,
    last_id: u64,
    /// The last message for standard error, which is how an assertion says why it stops.
    pub last_stderr: Option<String>,
}

impl Host {
    /// Answers the packets that are ready.
    pub fn serve(&mut self, memory: &mut Global<'_>) -> Result<()> {
        let mut next = memory.read(HOSTCALL_BUFFER + READY_STACK, 8)?;
        memory.write(HOSTCALL_BUFFER + READY_STACK, 8, 0)?;
        // The bound keeps a kernel that has damaged the links from hanging the host.
        for _ in 0..PACKETS {
            if next == 0 {
                break;
            }
            // The high bits of a link are a tag against the ABA problem.
            let packet = next % PACKETS;
            let header = HOSTCALL_BUFFER + HEADERS + packet * HEADER_BYTES;
            let lanes = memory.read(header + ACTIVE_LANES, 8)?;
            let service = memory.read(header + SERVICE, 4)?;
            ensure!(service == PRINT_SERVICE, "the simulator has no hostcall service {service}, only printing");
            for lane in lanes_of(lanes).map(|lane| lane as u64) {
                self.take_piece(memory, HOSTCALL_BUFFER + PAYLOADS + (packet * 64 + lane) * LANE_BYTES)?;
            }
            next = memory.read(header + NEXT_PACKET, 8)?;
            memory.write(header + CONTROL, 4, 0)?;
        }
        Ok(())
    }

    fn take_piece(&mut self, memory: &mut Global<'_>, start: u64) -> Result<()> {
        let mut descriptor = memory.read(start, 8)?;
        if descriptor & BEGINS != 0 {
            self.last_id += 1;
            descriptor = self.last_id << 8 | descriptor & 0xFF & !BEGINS;
            memory.write(start, 8, descriptor)?;
        }
        let id = descriptor >> 8;
        let length = descriptor >> 5 & 7;
        let words = (1..=length).map(|index| memory.read(start + 8 * index, 8)).collect::<Result<Vec<_>>>()?;
        self.messages.entry(id).or_default().extend(words);
        let message = if descriptor & ENDS != 0 { self.messages.remove(&id) } else { None };
        if let Some((stream, rest)) = message.as_deref().and_then(<[u64]>::split_first) {
            let text = printf::format(rest);
            ensure!(self.printed.len() < MAX_PRINTED, "the kernel has printed more than {MAX_PRINTED} bytes");
            if stream & 1 == 1 {
                self.last_stderr = Some(text);
            } else {
                self.printed.push_str(&text);
            }
        }
        Ok(())
    }
}
