// Kernels that no program describes. RANDOM_BITS and RANK are defined before this. None adds atomically, so results
// are the same from run to run.

extern "C" __global__ void uniform(
    const unsigned* positions, real* out, count size, unsigned root, unsigned node
) {
    if (thread_number() >= size) return;
    unsigned position = positions[thread_number()];
    out[thread_number()] = real(RANDOM_BITS) / real(1 << 23);
}

// Each warp adds up its share of one span. `out` is [span, warp, 2]: magnitudes and squares.
extern "C" __global__ void norms(const real* vector, const count* bounds, double* out, count warps_per_span) {
    count warp = thread_number() / WARP, span = warp / warps_per_span, threads = warps_per_span * WARP;
    double magnitudes = 0, squares = 0;
    for (count i = bounds[2 * span] + thread_number() % threads; i < bounds[2 * span + 1]; i += threads) {
        double value = vector[i];
        magnitudes += fabs(value);
        squares += value * value;
    }
    magnitudes = warp_sum(magnitudes);
    squares = warp_sum(squares);
    if (threadIdx.x % WARP == 0) {
        out[2 * warp] = magnitudes;
        out[2 * warp + 1] = squares;
    }
}

struct Axis {
    int places, kernel, stride, dilation, first_window, windows;
};

struct Geometry {
    Axis axes[RANK];  // from the innermost outward
    int rank, taps, channels;
};

// Adds to each element of `x`, from `first` on, all that the patches, [window, tap, channel], hold for it.
extern "C" __global__ void add_patches(real* x, const real* patches, count first, count stop, Geometry geometry) {
    count element = first + thread_number();
    if (element >= stop) return;
    real sum = 0;
    for (int tap = 0; tap < geometry.taps; tap++) {
        count place = element / geometry.channels, window = 0, windows_inside = 1;
        int rest_of_tap = tap, axis = 0;
        for (; axis < geometry.rank; axis++) {
            Axis along = geometry.axes[axis];
            int start = int(place % along.places) - rest_of_tap % along.kernel * along.dilation;
            int number = start / along.stride - along.first_window;
            if (start < 0 || start % along.stride || number < 0 || number >= along.windows) break;
            window += number * windows_inside;
            windows_inside *= along.windows;
            place /= along.places;
            rest_of_tap /= along.kernel;
        }
        if (axis == geometry.rank)
            sum += patches[(window * geometry.taps + tap) * geometry.channels + element % geometry.channels];
    }
    x[element] += sum;
}
