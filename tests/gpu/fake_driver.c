// A libcuda.so.1 whose memory is the host's. It lets the plugins' host code run against the real
// libraries. Variables in the environment that start with FAKE_ describe the machine.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, INVALID_IMAGE = 200, INVALID_CONTEXT = 201, NOT_FOUND = 500 };
enum { NOT_SUPPORTED = 801, CAPACITY = 1 << 26 };
enum { MULTIPROCESSORS = 16, MODE = 20, MAJOR = 75, MINOR = 76, FLOAT64_RATIO = 87 };

// For the tests to set and to read. With no `on_launch`, a launch does nothing.
void (*on_launch)(const char* name, int x, int y, int z, int threads, void** values);
int contexts, allocations;

static __thread int pushed;
static size_t used;

static int setting(const char* name, int otherwise) {
  return getenv(name) ? atoi(getenv(name)) : otherwise;
}

static int unsupported() { return NOT_SUPPORTED; }
int cuGetProcAddress_v2(const char* name, void** function, int version, long flags, int* found) {
  void* self = dlopen("libcuda.so.1", RTLD_NOW);
  *function = dlsym(self, name) ?: (void*)unsupported;
  if (found) *found = 0;
  return 0;
}

int cuInit() { return setting("FAKE_STATUS", 0); }
int cuDriverGetVersion(int* version) { return *version = setting("FAKE_VERSION", 13000), 0; }
int cuDeviceGet(int* device) { return *device = 0, 0; }
int cuDeviceGetName(char* name) { return strcpy(name, "Fake"), 0; }
int cuDeviceGetAttribute(int* value, int which) {  // A T4.
  const int architecture = setting("FAKE_ARCHITECTURE", 75);
  if (which == MULTIPROCESSORS) return *value = 40, 0;
  if (which == MODE) return *value = setting("FAKE_MODE", 0), 0;
  if (which == MAJOR) return *value = architecture / 10, 0;
  if (which == MINOR) return *value = architecture % 10, 0;
  if (which == FLOAT64_RATIO) return *value = 32, 0;
  return NOT_SUPPORTED;
}

int cuDevicePrimaryCtxRetain(void** handle) {
  return contexts = 1, *handle = &contexts, setting("FAKE_CONTEXT_STATUS", 0);
}
int cuCtxPushCurrent(void* handle) { return handle == &contexts ? (++pushed, 0) : INVALID_CONTEXT; }
int cuCtxPopCurrent(void** handle) { return --pushed, 0; }
#define IN_A_CONTEXT(status) return pushed == 1 ? (status) : INVALID_CONTEXT

int cuCtxSynchronize() { IN_A_CONTEXT(0); }
int cuModuleLoadData(void** module, const char* image) {
  IN_A_CONTEXT(strncmp(image, "\177ELF", 4) ? INVALID_IMAGE : (*module = malloc(1), 0));
}
int cuModuleGetFunction(char** function, void* module, const char* name) {
  IN_A_CONTEXT(module ? (*function = strdup(name), 0) : NOT_FOUND);
}
int cuLaunchKernel(const char* name, int x, int y, int z, int threads, int one, int also_one,
                   int shared_bytes, void* stream, void** values, void** extra) {
  if (one != 1 || also_one != 1 || shared_bytes || stream || extra) return NOT_SUPPORTED;
  IN_A_CONTEXT(on_launch ? (on_launch(name, x, y, z, threads, values), 0) : 0);
}

static int allocate(void** memory, size_t size) {
  if (used + size > CAPACITY) return OUT_OF_MEMORY;
  *memory = memset(malloc(size), 0xFF, size);  // NaN, in either dtype.
  return used += malloc_usable_size(*memory), ++allocations, 0;
}
int cuMemAlloc(void** memory, size_t size) { IN_A_CONTEXT(allocate(memory, size)); }
int cuMemFree(void* memory) { IN_A_CONTEXT((used -= malloc_usable_size(memory), free(memory), 0)); }
#define COPIES(name) \
  int name(void* to, void* from, size_t size) { IN_A_CONTEXT((memcpy(to, from, size), 0)); }
COPIES(cuMemcpyHtoD) COPIES(cuMemcpyDtoH) COPIES(cuMemcpyDtoD)
