// Windows that slide over `x`, which is [place, channel]. `y` is [window, channel], and patches are
// [window, tap, channel]. A kernel that writes `x` goes by its places, so that no two threads add to one element.
// Channels are taken, and counted, in packs of WIDTH. Only weights are not, since they may lie at any address.

template <typename T>
struct alignas(WIDTH * sizeof(T)) PackOf {
    T values[WIDTH];
};

typedef PackOf<real> Pack;

struct Windows {
    const int* starts;     // the place of each window's first tap
    const int* taps;       // how far each tap lies from there
    const int* window_at;  // for each place, the window that starts there, or -1
    const int* tap_at;     // where windows do not overlap: for each place, the tap that may lie on it
    const int* offsets;    // how far each column of a patch lies from its window's start, in packs
    count windows, places, tap_count, channels;

    // The window or place, and the channel, of a thread that takes one pack.
    __device__ count row() const { return thread_number() / channels; }
    __device__ count channel() const { return thread_number() % channels; }

    __device__ count element(count window, int tap) const { return (starts[window] + taps[tap]) * channels + channel(); }

    __device__ Pack weighted(Pack x, const real* weights, int tap) const {
        EACH(i, WIDTH) x.values[i] *= weights[(tap * channels + channel()) * WIDTH + i];
        return x;
    }

    // Adds `term(window, tap)` for each tap that lies on a place. Loads are made in groups, so that they overlap.
    template <typename Term>
    __device__ Pack sum_covering(count place, Pack sum, Term term) const {
        const int AT_ONCE = OVERLAP ? 9 : 1, first = OVERLAP ? 0 : tap_at[place], stop = OVERLAP ? tap_count : first + 1;
        for (int tap = first; tap < stop; tap += AT_ONCE) {
            int found[AT_ONCE];
            Pack terms[AT_ONCE] = {};
            EACH(i, AT_ONCE) found[i] = tap + i < stop && place >= taps[tap + i] ? window_at[place - taps[tap + i]] : -1;
            EACH(i, AT_ONCE) if (found[i] >= 0) terms[i] = term(found[i], tap + i);
            EACH(i, AT_ONCE) EACH(j, WIDTH) sum.values[j] += terms[i].values[j];
        }
        return sum;
    }
};

// The patches of some windows. With `y`, each is multiplied by its window's value for the channel.
extern "C" __global__ void __launch_bounds__(BLOCK) gather_patches(
    Windows of, const Pack* x, const Pack* y, Pack* patches, count first, count windows
) {
    const count width = of.tap_count * of.channels;
    const Elements own(width);
    Pack packs[PER_THREAD];
    EACH(i, PER_THREAD) if (own.row[i] < windows)
        packs[i] = x[of.starts[first + own.row[i]] * of.channels + of.offsets[own.column[i]]];
    if (y) EACH(i, PER_THREAD) if (own.row[i] < windows) {
        const Pack factors = y[(first + own.row[i]) * of.channels + own.column[i] % of.channels];
        EACH(j, WIDTH) packs[i].values[j] *= factors.values[j];
    }
    EACH(i, PER_THREAD) if (own.row[i] < windows) patches[own.row[i] * width + own.column[i]] = packs[i];
}

// The transpose, for the places from `begin` to `end`. Those before `fresh` hold the sums of earlier windows.
extern "C" __global__ void __launch_bounds__(BLOCK) add_patches(
    Windows of, const Pack* patches, Pack* x, count first, count windows, count begin, count fresh, count end
) {
    const count place = begin + of.row(), channel = of.channel();
    if (place >= end) return;
    Pack& result = x[place * of.channels + channel];
    result = of.sum_covering(place, place < fresh ? result : Pack{}, [&](count window, int tap) {
        Pack term = {};
        if (window >= first && window < first + windows)
            term = patches[((window - first) * of.tap_count + tap) * of.channels + channel];
        return term;
    });
}

extern "C" __global__ void __launch_bounds__(BLOCK)
convolve_channels(Windows of, const Pack* x, const real* weights, const real* bias, Pack* y) {
    if (of.row() >= of.windows) return;
    Pack sum = {};
#pragma unroll 9
    for (int tap = 0; tap < of.tap_count; tap++) {
        const Pack term = of.weighted(x[of.element(of.row(), tap)], weights, tap);
        EACH(i, WIDTH) sum.values[i] += term.values[i];
    }
    if (bias) EACH(i, WIDTH) sum.values[i] += bias[of.channel() * WIDTH + i];
    y[thread_number()] = sum;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
deconvolve_channels(Windows of, const Pack* y, const real* weights, Pack* x) {
    if (of.row() < of.places) x[thread_number()] = of.sum_covering(of.row(), {}, [&](count window, int tap) {
        return of.weighted(y[window * of.channels + of.channel()], weights, tap);
    });
}

// With `y`, it writes the largest value of each window. With `winners`, it writes the first tap that holds it.
extern "C" __global__ void __launch_bounds__(BLOCK)
find_maximum(Windows of, const Pack* x, Pack* y, PackOf<int>* winners) {
    if (of.row() >= of.windows) return;
    Pack peak;
    PackOf<int> winner = {};
    EACH(i, WIDTH) peak.values[i] = -INFINITE;
#pragma unroll 4
    for (int tap = 0; tap < of.tap_count; tap++) {
        const Pack pack = x[of.element(of.row(), tap)];
        EACH(i, WIDTH) if (const real value = pack.values[i]; value > peak.values[i] || value != value)
            peak.values[i] = value, winner.values[i] = value == value ? tap : -1;
    }
    if (y) y[thread_number()] = peak;
    if (winners) winners[thread_number()] = winner;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
maximum_gradient(Windows of, const PackOf<int>* winners, const Pack* dy, Pack* dx) {
    if (of.row() < of.places) dx[thread_number()] = of.sum_covering(of.row(), {}, [&](count window, int tap) {
        const PackOf<int> winner = winners[window * of.channels + of.channel()];
        Pack term = dy[window * of.channels + of.channel()];
        EACH(i, WIDTH) if (winner.values[i] != tap) term.values[i] = 0;
        return term;
    });
}
