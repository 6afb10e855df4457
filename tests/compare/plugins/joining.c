// A PJRT plugin that can join processes, made of the one for the CPU, which cannot.
//
// Each process has all devices of the job in the real plugin, and shows only its own as addressable. Before a run the
// processes swap their pieces through the key-value callbacks. Each then runs the whole program, and keeps its results.
// REAL_PLUGIN is the path of the real one. MINOR_VERSION, if it is defined, is the version to claim.

#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pjrt_c_api.h"

#define CALL(function, ...)                                                      \
  ({                                                                             \
    function##_Args arguments = {function##_Args_STRUCT_SIZE, NULL, __VA_ARGS__}; \
    PJRT_Error *error = real->function(&arguments);                              \
    assert(!error);                                                              \
    arguments;                                                                   \
  })

static const PJRT_Api *real;
static PJRT_Api api;
static PJRT_Client_Create_Args job;
static size_t process, own_devices, runs;
static PJRT_Error_Code last_code;

static PJRT_Error *note_error(PJRT_Error_Code code, const char *message, size_t size) {
  last_code = code;
  return (PJRT_Error *)&last_code;
}
static PJRT_CallbackError on_error = note_error;

static void put(const char *key, const char *value, size_t size) {
  PJRT_KeyValuePutCallback_Args call = {
      PJRT_KeyValuePutCallback_Args_STRUCT_SIZE, NULL, key, strlen(key), value, size, &on_error, job.kv_put_user_arg};
  assert(!job.kv_put_callback(&call));
}

static PJRT_KeyValueGetCallback_Args get(const char *key, int timeout_ms) {
  PJRT_KeyValueGetCallback_Args call = {
      PJRT_KeyValueGetCallback_Args_STRUCT_SIZE, NULL, key, strlen(key), timeout_ms, &on_error, job.kv_get_user_arg};
  last_code = PJRT_Error_Code_OK;
  job.kv_get_callback(&call);
  return call;
}

static PJRT_Error_Code try_get(const char *key) {
  PJRT_KeyValueTryGetCallback_Args call = {
      PJRT_KeyValueTryGetCallback_Args_STRUCT_SIZE, NULL, key, strlen(key), &on_error, job.kv_try_get_user_arg};
  if (job.kv_try_get_callback(&call)) return last_code;
  call.value_deleter_callback(call.value);
  return PJRT_Error_Code_OK;
}

static int64_t option(const char *name, int64_t otherwise) {
  for (size_t i = 0; i < job.num_options; i++) {
    const PJRT_NamedValue *it = &job.create_options[i];
    if (it->name_size == strlen(name) && !memcmp(it->name, name, it->name_size)) return it->int64_value;
  }
  return otherwise;
}

static PJRT_Error *create(PJRT_Client_Create_Args *call) {
  job = *call;
  process = option("node_id", 0);
  own_devices = option("cpu_device_count", 1);
  int64_t processes = option("num_nodes", 1);
  if (processes > 1) {
    assert(try_get("absent") == PJRT_Error_Code_NOT_FOUND);
    get("absent", 10);
    assert(last_code == PJRT_Error_Code_DEADLINE_EXCEEDED);
    put("empty", NULL, 0);
    assert(try_get("empty") == PJRT_Error_Code_OK);
  }
  PJRT_NamedValue count = {PJRT_NamedValue_STRUCT_SIZE, NULL, "cpu_device_count", 16, PJRT_NamedValue_kInt64,
                           .int64_value = processes * own_devices, 1};
  call->client = job.client = CALL(PJRT_Client_Create, &count, 1).client;
  return NULL;
}

static PJRT_Error *process_of(PJRT_DeviceDescription_ProcessIndex_Args *call) {
  call->process_index = CALL(PJRT_DeviceDescription_Id, call->device_description).id / own_devices;
  return NULL;
}

static PJRT_Error *client_devices(PJRT_Client_AddressableDevices_Args *call) {
  call->addressable_devices = CALL(PJRT_Client_Devices, call->client).devices + process * own_devices;
  call->num_addressable_devices = own_devices;
  return NULL;
}

// A program is for the devices of one process, or for all.
static PJRT_Error *executable_devices(PJRT_LoadedExecutable_AddressableDevices_Args *call) {
  *call = CALL(PJRT_LoadedExecutable_AddressableDevices, call->executable);
  if (call->num_addressable_devices > own_devices) {
    call->addressable_devices += process * own_devices;
    call->num_addressable_devices = own_devices;
  }
  return NULL;
}

