// Sums each result of `compute` over the rows. A block takes a tile of `lanes` columns, and a share of the rows.
// `shares` is [output, share, column], and `arrived` has a counter for each tile.

extern "C" __global__ void __launch_bounds__(MOST_THREADS)
totals(Arguments arguments, count rows, count columns, count lanes, volatile double* shares, unsigned* arrived) {
    const Constants scalars(arguments);
    const int tiles = (columns + lanes - 1) / lanes, tile = blockIdx.x % tiles;
    const int share = blockIdx.x / tiles, share_count = gridDim.x / tiles;
    const int line = threadIdx.x / lanes, lines = blockDim.x / lanes;
    const count column = tile * lanes + threadIdx.x % lanes, stride = share_count * lines;
    const bool is_inside = column < columns;

    real sums[OUTPUTS] = {}, in[2 * PER_THREAD][INPUTS], out[OUTPUTS];
    for (count row = share * lines + line; is_inside && row < rows; row += 2 * PER_THREAD * stride) {
        EACH(i, 2 * PER_THREAD) if (row + i * stride < rows) arguments.load(in[i], 0, row + i * stride, column);
        EACH(i, 2 * PER_THREAD) if (row + i * stride < rows) {
            compute(in[i], scalars, columns, out);
            EACH(output, OUTPUTS) sums[output] += out[output];
        }
    }
    EACH(output, OUTPUTS) {
        double sum = out[output] = sum_over_lines(sums[output], lanes);
        if (share_count > 1 && is_inside && line == 0) shares[(output * share_count + share) * columns + column] = sum;
    }
    if (share_count > 1) {
        if (!is_last_block(arrived + tile, share_count)) return;
        EACH(output, OUTPUTS) {
            double sum = 0;
#pragma unroll 8
            for (int other = line; is_inside && other < share_count; other += lines)
                sum += shares[(output * share_count + other) * columns + column];
            out[output] = sum_over_lines(sum, lanes);
        }
    }
    if (is_inside && line == 0) arguments.store(out, 0, 0, column);
}
