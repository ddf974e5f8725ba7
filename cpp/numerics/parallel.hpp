// The one parallel loop, and the job that lets a caller watch and stop it.
#pragma once

#include <atomic>
#include <functional>

#include "numerics/types.hpp"

namespace condlca {

struct Job {
  int threads = 1;
  std::atomic<bool> cancelled = false;
  std::atomic<std::int64_t> progress = 0;
};

struct Interrupted {};

// Runs `work` for `job` on a fresh thread, and calls `watch` on this one every few hundredths of a
// second. GNU OpenMP hangs in a forked child of a thread that has used it, so the caller's thread
// never does. If `watch` throws, the job is cancelled and the exception passes on.
void run(Job& job, const std::function<void()>& work, const std::function<void()>& watch);

// Throws Interrupted once the current job is cancelled. Cheap enough for any outer loop.
void check_interrupt();

void add_progress(std::int64_t steps = 1);

// How many workers a loop begun here may use: one inside another loop, or outside any job.
int worker_count();

// Calls body(index, worker) for each index below `count`, with worker < worker_count(). Results
// must depend on the index alone; `worker` is for scratch space.
void parallel_for(Index count, const std::function<void(Index, int)>& body);

}  // namespace condlca