static void finish(PJRT_Event *event) {
  CALL(PJRT_Event_Await, event);
  CALL(PJRT_Event_Destroy, event);
}

static const char *key_of(size_t device, size_t argument) {
  static char key[64];
  snprintf(key, sizeof key, "%zu/%zu/%zu", runs, device, argument);
  return key;
}

static void send(const char *key, PJRT_Buffer *buffer) {
  size_t size = CALL(PJRT_Buffer_ToHostBuffer, buffer).dst_size;
  char *bytes = malloc(size);
  finish(CALL(PJRT_Buffer_ToHostBuffer, buffer, NULL, bytes, size).event);
  put(key, bytes, size);
  free(bytes);
}

static PJRT_Buffer *receive(const char *key, PJRT_Buffer *like, PJRT_Device *device) {
  PJRT_KeyValueGetCallback_Args got = get(key, 60000);
  assert(last_code == PJRT_Error_Code_OK);
  PJRT_Buffer_Dimensions_Args shape = CALL(PJRT_Buffer_Dimensions, like);
  PJRT_Buffer_Type type = CALL(PJRT_Buffer_ElementType, like).type;
  PJRT_Client_BufferFromHostBuffer_Args made =
      CALL(PJRT_Client_BufferFromHostBuffer, job.client, got.value, type, shape.dims, shape.num_dims, .device = device);
  finish(made.done_with_host_buffer);
  got.value_deleter_callback(got.value);
  return made.buffer;
}

static PJRT_Error *execute(PJRT_LoadedExecutable_Execute_Args *call) {
  PJRT_LoadedExecutable_AddressableDevices_Args all = CALL(PJRT_LoadedExecutable_AddressableDevices, call->executable);
  size_t devices = all.num_addressable_devices, first = process * own_devices;
  if (devices == call->num_devices) return real->PJRT_LoadedExecutable_Execute(call);
  assert(call->num_devices == own_devices);
  PJRT_Executable *program = CALL(PJRT_LoadedExecutable_GetExecutable, call->executable).executable;
  size_t results = CALL(PJRT_Executable_NumOutputs, program).num_outputs;
  CALL(PJRT_Executable_Destroy, program);

  runs++;
  for (size_t own = 0; own < own_devices; own++)
    for (size_t i = 0; i < call->num_args; i++) send(key_of(first + own, i), call->argument_lists[own][i]);

  PJRT_Buffer *foreign_inputs[devices][call->num_args + 1], *foreign_outputs[devices][results + 1];
  PJRT_Buffer *const *inputs[devices];
  PJRT_Buffer **outputs[devices];
  for (size_t device = 0; device < devices; device++) {
    bool is_own = device / own_devices == process;
    inputs[device] = is_own ? call->argument_lists[device - first] : foreign_inputs[device];
    outputs[device] = is_own ? call->output_lists[device - first] : foreign_outputs[device];
    for (size_t i = 0; !is_own && i < call->num_args; i++)
      foreign_inputs[device][i] = receive(key_of(device, i), call->argument_lists[0][i], all.addressable_devices[device]);
  }
  CALL(PJRT_LoadedExecutable_Execute, call->executable, call->options, inputs, devices, call->num_args, outputs);
  for (size_t device = 0; device < devices; device++) {
    if (device / own_devices == process) continue;
    for (size_t i = 0; i < call->num_args; i++) CALL(PJRT_Buffer_Destroy, foreign_inputs[device][i]);
    for (size_t i = 0; i < results; i++) CALL(PJRT_Buffer_Destroy, foreign_outputs[device][i]);
  }
  return NULL;
}

const PJRT_Api *GetPjrtApi(void) {
  const PJRT_Api *(*entry)(void) = dlsym(dlopen(REAL_PLUGIN, RTLD_NOW), "GetPjrtApi");
  real = entry();
  api = *real;
#ifdef MINOR_VERSION
  api.pjrt_api_version.minor_version = MINOR_VERSION;
#endif
  api.PJRT_Client_Create = create;
  api.PJRT_Client_AddressableDevices = client_devices;
  api.PJRT_DeviceDescription_ProcessIndex = process_of;
  api.PJRT_LoadedExecutable_AddressableDevices = executable_devices;
  api.PJRT_LoadedExecutable_Execute = execute;
  return &api;
}
