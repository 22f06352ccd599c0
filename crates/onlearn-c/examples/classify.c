/* Learns LIBSVM rows from standard input, counts the mistakes, saves the model and predicts with the saved copy.
 * It is both C99 and C++.
 *
 *     cc classify.c $(pkg-config --cflags --libs onlearn) -o classify
 *     ./classify arow multiclass "r=0.5" digits.ol < data/digits.libsvm
 */

#include <onlearn.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    size_t rows, columns;
    size_t *offsets;
    uint32_t *indices;
    double *values, *labels;
} Data;

static void fail(const char *message) {
    fprintf(stderr, "error: %s\n", message);
    exit(1);
}

static void check(onlearn_status status) {
    if (status != ONLEARN_OK) fail(onlearn_last_error());
}

/* Makes room for element `at` of an array that is filled in order. */
static void *with_room(void *array, size_t at, size_t size) {
    if ((at & (at - 1)) != 0) return array;
    array = realloc(array, (2 * at + 1) * size);
    if (!array) fail("out of memory");
    return array;
}

static int is_line_over(void) {
    int next;
    while ((next = getchar()) == ' ' || next == '\t' || next == '\r') {}
    return next == '\n' || next == EOF || ungetc(next, stdin) == EOF;
}

static Data read_libsvm(void) {
    Data data = {0, 0, NULL, NULL, NULL, NULL};
    size_t count = 0;
    for (;; data.rows++) {
        data.offsets = (size_t *)with_room(data.offsets, data.rows, sizeof(size_t));
        data.labels = (double *)with_room(data.labels, data.rows, sizeof(double));
        data.offsets[data.rows] = count;
        int found = scanf("%lf", &data.labels[data.rows]);
        if (found == EOF) return data;
        if (found != 1) fail("a label is not a number");
        for (unsigned index; !is_line_over(); count++) {
            data.indices = (uint32_t *)with_room(data.indices, count, sizeof(uint32_t));
            data.values = (double *)with_room(data.values, count, sizeof(double));
            if (scanf("%9u:%lf", &index, &data.values[count]) != 2 || index == 0) fail("expected INDEX:VALUE, from 1");
            data.indices[count] = index - 1;
            if (index > data.columns) data.columns = index;
        }
    }
}

static size_t count_wrong(const Data *data, const double *predictions) {
    size_t wrong = 0;
    for (size_t row = 0; row < data->rows; row++) wrong += predictions[row] != data->labels[row];
    return wrong;
}

int main(int argc, char **argv) {
    if (argc != 5) fail("usage: classify ALGORITHM binary|multiclass OPTIONS MODEL < DATA");
    onlearn_model *model;
    check(onlearn_create(argv[1], argv[2], argv[3], &model));

    Data data = read_libsvm();
    double *predictions = (double *)calloc(data.rows + 1, sizeof(double));
    if (!predictions) fail("out of memory");
    check(onlearn_learn_sparse(model, data.rows, data.columns, data.offsets, data.indices, data.values, data.labels,
                               NULL, predictions));
    printf("mistakes: %zu\n", count_wrong(&data, predictions));
    check(onlearn_save(model, argv[4]));
    onlearn_free(model);

    check(onlearn_load(argv[4], NULL, &model));
    check(onlearn_predict_sparse(model, data.rows, data.columns, data.offsets, data.indices, data.values, "labels",
                                 predictions, data.rows, NULL));
    printf("wrong after training: %zu\n", count_wrong(&data, predictions));
    onlearn_free(model);

    free(predictions);
    free(data.offsets);
    free(data.indices);
    free(data.values);
    free(data.labels);
    return 0;
}
