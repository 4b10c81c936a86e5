// Enough of CUDA to run netconf's kernels on the host. Each thread of a block is a coroutine that runs as far as it
// can, so a missing barrier gives wrong results, and a barrier that some thread never reaches is reported.
#include <ucontext.h>

#define __device__
#define __global__
#define __launch_bounds__(threads)
#define MATH(name) \
    inline float name(float x) { return __builtin_##name##f(x); } \
    inline double name(double x) { return __builtin_##name(x); }
namespace {
MATH(exp) MATH(expm1) MATH(log) MATH(log1p) MATH(sqrt) MATH(tanh) MATH(fabs)

struct { unsigned x; } threadIdx, blockIdx, blockDim;
enum State { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, DONE };
struct { ucontext_t context; State state; double offered; char stack[1 << 15]; } threads[1024];
ucontext_t scheduler;
void (*body)();

void pause(State state) {
    threads[threadIdx.x].state = state;
    swapcontext(&threads[threadIdx.x].context, &scheduler);
}

void __syncthreads() { pause(AT_BLOCK_BARRIER); }

double shuffled[1024];

template <typename T>
T __shfl_xor_sync(unsigned, T value, int distance) {
    threads[threadIdx.x].offered = value;
    pause(AT_WARP_BARRIER);
    return shuffled[threadIdx.x ^ distance];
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
            swapcontext(&scheduler, &threads[threadIdx.x].context);
        int shuffling = in_state(first, 32, AT_WARP_BARRIER);
        if (shuffling == 0) return nullptr;
        if (shuffling < 32) return "part of a warp skipped a shuffle";
        for (unsigned thread = first; thread < first + 32; thread++) shuffled[thread] = threads[thread].offered;
    }
}

const char* run_block() {
    for (unsigned thread = 0; thread < blockDim.x; thread++) {
        ucontext_t* context = &threads[thread].context;
        getcontext(context);
        context->uc_stack = {threads[thread].stack, 0, sizeof threads[thread].stack};
        makecontext(context, +[] { body(); pause(DONE); }, 0);
    }
    for (;;) {
        for (unsigned first = 0; first < blockDim.x; first += 32)
            if (const char* fault = run_warp(first)) return fault;
        unsigned done = in_state(0, blockDim.x, DONE);
        if (done == blockDim.x) return nullptr;
        if (done) return "part of a block skipped a barrier";
    }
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
const char* emulate(void (*kernel)(Arguments...), unsigned blocks, int size, void** values, const long* sizes, int count) {
    const long expected = sizeof...(Arguments);
    if (count != expected || !Call<__integer_pack(expected)...>::prepare(kernel, values, sizes)) return "wrong arguments";
    blockDim.x = size;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        if (const char* fault = run_block()) return fault;
    return nullptr;
}
}
