// Copies between two views of one shape, or fills the target where there is no source.
// `live` may give the source in its place: the address, and then the stride in bytes along each axis.

struct Axis {
    count length, target_stride, source_stride;
};

struct Axes {
    Axis of[RANK];  // from the innermost outward
};

extern "C" __global__ void __launch_bounds__(BLOCK)
copy(real* target, const real* source, double fill, count size, Axes axes, const double* live) {
    if (live) {
        source = (const real*)(count)live[0];
        EACH(axis, RANK) axes.of[axis].source_stride = (count)live[RANK - axis] / (count)sizeof(real);
    }
    const Elements own(axes.of[0].length);
    const count rows = size / axes.of[0].length;
    count to[PER_THREAD];
    real values[PER_THREAD];
    EACH(i, PER_THREAD) if (own.row[i] < rows) {
        count from = own.column[i] * axes.of[0].source_stride, rest = own.row[i];
        to[i] = own.column[i] * axes.of[0].target_stride;
        EACH(outer, RANK - 1) {
            const Axis axis = axes.of[outer + 1];
            count beyond = outer == RANK - 2 ? 0 : rest / axis.length, index = rest - beyond * axis.length;
            to[i] += index * axis.target_stride, from += index * axis.source_stride, rest = beyond;
        }
        values[i] = source ? source[from] : real(fill);
    }
    EACH(i, PER_THREAD) if (own.row[i] < rows) target[to[i]] = values[i];
}
