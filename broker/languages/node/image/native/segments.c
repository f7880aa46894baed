// Maps a recording's segments into memory, for recording/event-log.cjs.
#include <node_api.h>
#include <sys/mman.h>

// reserve(size): an ArrayBuffer whose memory `map` can replace. It lasts as long as the process.
static napi_value reserve(napi_env env, napi_callback_info call) {
  size_t count = 1;
  napi_value given, buffer = NULL;
  uint32_t size = 0;
  napi_get_cb_info(env, call, &count, &given, NULL, NULL);
  napi_get_value_uint32(env, given, &size);
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory != MAP_FAILED) napi_create_external_arraybuffer(env, memory, size, NULL, NULL, &buffer);
  return buffer;
}

// map(buffer, descriptor): whether that file has become the buffer's memory.
static napi_value map(napi_env env, napi_callback_info call) {
  size_t count = 2, size = 0;
  napi_value given[2], result;
  void *memory = NULL;
  int32_t descriptor = -1;
  napi_get_cb_info(env, call, &count, given, NULL, NULL);
  napi_get_arraybuffer_info(env, given[0], &memory, &size);
  napi_get_value_int32(env, given[1], &descriptor);
  void *mapped = mmap(memory, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0);
  napi_get_boolean(env, mapped != MAP_FAILED, &result);
  return result;
}

static void offer(napi_env env, napi_value exports, const char *name, napi_callback callback) {
  napi_value function;
  napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, NULL, &function);
  napi_set_named_property(env, exports, name, function);
}

napi_value napi_register_module_v1(napi_env env, napi_value exports) {
  offer(env, exports, "reserve", reserve);
  offer(env, exports, "map", map);
  return exports;
}
