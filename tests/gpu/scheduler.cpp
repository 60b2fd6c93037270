// Runs a CUDA grid on one CPU thread: block after block, each CUDA thread a coroutine that runs
// from one barrier to the next. A kernel with no race gives the same bits in either order.
#include <ucontext.h>

namespace {
constexpr int STACK_BYTES = 1 << 16, MOST_THREADS = 1024;
char stacks[MOST_THREADS][STACK_BYTES];
ucontext_t scheduler, contexts[MOST_THREADS];
void (*entry)(void**);
void** arguments;
int thread, threads, block[3], blocks[3], finished;

void start() {
  entry(arguments);
  ++finished;
}

bool run_block(bool backwards) {
  for (int t = 0; t < threads; ++t) {
    getcontext(&contexts[t]);
    contexts[t].uc_stack = {stacks[t], 0, STACK_BYTES};
    contexts[t].uc_link = &scheduler;
    makecontext(&contexts[t], start, 0);
  }
  for (finished = 0; !finished;)
    for (int turn = 0; turn < threads; ++turn) {
      thread = backwards ? threads - 1 - turn : turn;
      swapcontext(&scheduler, &contexts[thread]);
    }
  return finished == threads;
}
}  // namespace

// Named as NVVM names them.
extern "C" {
void barrier0() { swapcontext(&contexts[thread], &scheduler); }
#define AXIS(name, axis)                           \
  int tid_##name() { return axis ? 0 : thread; }   \
  int ntid_##name() { return axis ? 1 : threads; } \
  int ctaid_##name() { return block[axis]; }       \
  int nctaid_##name() { return blocks[axis]; }
AXIS(x, 0) AXIS(y, 1) AXIS(z, 2)

// False if some threads ended while others waited at a barrier.
bool run_grid(void (*kernel)(void**), void** values, int x, int y, int z, int size, bool backwards) {
  entry = kernel, arguments = values, threads = size;
  blocks[0] = x, blocks[1] = y, blocks[2] = z;
  for (int turn = 0; turn < x * y * z; ++turn) {
    const int index = backwards ? x * y * z - 1 - turn : turn;
    block[0] = index % x, block[1] = index / x % y, block[2] = index / x / y;
    if (!run_block(backwards)) return false;
  }
  return true;
}
}
