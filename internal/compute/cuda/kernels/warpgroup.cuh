// The instructions of compute capability 9.0 that hopper.cu uses. They exist only in sm_90a code.
#pragma once

#include "tensor.cuh"

#ifndef __CUDACC__
#include <warpgroup.h>  // the stand-in's
#else

DEVICE unsigned sharedAddress(const void* pointer) { return unsigned(__cvta_generic_to_shared(pointer)); }

// A barrier is 8 bytes of shared memory. Its phase ends when so many arrivals and all expected bytes have come.
DEVICE void initBarrier(unsigned barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

// publishBarriers lets the copy engine see the barriers that this thread has made.
DEVICE void publishBarriers() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

DEVICE void arrive(unsigned barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// awaitPhase returns once the phase of that parity has ended. On a new barrier, parity 1 has.
DEVICE void awaitPhase(unsigned barrier, unsigned parity) {
  asm volatile(
      "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }"
      ::"r"(barrier), "r"(parity) : "memory");
}

// copyBulk starts a copy to shared memory, which the barrier's phase then waits for.
DEVICE void copyBulk(unsigned to, const void* from, int bytes, unsigned barrier) {
  asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
               ::"r"(to), "l"(from), "r"(bytes), "r"(barrier) : "memory");
}

template <int Count>
DEVICE void giveUpRegisters() { asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count)); }
template <int Count>
DEVICE void claimRegisters() { asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count)); }

#define SUM(d) \
  "+f"(d.at[0]), "+f"(d.at[1]), "+f"(d.at[2]), "+f"(d.at[3]), "+f"(d.at[4]), "+f"(d.at[5]), "+f"(d.at[6]), "+f"(d.at[7])

// product starts sums = pixels x weights, or += if add. Each of four warps brings a tile in registers, as for
// mma.sync, and gets its sums in the usual order. All four name the same weights in shared memory.
DEVICE void product(Values (&sums)[4], const Pixels& pixels, uint64_t weights, bool add) {
  asm volatile(
      "{ .reg .pred add; setp.ne.b32 add, %37, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
      "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, {%32,%33,%34,%35}, %36, add, 1, 1, 0; }"
      : SUM(sums[0]), SUM(sums[1]), SUM(sums[2]), SUM(sums[3])
      : "r"(pixels.x), "r"(pixels.y), "r"(pixels.z), "r"(pixels.w), "l"(weights), "r"(int(add)));
}

DEVICE void product(Values (&sums)[2], const Pixels& pixels, uint64_t weights, bool add) {
  asm volatile(
      "{ .reg .pred add; setp.ne.b32 add, %21, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 "
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}, {%16,%17,%18,%19}, %20, add, 1, 1, 0; }"
      : SUM(sums[0]), SUM(sums[1])
      : "r"(pixels.x), "r"(pixels.y), "r"(pixels.z), "r"(pixels.w), "l"(weights), "r"(int(add)));
}

// Products come in groups, between these two calls.
DEVICE void beginProducts() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void commitProducts() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// awaitProducts returns once no more than so many groups are running.
template <int Running>
DEVICE void awaitProducts() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Running) : "memory"); }

// settle keeps the compiler from reading a sum before the wait that precedes it.
DEVICE void settle(Values& sum) { asm volatile("" : SUM(sum)::"memory"); }

#endif
