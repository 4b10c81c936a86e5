// Windows that slide over `x`, which is [place, channel]. `y` is [window, channel], and patches are
// [window, tap, channel]. A kernel that writes `x` goes by its places, so that no two threads add to one element.

struct Windows {
    const int* starts;     // the place of each window's first tap
    const int* taps;       // how far each tap lies from there
    const int* window_at;  // for each place, the window that starts there, or -1
    const int* tap_at;     // where windows do not overlap: for each place, the tap that may lie on it
    count windows, places, tap_count, channels;

    __device__ count element(count window, int tap, count channel) const {
        return (starts[window] + taps[tap]) * channels + channel;
    }

    // Calls `visit(window, tap)` for each tap that lies on a place.
    template <typename Visit>
    __device__ void covering(count place, Visit visit) const {
        const int first = tap_at ? tap_at[place] : 0, stop = tap_at ? first + 1 : tap_count;
#pragma unroll 3
        for (int tap = first; tap < stop; tap++) {
            const count start = place - taps[tap], window = start < 0 ? -1 : window_at[start];
            if (window >= 0) visit(window, tap);
        }
    }
};

// Runs the statement after it for each of the thread's elements of a matrix.
#define EACH_ELEMENT(row_name, rows, column_name, columns) \
    const Elements own(columns); \
    EACH(i, PER_THREAD) if (const count row_name = own.row[i], column_name = own.column[i]; row_name < (rows))

// The patches of some windows. `offsets` has the distance of each of their columns from the window's start.
// With `y`, each is multiplied by its window's value for the channel.
extern "C" __global__ void __launch_bounds__(BLOCK) gather_patches(
    Windows of, const int* __restrict__ offsets, const real* __restrict__ x, const real* __restrict__ y,
    real* __restrict__ patches, count first, count windows
) {
    const count width = of.tap_count * of.channels;
    const Elements own(width);
    real values[PER_THREAD];
    EACH(i, PER_THREAD) if (own.row[i] < windows) {
        values[i] = x[of.starts[first + own.row[i]] * of.channels + offsets[own.column[i]]];
        if (y) values[i] *= y[(first + own.row[i]) * of.channels + own.column[i] % of.channels];
    }
    EACH(i, PER_THREAD) if (own.row[i] < windows) patches[own.row[i] * width + own.column[i]] = values[i];
}

// The transpose, for the places from `begin` to `end`. Those before `fresh` hold the sums of earlier windows.
extern "C" __global__ void __launch_bounds__(BLOCK) add_patches(
    Windows of, const real* __restrict__ patches, real* __restrict__ x, count first, count windows, count begin,
    count fresh, count end
) {
    EACH_ELEMENT(row, end - begin, channel, of.channels) {
        real& result = x[(begin + row) * of.channels + channel];
        real sum = begin + row < fresh ? result : 0;
        of.covering(begin + row, [&](count window, int tap) {
            if (window >= first && window < first + windows)
                sum += patches[((window - first) * of.tap_count + tap) * of.channels + channel];
        });
        result = sum;
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK)
convolve_channels(Windows of, const real* x, const real* weights, const real* bias, real* __restrict__ y) {
    EACH_ELEMENT(window, of.windows, channel, of.channels) {
        real sum = 0;
#pragma unroll 8
        for (int tap = 0; tap < of.tap_count; tap++)
            sum += x[of.element(window, tap, channel)] * weights[tap * of.channels + channel];
        y[window * of.channels + channel] = bias ? sum + bias[channel] : sum;
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK)
deconvolve_channels(Windows of, const real* y, const real* weights, real* __restrict__ x) {
    EACH_ELEMENT(place, of.places, channel, of.channels) {
        real sum = 0;
        of.covering(place, [&](count window, int tap) {
            sum += y[window * of.channels + channel] * weights[tap * of.channels + channel];
        });
        x[place * of.channels + channel] = sum;
    }
}

// With `y`, it writes the largest value of each window. With `winners`, it writes the first tap that holds it.
extern "C" __global__ void __launch_bounds__(BLOCK)
find_maximum(Windows of, const real* x, real* __restrict__ y, int* __restrict__ winners) {
    EACH_ELEMENT(window, of.windows, channel, of.channels) {
        real peak = -INFINITE;
        int winner = 0;
#pragma unroll 4
        for (int tap = 0; tap < of.tap_count; tap++) {
            const real value = x[of.element(window, tap, channel)];
            if (value > peak || value != value) peak = value, winner = tap;
        }
        if (y) y[window * of.channels + channel] = peak;
        if (winners) winners[window * of.channels + channel] = peak == peak ? winner : -1;
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK)
maximum_gradient(Windows of, const int* winners, const real* dy, real* __restrict__ dx) {
    EACH_ELEMENT(place, of.places, channel, of.channels) {
        real sum = 0;
        of.covering(place, [&](count window, int tap) {
            if (winners[window * of.channels + channel] == tap) sum += dy[window * of.channels + channel];
        });
        dx[place * of.channels + channel] = sum;
    }
}
