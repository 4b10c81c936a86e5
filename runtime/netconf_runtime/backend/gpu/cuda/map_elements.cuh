// A program that sums nothing along its rows. `compute` is the program, for one element.

extern "C" __global__ void __launch_bounds__(BLOCK) map_elements(Arguments arguments, count rows, count columns) {
    const Constants scalars(arguments);
    const Elements own(columns);
    real in[PER_THREAD][INPUTS], out[OUTPUTS];
    EACH(i, PER_THREAD) if (own.row[i] < rows) arguments.load(in[i], 0, own.row[i], own.column[i]);
    EACH(i, PER_THREAD) if (own.row[i] < rows) {
        compute(in[i], scalars, columns, out);
        arguments.store(out, 0, own.row[i], own.column[i]);
    }
}
