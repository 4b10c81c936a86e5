// A program that sums along its rows, with ROW_THREADS for each: a warp or a block. `compute_row` is the program.

template <typename Combine>
__device__ inline real across_row(real x, Combine combine) {
    for (int distance = WARP / 2; distance; distance /= 2) x = combine(x, __shfl_xor_sync(~0u, x, distance));
    if (ROW_THREADS == WARP) return x;
    __shared__ real of_warps[BLOCK / WARP];
    __syncthreads();
    if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = x;
    __syncthreads();
    x = of_warps[0];
    EACH(i, BLOCK / WARP - 1) x = combine(x, of_warps[i + 1]);
    return x;
}

__device__ inline void compute_row(const Arguments&, const Constants&, count row, count columns, int first);

extern "C" __global__ void __launch_bounds__(BLOCK) map_rows(Arguments arguments, count rows, count columns) {
    count row = thread_number() / ROW_THREADS;
    if (row < rows) compute_row(arguments, Constants(arguments), row, columns, threadIdx.x % ROW_THREADS);
}
