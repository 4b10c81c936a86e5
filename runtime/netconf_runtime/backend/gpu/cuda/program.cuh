// The operands of a program: INPUTS arrays and then OUTPUTS. `by_row` tells those with one value for each row.

struct Operand {
    real* data;
    count step_stride, row_stride;  // in elements; zero where one step or row serves all
};

struct Arguments {
    Operand arrays[INPUTS + OUTPUTS];
    Scalars<SCALARS> scalars;

    __device__ real& at(int index, count step, count row, count column) const {
        const Operand& array = arrays[index];
        return array.data[step * array.step_stride + row * array.row_stride + (by_row(index) ? 0 : column)];
    }

    __device__ void load(real* in, count step, count row, count column) const {
        EACH(i, INPUTS) in[i] = at(i, step, row, column);
    }

    __device__ void store(const real* out, count step, count row, count column) const {
        EACH(i, OUTPUTS) if (!by_row(INPUTS + i) || column == 0) at(INPUTS + i, step, row, column) = out[i];
    }
};

// The program's scalars, read once.
struct Constants {
    real values[SCALARS + 1];

    __device__ Constants(const Arguments& arguments) { EACH(i, SCALARS) values[i] = arguments.scalars[i]; }
};
