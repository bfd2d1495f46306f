// Runs a block's threads as fibres. Each runs as far ahead of the others as barriers
// allow, in an order that alternates, so that a missing barrier gives wrong results.
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "standin.h"

Dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace standin {

char* shared;
size_t sharedBytes;
bool faulty;
uint64_t trail;
void (*atBlockEnd)();

namespace {

constexpr unsigned Lanes = 32;
constexpr size_t StackBytes = 64 << 10;
constexpr size_t CopyBytes = 16;

enum Stop { AtWarpBarrier, AtBlockBarrier, Stalled, AtEnd };

struct Copy {
  void* to;
  const void* from;
  size_t group;
};

// The compiler's own setjmp saves three words, where swapcontext makes a system call.
// The functions that use it are noipa, since callers must assume that anything may change.
using Jump = void* [5];

struct Thread {
  Jump jump;
  Stop stop;
  uint64_t trail;
  unsigned turns;
  size_t groups;
  std::vector<Copy> copies;
} threads[MaxThreads];

Jump scheduler;
const Kernel* kernel;
const void* parameter;
unsigned blocksRun;
bool progressed;

[[noreturn]] __attribute__((noipa)) void jumpTo(Jump target) { __builtin_longjmp(target, 1); }

__attribute__((noipa)) void switchFibre(Jump from, Jump to) {
  if (__builtin_setjmp(from) == 0) jumpTo(to);
}

void stopAt(Stop stop) {
  Thread& t = threads[threadIdx.x];
  t.stop = stop;
  switchFibre(t.jump, scheduler);
}

void fibre() {
  for (;;) {
    stopAt(AtEnd);
    Thread& t = threads[threadIdx.x];
    t.turns = 0;
    t.groups = 0;
    kernel->run(parameter);
    require(t.copies.empty(), "a thread ended with copies in flight");
  }
}

__attribute__((noipa)) void startFibre(unsigned i) {
  ucontext_t context;
  getcontext(&context);
  // Stacks that are a little askew do not compete for the same cache lines.
  context.uc_stack = {malloc(StackBytes + 192), 0, StackBytes};
  makecontext(&context, fibre, 0);
  threadIdx.x = i;
  if (__builtin_setjmp(scheduler) == 0) setcontext(&context);
}

// runWarp runs a warp to the block's next barrier, to a stall or to its end.
Stop runWarp(unsigned warp, bool backwards) {
  Thread* lanes = threads + warp * Lanes;
  do {
    for (unsigned i = 0; i < Lanes; i++) {
      const unsigned lane = backwards ? Lanes - 1 - i : i;
      threadIdx.x = warp * Lanes + lane;
      trail = 0;
      switchFibre(scheduler, lanes[lane].jump);
      lanes[lane].trail = trail;
    }
    for (unsigned i = 1; i < Lanes; i++) {
      require(lanes[i].stop == lanes[0].stop, "a warp's lanes did not all reach a barrier");
      require(lanes[i].trail == lanes[0].trail, "a warp's lanes disagree on a warp-wide call or its arguments");
    }
  } while (lanes[0].stop == AtWarpBarrier);
  return lanes[0].stop;
}

// runWarps runs all warps until none is stalled, and returns how many have ended.
unsigned runWarps(unsigned warps, bool backwards) {
  std::vector<Stop> stops(warps, Stalled);
  while (std::count(stops.begin(), stops.end(), Stalled) > 0) {
    progressed = false;
    for (unsigned i = 0; i < warps; i++) {
      const unsigned warp = backwards ? warps - 1 - i : i;
      if (stops[warp] != Stalled) continue;
      stops[warp] = runWarp(warp, backwards);
      progressed |= stops[warp] != Stalled;
    }
    require(progressed, "a block hangs: its warps all wait for each other");
  }
  return std::count(stops.begin(), stops.end(), AtEnd);
}

void runBlock() {
  const unsigned warps = blockDim.x / Lanes;
  const bool backwards = blocksRun % 2;
  blocksRun++;
  memset(shared, Poison, sharedBytes);
  atBlockEnd = nullptr;
  for (unsigned ended = 0; ended == 0;) {
    ended = runWarps(warps, backwards);
    require(ended == 0 || ended == warps, "a block's warps did not all reach a barrier");
  }
  if (atBlockEnd) atBlockEnd();
}

}  // namespace

void runGrid(const Kernel& k, const void* p, Dim3 grid, unsigned threadCount, size_t bytes) {
  for (static unsigned started; started < threadCount; started++) startFibre(started);
  const Guarded memory(bytes);
  kernel = &k;
  parameter = p;
  shared = memory.data;
  sharedBytes = bytes;
  blockDim = {threadCount, 1};
  gridDim = grid;
  for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++) {
    for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++) runBlock();
  }
}

void syncBlock() { stopAt(AtBlockBarrier); }
void syncWarp() { stopAt(AtWarpBarrier); }
void stall() { stopAt(Stalled); }
void noteProgress() { progressed = true; }

unsigned nextTurn() { return threads[threadIdx.x].turns++ % 2; }

// An asynchronous copy spoils its target at once, and fills it as late as it may.
void copyLater(void* to, const void* from) {
  require(aligned(to, CopyBytes) && aligned(from, CopyBytes), "an asynchronous copy is misaligned");
  require(to >= shared && to < shared + sharedBytes, "an asynchronous copy must go to shared memory");
  Thread& t = threads[threadIdx.x];
  memset(to, Poison, CopyBytes);
  t.copies.push_back({to, from, t.groups});
}

void commitCopies() { threads[threadIdx.x].groups++; }

void awaitCopies(size_t groupsLeft) {
  Thread& t = threads[threadIdx.x];
  auto copy = t.copies.begin();
  for (; copy != t.copies.end() && copy->group + groupsLeft < t.groups; ++copy) memcpy(copy->to, copy->from, CopyBytes);
  t.copies.erase(t.copies.begin(), copy);
}

void violation(const char* rule) {
  fprintf(stderr, "CUDA stand-in: %s (last kernel %s, block %u,%u, thread %u)\n", rule, kernel ? kernel->name : "none",
          blockIdx.x, blockIdx.y, threadIdx.x);
  _exit(70);
}

// The start has only the alignment that the size has, which is less than a GPU gives.
Guarded::Guarded(size_t size) : bytes(size) {
  const size_t page = sysconf(_SC_PAGESIZE), guard = 256 * page, usable = (size + page) / page * page;
  mapped = guard + usable + guard;
  mapping = static_cast<char*>(mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  require(mapping != MAP_FAILED, "out of host memory");
  const int failed = mprotect(mapping + guard, usable, PROT_READ | PROT_WRITE);
  require(!failed, "out of host memory");
  memset(mapping + guard, Poison, usable);
  data = mapping + guard + usable - size;
}

Guarded::~Guarded() {
  const size_t page = sysconf(_SC_PAGESIZE), before = page - bytes % page;
  require(std::all_of(data - before, data, [](char c) { return c == Poison; }), "memory before a buffer was written");
  munmap(mapping, mapped);
}

}  // namespace standin
