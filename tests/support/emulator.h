// Runs CUDA kernels on the CPU. A block's threads are fibers, each running until it reaches a barrier.
#define __device__
#define __global__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...)

struct Index { unsigned x; };
extern Index threadIdx, blockIdx;
void __syncthreads();
double __shfl_xor_sync(unsigned mask, double value, int reach);
void launch(void (*thread)(void**), int blocks, int threads, void** arguments, bool has_barriers);

#define BOTH(name) \
    inline float name(float x) { return __builtin_##name##f(x); } \
    inline double name(double x) { return __builtin_##name(x); }
BOTH(exp) BOTH(log) BOTH(log1p) BOTH(sqrt) BOTH(tanh) BOTH(sin) BOTH(cos) BOTH(erf) BOTH(floor) BOTH(fabs)

#ifdef RUNTIME
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <ucontext.h>
Index threadIdx, blockIdx;
constexpr int MOST = 1024;
static struct { jmp_buf place; bool made, done; double offer; alignas(64) char stack[1 << 16]; } fibers[MOST];
static jmp_buf scheduler;
static void (*work)(void**);
static void** given;

void __syncthreads() {
    if (!_setjmp(fibers[threadIdx.x].place)) _longjmp(scheduler, 1);
}

double __shfl_xor_sync(unsigned, double value, int reach) {
    fibers[threadIdx.x].offer = value;
    __syncthreads();
    value = fibers[threadIdx.x ^ reach].offer;
    __syncthreads();
    return value;
}

static void serve() {
    for (;;) {
        work(given);
        fibers[threadIdx.x].done = true;
        __syncthreads();
    }
}

static void resume() {
    auto& fiber = fibers[threadIdx.x];
    if (_setjmp(scheduler)) return;
    if (fiber.made) _longjmp(fiber.place, 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fiber.stack, context.uc_stack.ss_size = sizeof fiber.stack;
    makecontext(&context, serve, 0);
    fiber.made = true;
    setcontext(&context);
}

// Blocks go from last to first, and threads one way and then the other, so that a missing barrier shows.
void launch(void (*thread)(void**), int blocks, int threads, void** arguments, bool has_barriers) {
    work = thread, given = arguments;
    while (blocks--) {
        blockIdx.x = blocks;
        for (int t = 0; t < threads; t++) fibers[t].done = false;
        for (int left = threads; left;)
            for (int t = 0; t < threads; t++) {
                threadIdx.x = blocks % 2 ? threads - 1 - t : t;
                if (fibers[threadIdx.x].done) continue;
                if (has_barriers) resume();
                else work(given), fibers[threadIdx.x].done = true;
                left -= fibers[threadIdx.x].done;
            }
    }
}
#endif
