// The loops around a program. `run_row` and REDUCES come from the program itself.

// A thread for each element, or a warp for each row where the program sums along rows.
extern "C" __global__ void map_rows(Arguments arguments, count rows, count columns) {
    count threads_per_row = REDUCES ? WARP : columns;
    count row = thread_number() / threads_per_row;
    if (row < rows) run_row(arguments, 0, row, columns, thread_number() % threads_per_row, threads_per_row);
}

// A whole recurrence in one launch. Examples do not affect each other, so a block takes one through all the steps
// and never waits for another. The last two operands are the sources and the targets; `matrix` is column-major.
extern "C" __global__ void __launch_bounds__(512)
scan(Arguments arguments, const real* matrix, count steps, count units, count depth, count columns) {
    count example = blockIdx.x, lane = threadIdx.x % WARP;
    count threads = REDUCES ? WARP : blockDim.x;
    for (count step = 0; step < steps; step++) {
        if (threadIdx.x < threads) run_row(arguments, step, example, units, threadIdx.x, threads);
        if (step == steps - 1) break;
        __syncthreads();
        const real* source = arguments.arrays[OPERANDS - 2].row(step, example);
        real* target = arguments.arrays[OPERANDS - 1].row(step, example);
        for (count column = threadIdx.x / WARP; column < columns; column += blockDim.x / WARP) {
            real sum = 0;
            for (count k = lane; k < depth; k += WARP) sum += source[k] * matrix[column * depth + k];
            sum = warp_sum(sum);
            if (lane == 0) target[column] += sum;
        }
        __syncthreads();
    }
}
