// reply = onlearn_mex(command, request, hooks): the one gateway from MATLAB to the library.
//
// It is C++ because MATLAB and Octave raise errors and Ctrl-C as exceptions, which must not unwind through Rust. Every
// call from the library catches them, and the gateway throws them again once the library has returned.

#include "onlearn_mex.h"
#include "mex.h"
#include "onlearn.h"

#include <cstring>
#include <exception>
#include <vector>

static_assert(sizeof(mwIndex) == sizeof(size_t), "sparse matrices must have indices of the machine's width");

namespace {

struct Context {
    const mxArray *hooks;
    mxArray *reply;
    std::exception_ptr exception;
    bool has_failed;
};

void set_field(mxArray *reply, const char *name, mxArray *value) {
    mxSetFieldByNumber(reply, 0, mxAddField(reply, name), value);
}

mxArray *copied(const void *data, size_t rows, size_t columns, bool is_bytes) {
    mxArray *array = mxCreateNumericMatrix(rows, columns, is_bytes ? mxUINT8_CLASS : mxDOUBLE_CLASS, mxREAL);
    if (rows > 0 && columns > 0) {
        std::memcpy(mxGetData(array), data, rows * columns * (is_bytes ? 1 : sizeof(double)));
    }
    return array;
}

// After one failure nothing more is run.
template <typename Work> int trapped(void *opaque, Work work) noexcept {
    Context &context = *static_cast<Context *>(opaque);
    if (!context.has_failed) {
        try {
            work(context);
        } catch (...) {
            context.exception = std::current_exception();
            context.has_failed = true;
        }
    }
    return !context.has_failed;
}

int put(void *opaque, const onlearn_mex_field *field) {
    return trapped(opaque, [&](Context &context) {
        set_field(context.reply, field->name, copied(field->data, field->rows, field->columns, field->is_bytes));
    });
}

// A hook catches its own errors, and returns one in place of its two numbers.
int call(void *opaque, const char *name, void **state, const double *numbers, size_t count, double *answer) {
    return trapped(opaque, [&](Context &context) {
        mxArray *in[] = {mxGetField(context.hooks, 0, name),
                         *state ? static_cast<mxArray *>(*state) : mxCreateDoubleMatrix(0, 0, mxREAL),
                         copied(numbers, 1, count, false)};
        mxArray *out[] = {nullptr, nullptr};
        mexCallMATLAB(2, out, 3, in, "feval");
        *state = out[0];
        mxDestroyArray(in[1]);
        mxDestroyArray(in[2]);
        if (mxIsDouble(out[1]) && !mxIsSparse(out[1]) && mxGetNumberOfElements(out[1]) == 2) {
            std::memcpy(answer, mxGetData(out[1]), 2 * sizeof(double));
            mxDestroyArray(out[1]);
        } else {
            set_field(context.reply, "failure", out[1]);
            context.has_failed = true;
        }
    });
}

// MATLAB itself frees what is left when the gateway ends.
void release(void *opaque, void *state) {
    trapped(opaque, [&](Context &) { mxDestroyArray(static_cast<mxArray *>(state)); });
}

std::vector<onlearn_mex_field> fields_of(const mxArray *request) {
    std::vector<onlearn_mex_field> fields;
    for (int at = 0; at < mxGetNumberOfFields(request); at++) {
        const char *name = mxGetFieldNameByNumber(request, at);
        const mxArray *array = mxGetFieldByNumber(request, 0, at);
        if (!array || !(mxIsDouble(array) || mxIsUint8(array)) || mxIsComplex(array)) {
            mexErrMsgIdAndTxt("onlearn:usage", "%s must hold real numbers or text", name);
        }
        onlearn_mex_field field = {name, mxGetM(array), mxGetN(array), mxGetData(array), mxIsUint8(array), nullptr, nullptr};
        if (mxIsSparse(array)) {
            field.column_starts = reinterpret_cast<const size_t *>(mxGetJc(array));
            field.row_indices = reinterpret_cast<const size_t *>(mxGetIr(array));
        }
        fields.push_back(field);
    }
    return fields;
}

} // namespace

void mexFunction(int, mxArray *out[], int inputs, const mxArray *in[]) {
    char command[32];
    if (inputs != 3 || mxGetString(in[0], command, sizeof command) || !mxIsStruct(in[1]) || !mxIsStruct(in[2])) {
        mexErrMsgIdAndTxt("onlearn:usage", "the gateway takes a command and two structs");
    }
    const std::vector<onlearn_mex_field> fields = fields_of(in[1]);
    Context context = {in[2], mxCreateStructMatrix(1, 1, 0, nullptr), nullptr, false};
    const onlearn_mex_host host = {&context, put, call, release};
    const int status = onlearn_private_mex(command, fields.data(), fields.size(), &host);
    if (context.exception) {
        std::rethrow_exception(context.exception);
    }
    set_field(context.reply, "status", mxCreateDoubleScalar(status));
    if (status != ONLEARN_OK) {
        set_field(context.reply, "message", copied(onlearn_last_error(), 1, std::strlen(onlearn_last_error()), true));
    }
    out[0] = context.reply;
}
