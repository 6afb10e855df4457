//! The functions of `pjrt_c_api.h` that are called, each as its place in the table and the struct of its arguments.

use std::ffi::{c_int, c_void};
use std::mem::offset_of;

/// A pointer to an object of the plugin.
pub type Handle = *mut c_void;

/// Makes an error of the plugin from a code and a message.
pub type MakeError = unsafe extern "C" fn(c_int, *const u8, usize) -> Handle;

/// A value that a callback gives, and the function that frees it.
#[repr(C)]
pub struct Answer {
    pub start: *mut u8,
    pub size: usize,
    pub free: Option<unsafe extern "C" fn(*mut u8)>,
}

/// The arguments of one function.
pub trait Call {
    const NAME: &str;
    /// Its place among the functions of `PJRT_Api`.
    const INDEX: usize;
}

/// Declares structs that start with their size and a list of extensions. `Default` sets the size and clears the rest.
///
/// The fields are those of version 0.118. An older plugin reads only those that it knows.
macro_rules! structs {
    ($($name:ident $(= $index:literal)? { $($field:ident: $ty:ty),* $(,)? })*) => {$(
        #[repr(C)]
        pub struct $name {
            struct_size: usize,
            extension_start: Handle,
            $(pub $field: $ty,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // The size ends with the last field, without the padding behind it.
                let ends = [2 * size_of::<usize>(), $(offset_of!(Self, $field) + size_of::<$ty>()),*];
                // SAFETY: every field is a number, a raw pointer or an optional function.
                let mut cleared: Self = unsafe { std::mem::zeroed() };
                cleared.struct_size = ends[ends.len() - 1];
                cleared
            }
        }

        $(impl Call for $name {
            const NAME: &str = stringify!($name);
            const INDEX: usize = $index;
        })?
    )*};
}

