// The driver functions that msnsweep calls, with the signatures and error codes of
// cuda.h. Work waits in its stream until the stream is synchronised, the latest that
// a GPU may do it, and whatever a real driver would refuse is refused.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "standin.h"

#define API extern "C" __attribute__((visibility("default"))) int

using Address = unsigned long long;

namespace {

enum {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidContext = 201,
  NoBinaryForGPU = 209,
  UnsupportedPTXVersion = 222,
  InvalidHandle = 400,
  NotFound = 500,
};

long setting(const char* name, long fallback) {
  const char* text = getenv(name);
  return text && *text ? atol(text) : fallback;
}

int driverVersion() { return setting("STANDIN_DRIVER", 12000); }
int capability() { return setting("STANDIN_CAPABILITY", 90); }

// The CUDA programming guide's limits.
int sharedLimit() {
  const std::map<int, int> kilobytes{{70, 96}, {75, 64}, {80, 163}, {90, 227}, {100, 227}};
  return 1024 * (kilobytes.count(capability()) ? kilobytes.at(capability()) : 99);
}

// Like the real driver, this stops at the first entry that names no GPU.
std::string visibleDevices() {
  const char* text = getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream entries(text ? text : "0");
  std::string digits;
  for (std::string entry; getline(entries, entry, ',');) {
    if (entry.size() != 1 || entry < "0" || entry > "7") break;
    digits += entry;
  }
  return digits;
}

struct Context {
  size_t total = setting("STANDIN_MEMORY", 2L << 30), used = 0;
  bool faulty = setting("STANDIN_FAULTY", 0);
  bool hasMachineCode = false;
  std::map<Address, standin::Guarded, std::greater<>> allocations;

  bool holds(Address address, size_t bytes) const {
    const auto found = allocations.lower_bound(address);
    return found != allocations.end() && address + bytes <= found->first + found->second.bytes;
  }
};

struct Function {
  Context* context;
  const standin::Kernel* kernel;
  size_t sharedBytes = 48 << 10;
};

struct Stream {
  Context* context;
  std::vector<std::function<void()>> queue;
};

std::vector<standin::Kernel>& kernels() {
  static std::vector<standin::Kernel> all;
  return all;
}

std::mutex mutex;
bool initialized;
size_t bytesMoved, launches;
thread_local Context* current;

int checkDevice(int device) {
  if (!initialized) return NotInitialized;
  return device >= 0 && device < int(visibleDevices().size()) ? Success : InvalidDevice;
}

// inContext does work in the calling thread's context, which must be the stream's if there is one.
int inContext(const Stream* stream, const std::function<int()>& work) {
  const std::lock_guard lock(mutex);
  if (!current) return InvalidContext;
  return stream && stream->context != current ? InvalidHandle : work();
}

int enqueueAccess(Stream* stream, Address address, size_t bytes, const std::function<void(void*)>& access) {
  return inContext(stream, [&] {
    if (!current->holds(address, bytes)) return InvalidValue;
    stream->queue.push_back([=] { access(reinterpret_cast<void*>(address)); });
    return Success;
  });
}

bool isMachineCode(const char* image) { return memcmp(image, "\177ELF", 4) == 0; }

// checkImage accepts machine code of the card's major capability, or PTX that is
// not too new for the card or the driver.
int checkImage(const char* image) {
  if (isMachineCode(image)) {
    const int flagsAt = 48, target = static_cast<unsigned char>(image[flagsAt]);
    return target / 10 == capability() / 10 && target <= capability() ? Success : NoBinaryForGPU;
  }
  int major, minor, target;
  const int fields = sscanf(image, " .version %d.%d .target sm_%d", &major, &minor, &target);
  if (fields != 3 || target > capability()) return NoBinaryForGPU;
  return (major + 4) * 1000 + minor * 10 <= driverVersion() ? Success : UnsupportedPTXVersion;
}

}  // namespace

bool standin::addKernel(const Kernel& kernel) {
  kernels().push_back(kernel);
  return true;
}

API cuDriverGetVersion(int* version) {
  *version = driverVersion();
  return Success;
}

API cuInit(unsigned flags) {
  if (flags != 0) return InvalidValue;
  initialized = !visibleDevices().empty();
  return initialized ? Success : NoDevice;
}

API cuGetErrorString(int, const char** text) {
  *text = "refused by the stand-in";
  return Success;
}

API cuDeviceGetCount(int* count) {
  *count = visibleDevices().size();
  return checkDevice(0);
}

API cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return checkDevice(ordinal);
}

API cuDeviceGetName(char* name, int size, int device) {
  if (const int error = checkDevice(device)) return error;
  snprintf(name, size, "CUDA stand-in %c (not a GPU)", visibleDevices()[device]);
  return Success;
}

API cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int multiprocessors = 3;  // so few that a block which stays on one takes several patches
  const std::map<int, int> attributes{
      {16, multiprocessors}, {75, capability() / 10}, {76, capability() % 10}, {97, sharedLimit()}};
  if (!attributes.count(attribute)) return InvalidValue;
  *value = attributes.at(attribute);
  return checkDevice(device);
}

