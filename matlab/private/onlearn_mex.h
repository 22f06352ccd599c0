#pragma once

/* Generated from the Rust source by scripts/c-headers. */

#include <stddef.h>
#include <stdint.h>

/**
 * A named MATLAB matrix. Text is UTF-8 bytes, and a list of texts has a NUL after each.
 */
typedef struct {
  const char *name;
  size_t rows;
  size_t columns;
  /**
   * Doubles, column after column, unless is_bytes.
   */
  const void *data;
  int is_bytes;
  /**
   * NULL unless the matrix is sparse.
   */
  const size_t *column_starts;
  const size_t *row_indices;
} onlearn_mex_field;

/**
 * The way back to MATLAB. Only the calling thread uses it. No function may unwind; one that fails returns 0.
 */
typedef struct {
  void *context;
  /**
   * Adds a dense field to the reply.
   */
  int (*put)(void *context, const onlearn_mex_field *field);
  /**
   * Calls [state, answer] = hooks.NAME(state, numbers). The state starts as NULL, and the answer has two numbers.
   */
  int (*call)(void *context, const char *name, void **state, const double *numbers, size_t count, double *answer);
  /**
   * Frees a state.
   */
  void (*release)(void *context, void *state);
} onlearn_mex_host;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Runs a command on the fields of a request. Returns an onlearn_status.
 */
int onlearn_private_mex(const char *command,
                        const onlearn_mex_field *fields,
                        size_t count,
                        const onlearn_mex_host *host);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
