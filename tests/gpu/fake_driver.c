// A libcuda.so.1 whose memory is the host's and whose launches do nothing. It lets the plugins'
// host code run against the real libraries. FAKE_STATUS is what cuInit returns.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, CAPACITY = 1 << 26, MAJOR = 75, MINOR = 76 };
static void* context;

static int succeed() { return 0; }
int cuGetProcAddress_v2(const char* name, void** function, int version, long flags, int* found) {
  void* self = dlopen("libcuda.so.1", RTLD_NOW);
  *function = dlsym(self, name) ?: (void*)succeed;
  if (found) *found = 0;
  return 0;
}

int cuInit() { return atoi(getenv("FAKE_STATUS") ?: "0"); }
int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device) { return *device = 0, 0; }
int cuCtxGetDevice(int* device) { return *device = 0, 0; }
int cuDeviceGetName(char* name) { return strcpy(name, "Fake"), 0; }
int cuDeviceGetAttribute(int* value, int which) {
  return *value = which == MAJOR ? 9 : which == MINOR ? 0 : 1024, 0;
}
int cuDevicePrimaryCtxRetain(void** handle) { return *handle = &context, 0; }
int cuCtxPushCurrent(void* handle) { return context = handle, 0; }
int cuCtxSetCurrent(void* handle) { return context = handle, 0; }
int cuCtxGetCurrent(void** handle) { return *handle = context, 0; }

#define MAKES_A_HANDLE(name) int name(void** handle) { return *handle = malloc(1), 0; }
MAKES_A_HANDLE(cuLibraryLoadData)
MAKES_A_HANDLE(cuLibraryGetKernel)
MAKES_A_HANDLE(cuKernelGetFunction)

int cuMemGetInfo(size_t* unused, size_t* total) { return *unused = *total = CAPACITY, 0; }
int cuMemAlloc(void** memory, size_t size) {
  return size > CAPACITY ? OUT_OF_MEMORY : (*memory = calloc(size, 1), 0);
}
int cuMemcpyHtoD(void* to, void* from, size_t size) { return memcpy(to, from, size), 0; }
int cuMemcpyDtoH(void* to, void* from, size_t size) { return memcpy(to, from, size), 0; }
int cuMemcpyDtoD(void* to, void* from, size_t size) { return memcpy(to, from, size), 0; }
