//! Clients, executables and buffers. A device is known by its place among those of its client.

use std::ptr::null_mut;
use std::sync::Arc;

use smalti_ir::{Result, ensure};

use super::api::{slice, text};
use super::calls::*;
use super::store::Callbacks;
use super::{Api, Device, MemoryUse, Setting};
use crate::KeyValueStore;

/// The host's data is needed only until the event of the transfer is done.
const IMMUTABLE_UNTIL_TRANSFER_COMPLETES: i32 = 1;
const TILED_LAYOUT_BYTES: usize = 7 * size_of::<usize>();

pub struct Client {
    api: Api,
    handle: Handle,
    devices: Vec<KnownDevice>,
    _callbacks: Option<Callbacks>,
}

struct KnownDevice {
    handle: Handle,
    is_local: bool,
    description: Device,
}

pub struct Executable {
    client: Arc<Client>,
    loaded: Handle,
    /// How many devices of this process run it, and how many results each gives.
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

fn signed(numbers: &[usize]) -> Vec<i64> {
    numbers.iter().map(|&number| number as i64).collect()
}

impl Client {
    /// With a `store`, the plugin finds the other processes of its job through that.
    pub fn new(api: Api, options: &[(&str, Setting)], store: Option<Arc<dyn KeyValueStore>>) -> Result<Arc<Self>> {
        let options: Vec<NamedValue> = options.iter().map(|(name, value)| value.named(name)).collect();
        let callbacks = store.map(Callbacks::new);
        // SAFETY: the options outlive the call, and the callbacks the client. The devices live as long as the client.
        unsafe {
            let created = api.call(ClientCreate::default(), |call| {
                call.options = options.as_ptr();
                call.num_options = options.len();
                if let Some(callbacks) = &callbacks {
                    callbacks.install(call);
                }
            })?;
            let mut client = Self { api, handle: created.client, devices: Vec::new(), _callbacks: callbacks };
            let own = api.call(ClientAddressableDevices::default(), |call| call.client = client.handle)?;
            let all = api.call(ClientDevices::default(), |call| call.client = client.handle)?;
            for &handle in slice(all.devices, all.count) {
                let description = api.call(DeviceGetDescription::default(), |call| call.device = handle)?.description;
                let is_local = slice(own.devices, own.count).contains(&handle);
                client.devices.push(KnownDevice { handle, is_local, description: Device::read(api, description)? });
            }
            // Every process of a job must number them alike.
            client.devices.sort_by_key(|device| device.description.id);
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

    /// The devices of all processes.
    pub fn devices(&self) -> Vec<Device> {
        self.devices.iter().map(|device| device.description.clone()).collect()
    }

    /// Whether this process drives `device`.
    pub fn is_local(&self, device: usize) -> bool {
        self.devices[device].is_local
    }

    /// Compiles MLIR `code` with serialized `options`, by which this process must run it on the devices `local`, in
    /// order.
    pub fn compile(self: &Arc<Self>, code: &[u8], options: &[u8], local: &[usize]) -> Result<Executable> {
        let program = Program::mlir(code);
        // SAFETY: the program and the options outlive the call, and the list of devices lives as long as the
        // executable.
        unsafe {
            let compiled = self.api.call(ClientCompile::default(), |call| {
                call.client = self.handle;
                call.program = &program;
                call.options = options.as_ptr();
                call.options_size = options.len();
            })?;
            let mut executable =
                Executable { client: self.clone(), loaded: compiled.loaded, devices: local.len(), outputs: 0 };
            let used =
                self.api.call(LoadedExecutableAddressableDevices::default(), |call| call.loaded = compiled.loaded)?;
            let expected = local.iter().map(|&device| &self.devices[device].handle);
            ensure!(expected.eq(slice(used.devices, used.count)), "the plugin has chosen other devices");
            let counted =
                executable.ask(|own| self.api.call(ExecutableNumOutputs::default(), |call| call.executable = own));
            executable.outputs = counted?.count;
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
        let sizes = signed(sizes);
        let byte_strides = signed(byte_strides);
        // SAFETY: the box lies in `bytes`, which are borrowed until the transfer is done.
        unsafe {
            let sent = self.api.call(ClientBufferFromHostBuffer::default(), |call| {
                call.client = self.handle;
                call.device = self.devices[device].handle;
                call.data = bytes.as_ptr();
                call.element = element;
                call.dims = sizes.as_ptr();
                call.num_dims = sizes.len();
                call.byte_strides = byte_strides.as_ptr();
                call.num_byte_strides = byte_strides.len();
                call.host_buffer_semantics = IMMUTABLE_UNTIL_TRANSFER_COMPLETES;
            })?;
            let buffer = Buffer { client: self.clone(), handle: sent.buffer };
            self.api.finish(sent.done_with_host_buffer)?;
            Ok(buffer)
        }
    }
}

impl Executable {
    /// Lends `question` the executable without its devices.
    fn ask<T>(&self, question: impl FnOnce(Handle) -> Result<T>) -> Result<T> {
        let api = self.client.api;
        // SAFETY: the handle that the first call gives is ours, until the last destroys it.
        unsafe {
            let own = api.call(LoadedExecutableGetExecutable::default(), |call| call.loaded = self.loaded)?.executable;
            let answer = question(own);
            api.call(ExecutableDestroy::default(), |call| call.executable = own)?;
            answer
        }
    }

    pub fn output_count(&self) -> usize {
        self.outputs
    }

    pub fn memory_use(&self) -> Result<MemoryUse> {
        // SAFETY: the executable is alive while it is lent.
        self.ask(|own| unsafe { MemoryUse::read(self.client.api, own) })
    }

    /// Starts a run. Arguments and results both have a buffer for each local device.
    /// A failure on a device shows in the results.
    ///
    /// The devices that meet in a collective find each other by `launch_id`.
    pub fn execute(&self, arguments: &[&[Buffer]], launch_id: i32) -> Result<Vec<Vec<Buffer>>> {
        let mut inputs = Vec::with_capacity(self.devices * arguments.len());
        for device in 0..self.devices {
            for buffers in arguments {
                assert!(Arc::ptr_eq(&buffers[device].client, &self.client), "a buffer stays with its client");
                inputs.push(buffers[device].handle);
            }
        }
        let mut outputs: Vec<Handle> = vec![null_mut(); self.devices * self.outputs];
        let first_input = inputs.as_ptr();
        let first_output = outputs.as_mut_ptr();
        let input_lists: Vec<_> =
            (0..self.devices).map(|device| first_input.wrapping_add(device * arguments.len())).collect();
        let output_lists: Vec<_> =
            (0..self.devices).map(|device| first_output.wrapping_add(device * self.outputs)).collect();
        let mut options = ExecuteOptions::default();
        options.launch_id = launch_id;
        // SAFETY: there is a list for each device of the executable, and room in each for all of its results.
        unsafe {
            self.client.api.call(LoadedExecutableExecute::default(), |call| {
                call.loaded = self.loaded;
                call.options = &mut options;
                call.num_devices = self.devices;
                call.num_args = arguments.len();
                call.argument_lists = input_lists.as_ptr();
                call.output_lists = output_lists.as_ptr();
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
        layout.tiled_size = TILED_LAYOUT_BYTES;
        layout.minor_to_major = minor_to_major.as_ptr();
        layout.rank = rank;
        // SAFETY: the plugin refuses a destination that is too small, and `bytes` is borrowed until the copy is done.
        unsafe {
            let started = api.call(BufferToHostBuffer::default(), |call| {
                call.buffer = self.handle;
                call.host_layout = &mut layout;
                call.dst = bytes.as_mut_ptr();
                call.dst_size = bytes.len();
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
