// What every kernel shares. `real`, OPERANDS and SCALARS are defined before this.

typedef long long count;

const int WARP = 32;

struct Operand {
    real* data;
    count step_stride, row_stride;  // in elements; zero where one step or row serves all

    __device__ real* row(count step, count row) const { return data + step * step_stride + row * row_stride; }
};

struct Arguments {
    Operand arrays[OPERANDS];
    double scalars[SCALARS];
};

// These keep a NaN in x, as the other back ends do.
__device__ real maximum(real x, real floor) { return x < floor ? floor : x; }
__device__ real minimum(real x, real ceiling) { return x > ceiling ? ceiling : x; }

// All threads of a warp call these together, and all get the result.
template <typename T>
__device__ T warp_sum(T x) {
    for (int distance = WARP / 2; distance; distance /= 2) x += __shfl_xor_sync(~0u, x, distance);
    return x;
}

__device__ real warp_max(real x) {
    for (int distance = WARP / 2; distance; distance /= 2) x = maximum(x, __shfl_xor_sync(~0u, x, distance));
    return x;
}

__device__ count thread_number() { return (count)blockIdx.x * blockDim.x + threadIdx.x; }
