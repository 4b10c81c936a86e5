// What every kernel shares. `real` and the constants in capitals that no file defines are written before this.
// No kernel adds atomically, so results are the same from run to run.

typedef long long count;

#define EACH(index, stop) _Pragma("unroll") for (int index = 0; index < (stop); index++)
#define INFINITE real(__longlong_as_double(0x7ff0000000000000LL))  // NVRTC has no <math.h>

// These keep a NaN in x, as the other back ends do.
__device__ inline real maximum(real x, real floor) { return x < floor ? floor : x; }
__device__ inline real minimum(real x, real ceiling) { return x > ceiling ? ceiling : x; }

__device__ inline count thread_number() { return (count)blockIdx.x * blockDim.x + threadIdx.x; }

// The elements of a matrix that the calling thread takes. It has several, so that their loads are under way together.
struct Elements {
    count row[PER_THREAD], column[PER_THREAD];

    __device__ Elements(count columns) {
        count first = (count)blockIdx.x * BLOCK * PER_THREAD + threadIdx.x, down = BLOCK / columns;
        row[0] = first / columns, column[0] = first - row[0] * columns;
        EACH(i, PER_THREAD - 1) {
            count next = column[i] + BLOCK - down * columns;
            row[i + 1] = row[i] + down + (next >= columns), column[i + 1] = next >= columns ? next - columns : next;
        }
    }
};

// The block's threads form lines of `lanes`, a power of two up to a warp. All call this, and those of the first line
// get the sum for their lane.
__device__ inline double sum_over_lines(double x, int lanes) {
    __shared__ double of_warps[MOST_THREADS];
    for (int distance = WARP / 2; distance >= lanes; distance /= 2) x += __shfl_xor_sync(~0u, x, distance);
    __syncthreads();
    of_warps[threadIdx.x] = x;
    __syncthreads();
#pragma unroll 8
    for (int other = WARP; threadIdx.x < WARP && other < blockDim.x; other += WARP) x += of_warps[other + threadIdx.x];
    return x;
}

// True in the last of `blocks` to come here, which can then read what all have written. It leaves `arrived` at zero.
__device__ inline bool is_last_block(unsigned* arrived, unsigned blocks) {
    __shared__ bool is_last;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicInc(arrived, blocks - 1) == blocks - 1;
    __syncthreads();
    __threadfence();
    return is_last;
}

// Numbers that come with the launch, or else from device memory, where they can change between runs of a graph.
template <int COUNT>
struct Scalars {
    const double* live;
    double fixed[COUNT ? COUNT : 1];

    __device__ double operator[](int index) const { return live ? live[index] : fixed[index]; }
};
