// Stands in for the instructions of kernels/warpgroup.cuh, as PTX's manual describes them.
//
// All that is asynchronous happens as late as it may: a copy when its barrier is awaited, and a
// product when its group is. Until then their targets hold NaN, and their sources must not change.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "standin.h"

namespace standin {

struct BulkCopy {
  char* to;
  const void* from;
  size_t bytes;
};

struct Barrier {
  int arrivals, missing;
  unsigned parity = 0;  // of the phase in progress
  std::vector<BulkCopy> copies;
};

struct Product {
  Values* sums;
  int span;
  const Pixels* pixels;
  uint64_t weights;
  bool add;
  size_t group;
};

struct ProductQueue {
  std::deque<Product> running;
  size_t groups = 0;
  bool begun = false;
  uint64_t digest = 0;  // of all its products, on which a warpgroup must agree
};

inline std::map<unsigned, Barrier> barriers;
inline ProductQueue queues[MaxThreads];
inline int registersClaimed;  // beyond what the block was launched with

constexpr unsigned WarpgroupThreads = 128;

inline void endWarpgroupBlock() {
  for (const auto& [address, barrier] : barriers) {
    require(barrier.copies.empty(), "a block ended with copies in flight");
  }
  for (unsigned i = 0; i < blockDim.x; i++) {
    require(queues[i].running.empty(), "a thread ended with products in flight");
    const ProductQueue& leader = queues[i - i % WarpgroupThreads];
    require(queues[i].digest == leader.digest, "a warpgroup's warps disagree on its products");
  }
  require(registersClaimed <= 0, "a block hangs: it claims more registers than it gives up");
  barriers.clear();
  std::fill_n(queues, MaxThreads, ProductQueue{});
  registersClaimed = 0;
}

inline Barrier& barrierAt(unsigned address) {
  require(barriers.count(address), "a barrier is used before it is made");
  return barriers.at(address);
}

// setRegisters supposes that a launch shares a multiprocessor's registers evenly, in units of 8.
inline void setRegisters(int count) { registersClaimed += count - 65536 / int(blockDim.x) / 8 * 8; }

// coreRow is 8 inputs of one output. A descriptor has an address and two strides, in units of 16 bytes.
inline const __half* coreRow(uint64_t descriptor, int output, int half) {
  require((descriptor & ~0x3fff3fff3fffull) == 0, "only unswizzled descriptors are known here");
  const size_t start = descriptor & 0x3fff, leading = descriptor >> 16 & 0x3fff, stride = descriptor >> 32 & 0x3fff;
  const size_t offset = 16 * (start + output / 8 * stride + half * leading + output % 8);
  require(offset + 16 <= sharedBytes, "a product reads beyond shared memory");
  return reinterpret_cast<const __half*>(shared + offset);
}

// finishProduct does a lane's part of the product at that place in its warp's queues.
inline void finishProduct(size_t place) {
  const Product& product = queues[threadIdx.x].running[place];
  const unsigned firstLane = threadIdx.x / 4 * 4, firstOutput = threadIdx.x % 4 * 2;
  __half upper[16], lower[16], weights[16];
  for (unsigned k = 0; k < 4; k++) {
    const Pixels& a = *queues[firstLane + k].running[place].pixels;
    memcpy(upper + 2 * k, &a.x, 4);
    memcpy(lower + 2 * k, &a.y, 4);
    memcpy(upper + 2 * k + 8, &a.z, 4);
    memcpy(lower + 2 * k + 8, &a.w, 4);
  }
  for (int eighth = 0; eighth < 2 * product.span; eighth++) {
    float* sums = product.sums[eighth / 2].at + eighth % 2 * 4;
    for (int j = 0; j < 2; j++) {
      memcpy(weights, coreRow(product.weights, 8 * eighth + firstOutput + j, 0), 16);
      memcpy(weights + 8, coreRow(product.weights, 8 * eighth + firstOutput + j, 1), 16);
      sums[j] = (product.add ? sums[j] : 0) + dot16(upper, weights);
      sums[j + 2] = (product.add ? sums[j + 2] : 0) + dot16(lower, weights);
    }
  }
}

}  // namespace standin

inline unsigned sharedAddress(const void* pointer) { return static_cast<const char*>(pointer) - standin::shared; }

inline void initBarrier(unsigned barrier, int arrivals) {
  standin::require(barrier % 8 == 0 && barrier + 8 <= standin::sharedBytes, "a barrier is misplaced");
  standin::barriers[barrier] = {arrivals, arrivals};
  standin::atBlockEnd = standin::endWarpgroupBlock;
}

inline void publishBarriers() {}

inline void arrive(unsigned address) {
  standin::Barrier& barrier = standin::barrierAt(address);
  standin::require(barrier.missing > 0, "a barrier has an arrival for a phase that may not have begun");
  barrier.missing--;
  standin::noteProgress();
}

inline void awaitPhase(unsigned address, unsigned parity) {
  standin::leaveTrail(2 * address + parity);
  for (;; standin::stall()) {
    __syncwarp();  // no lane may change the barrier while others still look at it
    standin::Barrier& barrier = standin::barrierAt(address);
    if (barrier.missing == 0) {
      for (const standin::BulkCopy& copy : barrier.copies) memcpy(copy.to, copy.from, copy.bytes);
      barrier = {barrier.arrivals, barrier.arrivals, barrier.parity ^ 1};
    }
    const bool ended = barrier.parity != parity;
    __syncwarp();
    if (ended) return;
  }
}

inline void copyBulk(unsigned to, const void* from, int bytes, unsigned address) {
  standin::Barrier& barrier = standin::barrierAt(address);
  const bool aligned = bytes % 16 == 0 && to % 16 == 0 && standin::aligned(from, 16);
  standin::require(bytes > 0 && aligned, "a bulk copy is misaligned");
  standin::require(to + size_t(bytes) <= standin::barriers.begin()->first, "a bulk copy runs into the barriers");
  standin::require(barrier.missing > 0, "a bulk copy starts after its barrier's last arrival");
  memset(standin::shared + to, standin::Poison, bytes);
  barrier.copies.push_back({standin::shared + to, from, size_t(bytes)});
}

template <int Count>
void giveUpRegisters() { standin::setRegisters(Count); }

template <int Count>
void claimRegisters() { standin::setRegisters(Count); }

inline void beginProducts() { standin::queues[threadIdx.x].begun = true; }

template <int Span>
void product(Values (&sums)[Span], const Pixels& pixels, uint64_t weights, bool add) {
  standin::ProductQueue& queue = standin::queues[threadIdx.x];
  standin::require(queue.begun, "a group of products lacks its fence");
  queue.digest = queue.digest * 0x9e3779b97f4a7c15 + 2 * weights + add + 1;
  queue.running.push_back({sums, Span, &pixels, weights, add, queue.groups});
  if (!add) memset(sums, standin::Poison, sizeof sums);
}

inline void commitProducts() {
  standin::queues[threadIdx.x].groups++;
  standin::queues[threadIdx.x].begun = false;
}

template <int Running>
void awaitProducts() {
  standin::ProductQueue& queue = standin::queues[threadIdx.x];
  standin::leaveTrail(queue.digest);
  __syncwarp();
  size_t due = 0;
  for (; due < queue.running.size() && queue.running[due].group + Running < queue.groups; due++) {
    standin::finishProduct(due);
  }
  __syncwarp();
  queue.running.erase(queue.running.begin(), queue.running.begin() + due);
}

inline void settle(Values&) {}