structs! {
    Version { major: c_int, minor: c_int }
    NamedValue { name: *const u8, name_size: usize, kind: c_int, value: u64, value_size: usize }
    Program { code: *const u8, code_size: usize, format: *const u8, format_size: usize }
    // The tiled case of a union that has no larger one.
    MemoryLayout {
        tiled_size: usize,
        tiled_extension: Handle,
        minor_to_major: *const i64,
        rank: usize,
        tile_dims: *const i64,
        tile_dim_sizes: *const usize,
        num_tiles: usize,
        kind: c_int,
    }
    ExecuteOptions {
        send_callbacks: Handle,
        recv_callbacks: Handle,
        num_send_ops: usize,
        num_recv_ops: usize,
        launch_id: c_int,
        non_donatable_input_indices: *const i64,
        num_non_donatable_input_indices: usize,
        context: Handle,
        call_location: *const u8,
        num_tasks: usize,
        task_ids: *mut c_int,
        incarnation_ids: *mut i64,
        multi_slice_config: Handle,
        use_major_to_minor_data_layout_for_callbacks: u8,
        hlo_output_callbacks: Handle,
        num_hlo_output_callbacks: usize,
        custom_options: *const NamedValue,
        num_custom_options: usize,
    }

    // What the plugin passes to the callbacks of a client.
    KeyValueGet {
        key: *const u8,
        key_size: usize,
        timeout_in_ms: c_int,
        make_error: *const MakeError,
        user_arg: Handle,
        value: Answer,
    }
    KeyValueTryGet { key: *const u8, key_size: usize, make_error: *const MakeError, user_arg: Handle, value: Answer }
    KeyValuePut {
        key: *const u8,
        key_size: usize,
        value: *const u8,
        value_size: usize,
        make_error: *const MakeError,
        user_arg: Handle,
    }

    ErrorDestroy = 0 { error: Handle }
    ErrorMessage = 1 { error: Handle, message: *const u8, message_size: usize }
    PluginInitialize = 3 {}
    PluginAttributes = 4 { attributes: *const NamedValue, count: usize }
    EventDestroy = 5 { event: Handle }
    EventAwait = 8 { event: Handle }
    ClientCreate = 10 {
        options: *const NamedValue,
        num_options: usize,
        kv_get_callback: Handle,
        kv_get_user_arg: Handle,
        kv_put_callback: Handle,
        kv_put_user_arg: Handle,
        client: Handle,
        kv_try_get_callback: Handle,
        kv_try_get_user_arg: Handle,
    }
    ClientDestroy = 11 { client: Handle }
    ClientPlatformName = 12 { client: Handle, name: *const u8, name_size: usize }
    ClientDevices = 15 { client: Handle, devices: *const Handle, count: usize }
    ClientAddressableDevices = 16 { client: Handle, devices: *const Handle, count: usize }
    ClientCompile = 20 { client: Handle, program: *const Program, options: *const u8, options_size: usize, loaded: Handle }
    ClientBufferFromHostBuffer = 22 {
        client: Handle,
        data: *const u8,
        element: c_int,
        dims: *const i64,
        num_dims: usize,
        byte_strides: *const i64,
        num_byte_strides: usize,
        host_buffer_semantics: c_int,
        device: Handle,
        memory: Handle,
        device_layout: Handle,
        done_with_host_buffer: Handle,
        buffer: Handle,
    }
    DeviceDescriptionId = 23 { description: Handle, id: c_int }
    DeviceDescriptionProcessIndex = 24 { description: Handle, process: c_int }
    DeviceDescriptionKind = 26 { description: Handle, kind: *const u8, kind_size: usize }
    DeviceGetDescription = 29 { device: Handle, description: Handle }
    ExecutableDestroy = 40 { executable: Handle }
    ExecutableNumOutputs = 44 { executable: Handle, count: usize }
    LoadedExecutableDestroy = 50 { loaded: Handle }
    LoadedExecutableGetExecutable = 51 { loaded: Handle, executable: Handle }
    LoadedExecutableAddressableDevices = 52 { loaded: Handle, devices: *const Handle, count: usize }
    LoadedExecutableExecute = 55 {
        loaded: Handle,
        options: *mut ExecuteOptions,
        argument_lists: *const *const Handle,
        num_devices: usize,
        num_args: usize,
        output_lists: *const *mut Handle,
        device_complete_events: *mut Handle,
        execute_device: Handle,
    }
    BufferDestroy = 58 { buffer: Handle }
    BufferIsDeleted = 68 { buffer: Handle, is_deleted: u8 }
    BufferToHostBuffer = 70 { buffer: Handle, host_layout: *mut MemoryLayout, dst: *mut u8, dst_size: usize, event: Handle }
    BufferReadyEvent = 72 { buffer: Handle, event: Handle }
    TopologyDescriptionCreate = 82 {
        name: *const u8,
        name_size: usize,
        options: *const NamedValue,
        num_options: usize,
        topology: Handle,
    }
    TopologyDescriptionDestroy = 83 { topology: Handle }
    TopologyDescriptionGetDeviceDescriptions = 86 { topology: Handle, descriptions: *const Handle, count: usize }
    Compile = 89 {
        topology: Handle,
        program: *const Program,
        options: *const u8,
        options_size: usize,
        client: Handle,
        executable: Handle,
    }
    ExecutableGetCompiledMemoryStats = 96 {
        executable: Handle,
        code: i64,
        arguments: i64,
        outputs: i64,
        aliased: i64,
        temporaries: i64,
        on_host: [i64; 5],
        peak: i64,
        // A newer plugin writes these whatever size the struct states.
        totals: [i64; 4],
    }
}

impl Program {
    /// Text or bytecode of MLIR. The result borrows from `code`.
    pub fn mlir(code: &[u8]) -> Self {
        const FORMAT: &str = "mlir";
        Self {
            code: code.as_ptr(),
            code_size: code.len(),
            format: FORMAT.as_ptr(),
            format_size: FORMAT.len(),
            ..Self::default()
        }
    }
}
