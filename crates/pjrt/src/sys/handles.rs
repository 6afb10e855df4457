//! Clients, executables and buffers. A device is known by its place among those that its client can address.

use std::ptr::null_mut;
use std::sync::Arc;

use smalti_ir::{Result, ensure};

use super::api::{slice, text};
use super::calls::*;
use super::{Api, Setting};

/// The host's data is needed only until the event of the transfer is done.
const IMMUTABLE_UNTIL_TRANSFER_COMPLETES: i32 = 1;
const TILED_LAYOUT_BYTES: usize = 7 * size_of::<usize>();

pub struct Client {
    api: Api,
    handle: Handle,
    devices: Vec<Handle>,
}

pub struct Executable {
    client: Arc<Client>,
    loaded: Handle,
    /// How many devices run it, and how many results each gives.
    devices: usize,
    outputs: usize,
}

pub struct Buffer {
    client: Arc<Client>,
    handle: Handle,
}

// SAFETY: PJRT's objects may be used from any thread, and at once.
unsafe impl Send for Client {}
unsafe impl Sync for Client {}
unsafe impl Send for Executable {}
unsafe impl Sync for Executable {}
unsafe impl Send for Buffer {}
unsafe impl Sync for Buffer {}

/// A box in a row-major array of the host.
pub struct HostPiece<'a> {
    /// From the first element of the box on.
    pub bytes: &'a [u8],
    /// PJRT's number for the type of an element, and its size.
    pub element: i32,
    pub element_bytes: usize,
    pub sizes: &'a [usize],
    pub byte_strides: &'a [usize],
}

/// The bytes that a compiled program needs on each device, as XLA has planned them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// Its arguments.
    pub arguments: u64,
    /// Its results.
    pub results: u64,
    /// The results that take the place of a donated argument.
    pub aliased: u64,
    /// All other values.
    pub temporaries: u64,
    /// Its machine code.
    pub code: u64,
}

fn signed(numbers: &[usize]) -> Vec<i64> {
    numbers.iter().map(|&number| number as i64).collect()
}

impl Client {
    pub fn new(api: Api, options: &[(&str, Setting)]) -> Result<Arc<Self>> {
        let options: Vec<NamedValue> = options.iter().map(|(name, value)| value.named(name)).collect();
        // SAFETY: the options outlive the call, and the list of devices lives as long as the client.
        unsafe {
            let created = api.call(ClientCreate::default(), |call| {
                (call.options, call.num_options) = (options.as_ptr(), options.len());
            })?;
            let mut client = Self { api, handle: created.client, devices: Vec::new() };
            let listed = api.call(ClientAddressableDevices::default(), |call| call.client = client.handle)?;
            client.devices = slice(listed.devices, listed.count).to_vec();
            Ok(Arc::new(client))
        }
    }

    pub fn platform(&self) -> Result<String> {
        // SAFETY: the name lives as long as the client.
        unsafe {
            let named = self.api.call(ClientPlatformName::default(), |call| call.client = self.handle)?;
            Ok(text(named.name, named.name_size))
        }
    }

    /// The id and the kind of each device.
    pub fn describe_devices(&self) -> Result<Vec<(i32, String)>> {
        // SAFETY: a device and its description live as long as the client.
        let describe = |&device: &Handle| unsafe {
            let description = self.api.call(DeviceGetDescription::default(), |call| call.device = device)?.description;
            let id = self.api.call(DeviceDescriptionId::default(), |call| call.description = description)?.id;
            let kind = self.api.call(DeviceDescriptionKind::default(), |call| call.description = description)?;
            Ok((id, text(kind.kind, kind.kind_size)))
        };
        self.devices.iter().map(describe).collect()
    }

    /// Compiles MLIR `code` with serialized `options`, which must assign it to the first devices in their order.
    pub fn compile(self: &Arc<Self>, code: &[u8], options: &[u8]) -> Result<Executable> {
        const FORMAT: &str = "mlir";
        let mut program = Program::default();
        (program.code, program.code_size) = (code.as_ptr(), code.len());
        (program.format, program.format_size) = (FORMAT.as_ptr(), FORMAT.len());
        // SAFETY: the program and the options outlive the call, and the list of devices lives as long as the executable.
        unsafe {
            let compiled = self.api.call(ClientCompile::default(), |call| {
                (call.client, call.program) = (self.handle, &program);
                (call.options, call.options_size) = (options.as_ptr(), options.len());
            })?;
            let mut executable = Executable { client: self.clone(), loaded: compiled.loaded, devices: 0, outputs: 0 };
            let used =
                self.api.call(LoadedExecutableAddressableDevices::default(), |call| call.loaded = compiled.loaded)?;
            ensure!(self.devices.starts_with(slice(used.devices, used.count)), "the plugin has chosen other devices");
            executable.devices = used.count;
            executable.outputs = executable.ask(|call: &mut ExecutableNumOutputs, own| call.executable = own)?.count;
            Ok(executable)
        }
    }

    pub fn upload(self: &Arc<Self>, piece: &HostPiece<'_>, device: usize) -> Result<Buffer> {
        let HostPiece { bytes, element, element_bytes, sizes, byte_strides } = *piece;
        assert_eq!(sizes.len(), byte_strides.len());
        if !sizes.contains(&0) {
            let last: usize = sizes.iter().zip(byte_strides).map(|(size, stride)| (size - 1) * stride).sum();
            assert!(last + element_bytes <= bytes.len(), "the box lies in the array");
        }
        let (sizes, byte_strides) = (signed(sizes), signed(byte_strides));
        // SAFETY: the box lies in `bytes`, which are borrowed until the transfer is done.
        unsafe {
            let sent = self.api.call(ClientBufferFromHostBuffer::default(), |call| {
                (call.client, call.device) = (self.handle, self.devices[device]);
                (call.data, call.element) = (bytes.as_ptr(), element);
                (call.dims, call.num_dims) = (sizes.as_ptr(), sizes.len());
                (call.byte_strides, call.num_byte_strides) = (byte_strides.as_ptr(), byte_strides.len());
                call.host_buffer_semantics = IMMUTABLE_UNTIL_TRANSFER_COMPLETES;
            })?;
            let buffer = Buffer { client: self.clone(), handle: sent.buffer };
            self.api.finish(sent.done_with_host_buffer)?;
            Ok(buffer)
        }
    }
}

