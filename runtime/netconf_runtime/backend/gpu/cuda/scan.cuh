// A whole recurrence in one launch, with its matrix in registers. scan.py chooses the sizes and explains them.
//
// At each step, a thread runs the cell (`compute`) for one example and unit. The block then multiplies the cells'
// results by its columns of the matrix, and each cell adds up the shares of its own columns. Where several blocks
// divide the units, each needs the results of the others: they pass through `mailbox`, which is [step, example, depth]
// and holds NOT_YET wherever a value has not arrived. So a step costs one trip to memory, and no barrier across blocks.

#define NOT_YET (-INFINITE)

struct alignas(16) Packet {
    real values[16 / sizeof(real)];
};

const int PACKED = 16 / sizeof(real), PACKETS = (DEPTH + PACKED - 1) / PACKED, PADDED_DEPTH = SPLITS * REACH;
const int COLUMN_GROUPS = (GATES * SLICE + COLUMNS - 1) / COLUMNS;

// Reads past the multiprocessor's cache. C++ has no volatile load of a whole packet.
#ifdef __CUDA_ARCH__
__device__ inline void load_afresh(float* to, const float* from) {
    asm volatile("ld.volatile.global.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(to[0]), "=f"(to[1]), "=f"(to[2]), "=f"(to[3]) : "l"(from));
}
__device__ inline void load_afresh(double* to, const double* from) {
    asm volatile("ld.volatile.global.v2.f64 {%0, %1}, [%2];" : "=d"(to[0]), "=d"(to[1]) : "l"(from));
}
#endif

// Waits for the results of some examples, and puts them in shared memory.
__device__ inline void receive(const real* mail, int examples, real* sources) {
    const int NEEDED = (EXAMPLES * PACKETS + THREADS - 1) / THREADS, AT_ONCE = NEEDED < 8 ? NEEDED : 8;
    for (int first = threadIdx.x; first < examples * PACKETS; first += AT_ONCE * THREADS) {
        Packet packets[AT_ONCE];
        for (bool is_waiting = true; is_waiting;) {
            is_waiting = false;
            EACH(i, AT_ONCE) if (first + i * THREADS < examples * PACKETS)
                load_afresh(packets[i].values, mail + (first + i * THREADS) * PACKED);
            EACH(i, AT_ONCE) if (first + i * THREADS < examples * PACKETS) EACH(j, PACKED) {
                if (DEPTH % PACKED && (first + i * THREADS) % PACKETS * PACKED + j >= DEPTH) packets[i].values[j] = 0;
                is_waiting |= packets[i].values[j] == NOT_YET;
            }
        }
        EACH(i, AT_ONCE) if (const int index = first + i * THREADS; index < examples * PACKETS)
            ((Packet*)(sources + index / PACKETS * PADDED_DEPTH))[index % PACKETS] = packets[i];
    }
}

// Which of the matrix's rows a thread holds at this position. Neighbouring splits read neighbouring packets.
__device__ inline int depth_of(int position, int split) {
    return (position / PACKED * SPLITS + split) * PACKED + position % PACKED;
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
scan(Arguments arguments, const real* matrix, count matrix_stride, real* mailbox, count steps, count examples) {
    extern __shared__ Packet shared[];
    real* const sources = shared->values;                    // [example, PADDED_DEPTH]
    real* const shares = sources + EXAMPLES * PADDED_DEPTH;  // [example, COLUMNS, SHARE_STRIDE]
    for (int i = threadIdx.x; i < EXAMPLES * PADDED_DEPTH; i += THREADS) sources[i] = 0;

    const int first_unit = blockIdx.x % SLICES * SLICE, split = threadIdx.x / COLUMN_GROUPS;
    real weights[REACH][COLUMNS];
    EACH(i, COLUMNS) {
        const int column = i * COLUMN_GROUPS + threadIdx.x % COLUMN_GROUPS, unit = first_unit + column % SLICE;
        EACH(position, REACH) {
            const int depth = depth_of(position, split);
            const bool is_real = split < SPLITS && depth < DEPTH && column < GATES * SLICE && unit < UNITS;
            weights[position][i] = is_real ? matrix[depth * matrix_stride + column / SLICE * UNITS + unit] : 0;
        }
    }

    const Constants scalars(arguments);
    const int slot = EXAMPLES == 1 ? 0 : threadIdx.x / SLICE, unit = first_unit + threadIdx.x % SLICE;
    for (count first = blockIdx.x / SLICES * EXAMPLES; first < examples; first += gridDim.x / SLICES * EXAMPLES) {
        const int taken = examples - first < EXAMPLES ? examples - first : EXAMPLES;
        const count example = first + slot;
        const bool has_cell = threadIdx.x < taken * SLICE && unit < UNITS;
        real in[INPUTS], out[OUTPUTS];
        if (has_cell) arguments.load(in, 0, example, unit);
        __syncthreads();
        for (int step = 0;; step++) {
            real* const mail = mailbox + (step * examples + first) * PACKETS * PACKED;
            if (has_cell) compute(in, scalars, UNITS, out);
            if (step == steps - 1) break;
            if (has_cell) {
                EACH(i, OUTPUTS) if (source_block(i) >= 0) {
                    const int depth = source_block(i) * UNITS + unit;
                    if (SLICES == 1) sources[slot * PADDED_DEPTH + depth] = out[i];
                    else ((volatile real*)mail)[slot * PACKETS * PACKED + depth] = out[i] == NOT_YET ? out[i] * 0 : out[i];
                }
                arguments.store(out, step, example, unit);
                EACH(i, INPUTS) {
                    if (carried_from(i) >= 0) in[i] = out[carried_from(i)];
                    else if (!is_constant(i)) in[i] = arguments.at(i, step + 1, example, unit);
                }
            }
            if (SLICES > 1) receive(mail, taken, sources);
            __syncthreads();
#pragma unroll 1
            for (int each = 0; split < SPLITS && each < taken; each++) {
                real sums[COLUMNS] = {};
                EACH(packet, REACH / PACKED) {
                    const Packet source = ((Packet*)(sources + each * PADDED_DEPTH))[packet * SPLITS + split];
                    EACH(j, PACKED) EACH(i, COLUMNS)
                        sums[i] = fma(source.values[j], weights[packet * PACKED + j][i], sums[i]);
                }
                EACH(i, COLUMNS) shares[(each * COLUMNS + i) * SHARE_STRIDE + threadIdx.x] = sums[i];
            }
            __syncthreads();
            if (has_cell) EACH(i, INPUTS) if (target_block(i) >= 0) {
                const int column = target_block(i) * SLICE + threadIdx.x % SLICE;
                const real* own = shares + (slot * COLUMNS + column / COLUMN_GROUPS) * SHARE_STRIDE + column % COLUMN_GROUPS;
                real sums[4] = {};
                EACH(other, SPLITS) sums[other % 4] += own[other * COLUMN_GROUPS];
                arguments.at(i, step + 1, example, unit) = in[i] += (sums[0] + sums[1]) + (sums[2] + sums[3]);
            }
        }
        if (has_cell) arguments.store(out, steps - 1, example, unit);
    }
}
