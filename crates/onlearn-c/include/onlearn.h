#pragma once

/* Generated from the Rust source by scripts/c-headers. */

#include <stddef.h>
#include <stdint.h>

/**
 * What a call came to. Later releases may add failures, so compare with ONLEARN_OK.
 */
typedef enum {
  /**
   * Success.
   */
  ONLEARN_OK = 0,
  /**
   * A null pointer, a buffer that is too small, or a wrong name, option or size.
   */
  ONLEARN_ERROR_USAGE = 1,
  /**
   * Rows, labels or weights that are malformed or not finite.
   */
  ONLEARN_ERROR_DATA = 2,
  /**
   * A size past a limit, such as that on memory.
   */
  ONLEARN_ERROR_LIMIT = 3,
  /**
   * A model file that is damaged, or from a newer format.
   */
  ONLEARN_ERROR_MODEL = 4,
  /**
   * A failure of the operating system, such as a missing file.
   */
  ONLEARN_ERROR_IO = 5,
  /**
   * A bug in onlearn. If the call was learning, the model can now only be freed.
   */
  ONLEARN_ERROR_INTERNAL = 6,
} onlearn_status;

/**
 * A model. Any number of threads may pass it as const at once. Learning and freeing need it alone.
 */
typedef struct onlearn_model onlearn_model;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The library's version, such as "0.1.0".
 */
const char *onlearn_version(void);

/**
 * The UTF-8 message of this thread's latest failure, or "". It lasts until the thread's next failure, or its end.
 */
const char *onlearn_last_error(void);

/**
 * Makes a model that has learned nothing. After a failure *model is NULL.
 *
 * algorithm: a name that `onlearn algorithms` lists, such as "arow" or "auto".
 * task: "binary", "multiclass" or "regression".
 * options: NULL, or NAME=VALUE pairs with spaces between, such as "r=0.5 classes=-1,1". NAME is a parameter of the
 * algorithm, or one of classes, scale, intercept, embed, pairs, seed, balance, nan and max_memory.
 */
onlearn_status onlearn_create(const char *algorithm, const char *task, const char *options, onlearn_model **model);

/**
 * Reads a model file, which any of onlearn's languages may have written. options: NULL, or nan and max_memory.
 */
onlearn_status onlearn_load(const char *file, const char *options, onlearn_model **model);

/**
 * As onlearn_load, from the bytes of the file.
 */
onlearn_status onlearn_from_bytes(const uint8_t *bytes, size_t size, const char *options, onlearn_model **model);

/**
 * Frees a model. NULL is allowed.
 */
void onlearn_free(onlearn_model *model);

/**
 * Predicts each row and then learns from it. If any row is bad, none is learned.
 *
 * values: rows * columns numbers, row after row.
 * labels: one for each row.
 * weights: NULL, or one for each row. Weight 0 means predict and do not learn.
 * predictions: NULL, or room for one for each row: what was predicted before its label.
 */
onlearn_status onlearn_learn_dense(onlearn_model *model,
                                   size_t rows,
                                   size_t columns,
                                   const double *values,
                                   const double *labels,
                                   const double *weights,
                                   double *predictions);

/**
 * As onlearn_learn_dense, on compressed sparse rows.
 *
 * offsets: rows + 1 positions. Row i has the indices and values from offsets[i] up to offsets[i + 1].
 * indices: columns, counted from 0. Within a row they may come in any order, but none twice.
 */
onlearn_status onlearn_learn_sparse(onlearn_model *model,
                                    size_t rows,
                                    size_t columns,
                                    const size_t *offsets,
                                    const uint32_t *indices,
                                    const double *values,
                                    const double *labels,
                                    const double *weights,
                                    double *predictions);

/**
 * Predicts rows, and leaves the model as it is.
 *
 * what: "labels", one a row; "scores", one a row, or one for each class in a multiclass task; "probabilities",
 * one for each class; or "interval " and a level, such as "interval 0.9": the lower and the upper end in regression,
 * and else for each class 1 if it is in the set and 0 if not.
 * With "fresh " before it, such as "fresh labels", each row is taken as the very next one after
 * the model's last label, and not as one that may come much later.
 * out, capacity, count: as in every call that has them, out has room for capacity elements, and *count, unless count
 * is NULL, is set to the number that the answer has. It is an error if they do not fit, and then out is untouched.
 * Pass NULL and 0 to ask for the count alone.
 */
onlearn_status onlearn_predict_dense(const onlearn_model *model,
                                     size_t rows,
                                     size_t columns,
                                     const double *values,
                                     const char *what,
                                     double *out,
                                     size_t capacity,
                                     size_t *count);

/**
 * As onlearn_predict_dense, on rows as onlearn_learn_sparse takes them.
 */
onlearn_status onlearn_predict_sparse(const onlearn_model *model,
                                      size_t rows,
                                      size_t columns,
                                      const size_t *offsets,
                                      const uint32_t *indices,
                                      const double *values,
                                      const char *what,
                                      double *out,
                                      size_t capacity,
                                      size_t *count);

/**
 * Reads numbers from a model. The count is 0 for what the model does not have.
 *
 * what: "rows", "features", "updates" or "support", one number each; "labels", one for each class; "weights", for
 * each score one for each feature; or "intercepts", one for each score.
 */
onlearn_status onlearn_get(const onlearn_model *model, const char *what, double *out, size_t capacity, size_t *count);

/**
 * Reads UTF-8 text from a model that has learned. The count includes the final NUL.
 *
 * what: "algorithm"; "task"; "class.0", "class.1" and so on, the classes' names; or "json", the object that
 * `onlearn inspect --json` prints, without weights.
 */
onlearn_status onlearn_get_text(const onlearn_model *model,
                                const char *what,
                                char *out,
                                size_t capacity,
                                size_t *count);

/**
 * Writes the file of a model that has learned. If that fails, an earlier file of that name stays whole.
 */
onlearn_status onlearn_save(const onlearn_model *model, const char *file);

/**
 * The bytes that onlearn_save writes.
 */
onlearn_status onlearn_to_bytes(const onlearn_model *model, uint8_t *out, size_t capacity, size_t *count);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