impl Executable {
    /// Makes a call that takes the executable without its devices.
    ///
    /// # Safety
    /// That must be its only argument, and its results must not point into the executable.
    unsafe fn ask<A: Call + Default>(&self, fill: impl FnOnce(&mut A, Handle)) -> Result<A> {
        let api = self.client.api;
        // SAFETY: the handle that the first call gives is ours, until the last destroys it.
        unsafe {
            let own = api.call(LoadedExecutableGetExecutable::default(), |call| call.loaded = self.loaded)?.executable;
            let answer = api.call(A::default(), |call| fill(call, own));
            api.call(ExecutableDestroy::default(), |call| call.executable = own)?;
            answer
        }
    }

    pub fn output_count(&self) -> usize {
        self.outputs
    }

    pub fn memory_use(&self) -> Result<MemoryUse> {
        // SAFETY: the results are numbers.
        let found = unsafe { self.ask(|call: &mut ExecutableGetCompiledMemoryStats, own| call.executable = own)? };
        let [arguments, results, aliased, temporaries, code] =
            [found.arguments, found.outputs, found.aliased, found.temporaries, found.code].map(i64::cast_unsigned);
        Ok(MemoryUse { arguments, results, aliased, temporaries, code })
    }

    /// Starts a run. Arguments and results both have a buffer for each device. A failure on a device shows in the results.
    pub fn execute(&self, arguments: &[&[Buffer]]) -> Result<Vec<Vec<Buffer>>> {
        let mut inputs = Vec::with_capacity(self.devices * arguments.len());
        for device in 0..self.devices {
            for buffers in arguments {
                assert!(Arc::ptr_eq(&buffers[device].client, &self.client), "a buffer stays with its client");
                inputs.push(buffers[device].handle);
            }
        }
        let mut outputs: Vec<Handle> = vec![null_mut(); self.devices * self.outputs];
        let (first_input, first_output) = (inputs.as_ptr(), outputs.as_mut_ptr());
        let input_lists: Vec<_> =
            (0..self.devices).map(|device| first_input.wrapping_add(device * arguments.len())).collect();
        let output_lists: Vec<_> =
            (0..self.devices).map(|device| first_output.wrapping_add(device * self.outputs)).collect();
        let mut options = ExecuteOptions::default();
        // SAFETY: there is a list for each device of the executable, and room in each for all of its results.
        unsafe {
            self.client.api.call(LoadedExecutableExecute::default(), |call| {
                (call.loaded, call.options) = (self.loaded, &mut options);
                (call.num_devices, call.num_args) = (self.devices, arguments.len());
                (call.argument_lists, call.output_lists) = (input_lists.as_ptr(), output_lists.as_ptr());
            })?;
        }
        let buffer = |&handle: &Handle| Buffer { client: self.client.clone(), handle };
        Ok((0..self.outputs).map(|index| outputs[index..].iter().step_by(self.outputs).map(buffer).collect()).collect())
    }
}

impl Buffer {
    pub fn is_of(&self, client: &Arc<Client>) -> bool {
        Arc::ptr_eq(&self.client, client)
    }

    pub fn is_deleted(&self) -> Result<bool> {
        // SAFETY: the handle outlives the memory that it stands for.
        let answer = unsafe { self.client.api.call(BufferIsDeleted::default(), |call| call.buffer = self.handle)? };
        Ok(answer.is_deleted != 0)
    }

    /// Waits until the buffer has its value, and gives the failure of what computes it.
    pub fn wait(&self) -> Result<()> {
        let api = self.client.api;
        // SAFETY: the event is ours.
        unsafe { api.finish(api.call(BufferReadyEvent::default(), |call| call.buffer = self.handle)?.event) }
    }

    /// Fills `bytes` with the elements in row-major order. The buffer has this `rank`.
    pub fn download(&self, rank: usize, bytes: &mut [u8]) -> Result<()> {
        let api = self.client.api;
        let minor_to_major: Vec<i64> = (0..rank as i64).rev().collect();
        let mut layout = MemoryLayout::default();
        (layout.tiled_size, layout.minor_to_major, layout.rank) = (TILED_LAYOUT_BYTES, minor_to_major.as_ptr(), rank);
        // SAFETY: the plugin refuses a destination that is too small, and `bytes` is borrowed until the copy is done.
        unsafe {
            let started = api.call(BufferToHostBuffer::default(), |call| {
                (call.buffer, call.host_layout) = (self.handle, &mut layout);
                (call.dst, call.dst_size) = (bytes.as_mut_ptr(), bytes.len());
            })?;
            api.finish(started.event)
        }
    }
}

// A destructor has no one to tell of a failure.
impl Drop for Client {
    fn drop(&mut self) {
        // SAFETY: all that was made from the client is gone, since each holds it.
        _ = unsafe { self.api.call(ClientDestroy::default(), |call| call.client = self.handle) };
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and the plugin keeps what a run still needs.
        _ = unsafe { self.client.api.call(LoadedExecutableDestroy::default(), |call| call.loaded = self.loaded) };
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the same holds here.
        _ = unsafe { self.client.api.call(BufferDestroy::default(), |call| call.buffer = self.handle) };
    }
}
