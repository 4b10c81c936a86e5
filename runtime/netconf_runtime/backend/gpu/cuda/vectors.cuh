// Random numbers, and the figures that decide whether an update is made.

extern "C" __global__ void uniform(const unsigned* positions, real* out, count size, Scalars<2> key) {
    if (thread_number() >= size) return;
    const unsigned position = positions[thread_number()], root = key[0], node = key[1];
    out[thread_number()] = real(RANDOM_BITS) * real(1.0 / (1 << 23));
}

// For a single block. Adds the sum of `x` to what `before` holds, if it is given.
extern "C" __global__ void total(const real* x, count size, const double* before, double* out) {
    double sum = 0;
#pragma unroll 8
    for (count i = threadIdx.x; i < size; i += blockDim.x) sum += x[i];
    sum = sum_over_lines(sum, 1);
    if (threadIdx.x == 0) *out = before ? *before + sum : sum;
}

// A part of a span, for one block. The span's pieces are `siblings` in a row, from `first` on.
struct Piece {
    count span, start, stop, first, siblings;
};

// `out` is [span, 2] and `shares` is [piece, 2]: the sums of magnitudes and of squares.
extern "C" __global__ void __launch_bounds__(BLOCK)
norms(const real* vector, const Piece* pieces, double* out, volatile double* shares, unsigned* arrived) {
    const Piece piece = pieces[blockIdx.x];
    double sums[2] = {};
#pragma unroll 8
    for (count i = piece.start + threadIdx.x; i < piece.stop; i += BLOCK) {
        double value = vector[i];
        sums[0] += fabs(value), sums[1] += value * value;
    }
    EACH(kind, 2) {
        sums[kind] = sum_over_lines(sums[kind], 1);
        if (threadIdx.x == 0) shares[2 * blockIdx.x + kind] = sums[kind];
    }
    if (!is_last_block(arrived + piece.span, piece.siblings)) return;
    EACH(kind, 2) {
        double sum = 0;
        for (count i = threadIdx.x; i < piece.siblings; i += BLOCK) sum += shares[2 * (piece.first + i) + kind];
        sum = sum_over_lines(sum, 1);
        if (threadIdx.x == 0) out[2 * piece.span + kind] = sum;
    }
}

struct Vector {
    double* data;
    count length, stride;
};

struct Vectors {
    Vector of[3];
};

// For a single block. `report` holds the address of the vector to write.
extern "C" __global__ void screen(Vectors vectors, const double* report, double* halted, Vector flags) {
    double* out = (double*)(count)*report;
    bool is_halted = *halted != 0;
    EACH(index, 3) {
        const Vector vector = vectors.of[index];
        for (count i = threadIdx.x; i < vector.length; i += blockDim.x) {
            const double value = out[i] = vector.data[i * vector.stride];
            is_halted |= !(fabs(value) < INFINITE);
        }
        out += vector.length;
    }
    is_halted = __syncthreads_or(is_halted);
    if (threadIdx.x == 0) *halted = is_halted;
    for (count i = threadIdx.x; i < flags.length; i += blockDim.x) flags.data[i * flags.stride] = is_halted;
}
