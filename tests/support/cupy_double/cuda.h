// Enough of CUDA to run netconf's kernels on the host. Each thread of a block is a coroutine that runs as far as it
// can, so a missing barrier gives wrong results, and a barrier that some thread never reaches is reported. Blocks run
// one after another, last first, but those of a cooperative launch each get a thread of the host.
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <ucontext.h>

#define __device__
#define __global__
#define __shared__ thread_local
#define __launch_bounds__(...)
#define MATH(name) \
    inline float name(float x) { return __builtin_##name##f(x); } \
    inline double name(double x) { return __builtin_##name(x); }
const int SHARED_BYTES = 48 << 10;
namespace {
MATH(exp) MATH(expm1) MATH(log) MATH(log1p) MATH(sqrt) MATH(tanh) MATH(fabs)
template <typename T> T fma(T a, T b, T c) { return a * b + c; }

struct Index { unsigned x; } blockDim, gridDim;
thread_local Index threadIdx, blockIdx;
enum State { READY, POLLING, AT_WARP_BARRIER, AT_BLOCK_BARRIER, DONE };
struct Thread { ucontext_t context; State state; double offered, shuffled; char stack[1 << 15]; };
thread_local Thread* threads;
thread_local ucontext_t scheduler;
thread_local bool any_offered;
void (*body)();

void pause(State state) {
    threads[threadIdx.x].state = state;
    swapcontext(&threads[threadIdx.x].context, &scheduler);
}

bool __syncthreads_or(bool offered) {
    threads[threadIdx.x].offered = offered;
    pause(AT_BLOCK_BARRIER);
    return any_offered;
}

void __syncthreads() { __syncthreads_or(false); }
void __threadfence() {}

unsigned atomicInc(unsigned* address, unsigned most) {
    unsigned old = *address;
    *address = old >= most ? 0 : old + 1;
    return old;
}

template <typename T>
T __shfl_xor_sync(unsigned, T value, int distance) {
    threads[threadIdx.x].offered = value;
    pause(AT_WARP_BARRIER);
    return threads[threadIdx.x ^ distance].shuffled;
}

template <typename T>
void load_afresh(T* to, const T* from) {
    if ((long)from % 16) abort();
    pause(POLLING);
    for (int i = 0; i < 16 / sizeof(T); i++) to[i] = ((const volatile T*)from)[i];
}

double __longlong_as_double(long long bits) {
    double value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

int in_state(unsigned first, unsigned count, State state) {
    int found = 0;
    for (unsigned thread = first; thread < first + count; thread++) found += threads[thread].state == state;
    return found;
}

const char* run_warp(unsigned first) {
    for (;;) {
        for (threadIdx.x = first; threadIdx.x < first + 32; threadIdx.x++)
            if (threads[threadIdx.x].state < AT_BLOCK_BARRIER) swapcontext(&scheduler, &threads[threadIdx.x].context);
        int shuffling = in_state(first, 32, AT_WARP_BARRIER);
        if (shuffling == 0) return nullptr;
        if (shuffling < 32) return "part of a warp skipped a shuffle";
        for (unsigned thread = first; thread < first + 32; thread++) threads[thread].shuffled = threads[thread].offered;
    }
}

const char* run_threads() {
    for (unsigned thread = 0; thread < blockDim.x; thread++) {
        ucontext_t* context = &threads[thread].context;
        getcontext(context);
        context->uc_stack = {threads[thread].stack, 0, sizeof threads[thread].stack};
        makecontext(context, +[] { body(); pause(DONE); }, 0);
        threads[thread].state = READY;
    }
    for (int rounds = 0;;) {
        for (unsigned first = 0; first < blockDim.x; first += 32)
            if (const char* fault = run_warp(first)) return fault;
        if (in_state(0, blockDim.x, POLLING)) {
            if (sched_yield(), ++rounds > 100000) return "a block waits for what never comes";
            continue;
        }
        unsigned done = in_state(0, blockDim.x, DONE);
        if (done == blockDim.x) return nullptr;
        if (done) return "part of a block skipped a barrier";
        any_offered = rounds = 0;
        for (unsigned thread = 0; thread < blockDim.x; thread++)
            any_offered |= threads[thread].offered != 0, threads[thread].state = READY;
    }
}

void* run_block(void* number) {
    blockIdx.x = (long)number;
    threads = (Thread*)malloc(blockDim.x * sizeof(Thread));
    const char* fault = run_threads();
    free(threads);
    return (void*)fault;
}

template <long... index>
struct Call {
    template <typename... Arguments>
    static bool prepare(void (*kernel)(Arguments...), void** arguments, const long* sizes) {
        static void (*function)(Arguments...);
        static void** values;
        function = kernel, values = arguments;
        body = [] { function(*(Arguments*)values[index]...); };
        return ((sizes[index] == sizeof(Arguments)) && ...);
    }
};

template <typename... Arguments>
const char* emulate(
    void (*kernel)(Arguments...), long blocks, int size, bool is_cooperative, void** values, const long* sizes, int count
) {
    const long expected = sizeof...(Arguments);
    if (count != expected || !Call<__integer_pack(expected)...>::prepare(kernel, values, sizes)) return "wrong arguments";
    blockDim.x = size, gridDim.x = blocks;
    void *fault = nullptr, *own;
    if (!is_cooperative) {
        for (long block = blocks - 1; block >= 0 && !fault; block--) fault = run_block((void*)block);
        return (const char*)fault;
    }
    pthread_t hosts[blocks];
    for (long block = 0; block < blocks; block++) pthread_create(hosts + block, nullptr, run_block, (void*)block);
    for (long block = 0; block < blocks; block++) pthread_join(hosts[block], &own), fault = fault ? fault : own;
    return (const char*)fault;
}
}