// Each call makes a new card, so that tests in one process do not share memory or settings.
API cuDevicePrimaryCtxRetain(Context** context, int device) {
  *context = new Context;
  return checkDevice(device);
}

API cuCtxSetCurrent(Context* context) {
  current = context;
  return Success;
}

API cuModuleLoadData(Context** module, const char* image) {
  return inContext(nullptr, [&] {
    *module = current;
    current->hasMachineCode = isMachineCode(image);
    return checkImage(image);
  });
}

API cuModuleGetFunction(Function** function, Context* module, const char* name) {
  for (const standin::Kernel& kernel : kernels()) {
    const bool common = kernel.architecture == (capability() < 80 ? 700 : 800);
    const bool hoppers = kernel.architecture == 900 && capability() == 90 && module->hasMachineCode;
    if (strcmp(kernel.name, name) == 0 && (common || hoppers)) {
      *function = new Function{module, &kernel};
      return Success;
    }
  }
  return NotFound;
}

API cuFuncSetAttribute(Function* function, int attribute, int value) {
  if (attribute != 8 || value > sharedLimit()) return InvalidValue;
  function->sharedBytes = value;
  return Success;
}

API cuLaunchKernel(Function* function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY,
                   unsigned blockZ, unsigned sharedBytes, Stream* stream, void** parameters, void** extra) {
  return inContext(stream, [&] {
    if (!function || function->context != current) return InvalidHandle;
    const bool gridFits = gridX >= 1 && gridX <= 0x7fffffff && gridY >= 1 && gridY <= 65535 && gridZ == 1;
    const bool wholeWarps = blockX >= 32 && blockX % 32 == 0;
    const bool blockFits = wholeWarps && blockX <= function->kernel->maxThreads && blockY == 1 && blockZ == 1;
    if (!gridFits || !blockFits || sharedBytes > function->sharedBytes || parameters || !extra) return InvalidValue;
    const size_t bytes = function->kernel->parameterBytes;
    const bool keysFit = uintptr_t(extra[0]) == 1 && uintptr_t(extra[2]) == 2 && !extra[4];
    if (!keysFit || *static_cast<size_t*>(extra[3]) != bytes) return InvalidValue;
    launches++;
    const char* parameter = static_cast<char*>(extra[1]);
    stream->queue.push_back([=, copy = std::vector(parameter, parameter + bytes)] {
      standin::faulty = current->faulty;
      standin::runGrid(*function->kernel, copy.data(), {gridX, gridY}, blockX, sharedBytes);
    });
    return Success;
  });
}

API cuMemGetInfo_v2(size_t* free, size_t* total) {
  return inContext(nullptr, [&] {
    *free = current->total - current->used;
    *total = current->total;
    return Success;
  });
}

API cuMemAlloc_v2(Address* address, size_t bytes) {
  return inContext(nullptr, [&] {
    if (bytes == 0) return InvalidValue;
    if (bytes > current->total - current->used) return OutOfMemory;
    auto node = current->allocations.extract(current->allocations.emplace(0, bytes).first);
    *address = reinterpret_cast<Address>(node.mapped().data);
    node.key() = *address;
    current->allocations.insert(std::move(node));
    current->used += bytes;
    return Success;
  });
}

API cuMemFree_v2(Address address) {
  return inContext(nullptr, [&] {
    const auto node = current->allocations.extract(address);
    if (!node) return InvalidValue;
    current->used -= node.mapped().bytes;
    return Success;
  });
}

API cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes, Stream* stream) {
  return enqueueAccess(stream, to, bytes, [=](void* device) {
    memcpy(device, from, bytes);
    bytesMoved += bytes;
  });
}

API cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, Stream* stream) {
  return enqueueAccess(stream, from, bytes, [=](void* device) {
    memcpy(to, device, bytes);
    bytesMoved += bytes;
  });
}

API cuMemsetD8Async(Address to, unsigned char value, size_t bytes, Stream* stream) {
  return enqueueAccess(stream, to, bytes, [=](void* device) { memset(device, value, bytes); });
}

API cuStreamCreate(Stream** stream, unsigned flags) {
  return inContext(nullptr, [&] {
    *stream = new Stream{current, {}};
    return flags <= 1 ? Success : InvalidValue;
  });
}

API cuStreamSynchronize(Stream* stream) {
  return inContext(stream, [&] {
    for (const auto& work : stream->queue) work();
    stream->queue.clear();
    return Success;
  });
}

API cuStreamDestroy_v2(Stream* stream) {
  return inContext(stream, [&] {
    standin::require(stream->queue.empty(), "a stream was destroyed with work in it");
    delete stream;
    return Success;
  });
}

// standInTraffic is no part of NVIDIA's driver. It tells tests what the process has asked of all its GPUs.
API standInTraffic(size_t* bytes, size_t* kernels) {
  const std::lock_guard lock(mutex);
  *bytes = bytesMoved;
  *kernels = launches;
  return Success;
}
