// What the stand-in's driver, its threads and the kernels' headers know of each other.
#pragma once

#include <cstddef>
#include <cstdint>

struct Dim3 {
  unsigned x, y;
};
extern Dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace standin {

struct Kernel {
  const char* name;
  int architecture;
  unsigned maxThreads;
  size_t parameterBytes;
  void (*run)(const void* parameter);
};

constexpr unsigned MaxThreads = 384;
bool addKernel(const Kernel& kernel);

// runGrid runs one launch to its end. Only one may run at a time.
void runGrid(const Kernel& kernel, const void* parameter, Dim3 grid, unsigned threads, size_t sharedBytes);

// The running block's shared memory.
extern char* shared;
extern size_t sharedBytes;
extern bool faulty;

// A digest of the running thread's warp-wide calls, on which a warp's lanes must agree.
extern uint64_t trail;
inline void leaveTrail(uint64_t value) { trail = trail * 0x9e3779b97f4a7c15 + value + 1; }

void syncBlock();
void syncWarp();
// stall lets the block's other warps run. If all of them stall, with no progress between, the block has hung.
void stall();
void noteProgress();
// atBlockEnd, if a kernel sets it, is called once when the running block has ended.
extern void (*atBlockEnd)();
// nextTurn alternates between 0 and 1, so that lanes can post new values while others read the last.
unsigned nextTurn();

void copyLater(void* to, const void* from);
void commitCopies();
void awaitCopies(size_t groupsLeft);

// violation ends the process: on a GPU, what happened is undefined.
[[noreturn]] void violation(const char* rule);
inline void require(bool kept, const char* rule) {
  if (!kept) violation(rule);
}

constexpr char Poison = char(0xff);  // NaN at every precision

inline bool aligned(const void* address, size_t bytes) { return reinterpret_cast<uintptr_t>(address) % bytes == 0; }

// Guarded memory starts out as NaN. It ends at a page that faults, and damage before its start is found.
class Guarded {
 public:
  explicit Guarded(size_t bytes);
  Guarded(const Guarded&) = delete;
  ~Guarded();
  char* data;
  size_t bytes;

 private:
  char* mapping;
  size_t mapped;
};

}  // namespace standin
