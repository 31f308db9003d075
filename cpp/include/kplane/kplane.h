/* The C interface, in C99. docs/embedding.md describes it, and the C++ headers define each call.
 *
 * A function that can fail returns a status, and leaves its reason for kplane_last_error(). Nothing
 * throws, prints or exits. A handle never changes, may be shared between threads, and copies what
 * it is made from. A failed `create` or `load` sets its handle to NULL, and `destroy` takes NULL.
 * A structure of zeros holds the defaults, and so does a NULL `options`.
 */
#ifndef KPLANE_H
#define KPLANE_H

#include <stddef.h>
#include <stdint.h>

#include "kplane/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using) */

typedef enum kplane_status {
  KPLANE_OK = 0,
  KPLANE_INVALID_ARGUMENT = 1, /* which includes a damaged file */
  KPLANE_TOO_LARGE = 2,        /* for the memory of the host or the device */
  KPLANE_DEVICE_ERROR = 3,
  KPLANE_FILE_ERROR = 4,
  KPLANE_INTERNAL_ERROR = 5
} kplane_status;

/* Such as "0.1.0". */
KPLANE_API const char* kplane_version(void);

/* Why this thread's last failed call failed. It is valid until its next failure. */
KPLANE_API const char* kplane_last_error(void);

KPLANE_API kplane_status kplane_set_num_threads(int64_t count);
KPLANE_API int kplane_get_num_threads(void);

/* Arrays */

#define KPLANE_MAX_AXES 10

enum { KPLANE_FLOAT32 = 1, KPLANE_FLOAT64 = 2 };

/* A view of the caller's memory. Strides count elements; if all are 0, it is dense and row-major.
 * A flat array stands for any shape of its size. One of type 0 is absent. */
typedef struct kplane_array {
  void* data;
  int32_t type;
  int32_t axes;
  int64_t shape[KPLANE_MAX_AXES];
  int64_t strides[KPLANE_MAX_AXES];
} kplane_array;

/* Flat arrays. A call writes only to its results. */
KPLANE_API kplane_array kplane_floats(const float* data, int64_t count);
KPLANE_API kplane_array kplane_doubles(const double* data, int64_t count);

/* Options */

/* Working memory, for one call at a time. A call that it has served before allocates nothing. */
typedef struct kplane_workspace kplane_workspace;

KPLANE_API kplane_status kplane_workspace_create(kplane_workspace** workspace);
KPLANE_API void kplane_workspace_destroy(kplane_workspace* workspace);

/* A host program's threads. `run` calls task(argument, i) once for each i from 0 to count - 1, on
 * any threads and in any order, and returns when all have returned. count is at most `threads`. */
typedef struct kplane_executor {
  void (*run)(void* context, int count, void (*task)(void* argument, int i), void* argument);
  void* context;
  int32_t threads;
} kplane_executor;

enum {
  KPLANE_HOST = 0,
  KPLANE_DEVICE = 1, /* the arrays are on `device`, and the work is queued on `stream` */
  KPLANE_STAGED = 2  /* the arrays are on the host, and pass through `device` */
};

typedef struct kplane_options {
  int32_t skip_finite_check;
  int32_t place;
  int32_t device;
  void* stream; /* a cudaStream_t */
  kplane_workspace* workspace;
  const kplane_executor* executor;
} kplane_options;

/* Frames. They are float64, and shaped (n, m, d). */

KPLANE_API kplane_status kplane_sample_stiefel(kplane_array frames, uint64_t seed,
                                               const kplane_options* options);
KPLANE_API kplane_status kplane_spread_frames(kplane_array frames, const kplane_options* options);

/* These write dense frames: count x 1 x 2, and count x 2 x 3. */
KPLANE_API kplane_status kplane_frames_from_angles(const double* radians, int64_t count,
                                                   double* frames);
KPLANE_API kplane_status kplane_tilt_frames(const double* radians, int64_t count, double* frames);

/* The transform. Volumes are shaped (batch, *shape), and views (batch, P, *detector_shape). */

typedef struct kplane_transform kplane_transform;

enum { KPLANE_FOURIER = 0, KPLANE_DIRECT = 1 };
enum {
  KPLANE_NO_WINDOW = 0,
  KPLANE_SHEPP_LOGAN = 1,
  KPLANE_COSINE = 2,
  KPLANE_HAMMING = 3,
  KPLANE_HANN = 4
};

typedef struct kplane_transform_spec {
  int64_t dim;          /* d */
  int64_t rank;         /* m */
  int64_t views;        /* P */
  const int64_t* shape; /* d */
  const double* frames; /* P x m x d */
  /* The rest may be left as zeros. */
  const double* spacing;          /* d */
  const int64_t* detector_shape;  /* m */
  const double* detector_spacing; /* m */
  const double* detector_offset;  /* P x m */
  const double* weights;          /* P */
  double tol;
  int32_t method;
  int32_t any_matrices; /* if not 0, `frames` need not be orthonormal */
} kplane_transform_spec;

KPLANE_API kplane_status kplane_transform_create(const kplane_transform_spec* spec,
                                                 const kplane_options* options,
                                                 kplane_transform** transform);
KPLANE_API void kplane_transform_destroy(kplane_transform* transform);

/* Writes the specification with its defaults spelled out, except for weights that were not given.
 * Its arrays last as long as the transform. */
KPLANE_API kplane_status kplane_transform_describe(const kplane_transform* transform,
                                                   kplane_transform_spec* spec);

KPLANE_API kplane_status kplane_forward(const kplane_transform* transform, kplane_array volume,
                                        kplane_array views, const kplane_options* options);
KPLANE_API kplane_status kplane_adjoint(const kplane_transform* transform, kplane_array views,
                                        kplane_array volume, const kplane_options* options);
KPLANE_API kplane_status kplane_filter(const kplane_transform* transform, kplane_array views,
                                       kplane_array filtered, int window,
                                       const kplane_options* options);
KPLANE_API kplane_status kplane_backproject(const kplane_transform* transform, kplane_array views,
                                            kplane_array volume, const kplane_options* options);
/* `points` are float64 and (M, d). The values are (batch, M). */
KPLANE_API kplane_status kplane_backproject_at(const kplane_transform* transform,
                                               kplane_array views, kplane_array points,
                                               kplane_array values, const kplane_options* options);
KPLANE_API kplane_status kplane_fbp(const kplane_transform* transform, kplane_array views,
                                    kplane_array volume, int window, const kplane_options* options);
KPLANE_API kplane_status kplane_fbp_adjoint(const kplane_transform* transform, kplane_array volume,
                                            kplane_array views, int window,
                                            const kplane_options* options);

/* Atoms and networks. Points are shaped (M, d), and a network has q outputs. */

typedef struct kplane_atoms kplane_atoms;
typedef struct kplane_network kplane_network;

enum { KPLANE_FRACTIONAL_LAPLACIAN = 0, KPLANE_BESSEL_POTENTIAL = 1 };

typedef struct kplane_atoms_spec {
  int64_t dim;           /* d */
  int64_t rank;          /* m */
  int64_t count;         /* N */
  const double* frames;  /* N x m x d */
  const double* offsets; /* N x m */
  double order;          /* of the operator, above m */
  int32_t operator_kind;
  int32_t normalized; /* if not 0, the magnitude of the Green's function's constant is dropped */
} kplane_atoms_spec;

KPLANE_API kplane_status kplane_atoms_create(const kplane_atoms_spec* spec,
                                             const kplane_options* options, kplane_atoms** atoms);
KPLANE_API void kplane_atoms_destroy(kplane_atoms* atoms);

/* Writes the (M, N) matrix of the atoms at the points. */
KPLANE_API kplane_status kplane_atom_matrix(const kplane_atoms* atoms, kplane_array points,
                                            kplane_array matrix, const kplane_options* options);
/* Writes that matrix's transpose times (M, outputs) residuals, without forming it. */
KPLANE_API kplane_status kplane_correlate(const kplane_atoms* atoms, kplane_array points,
                                          kplane_array residuals, int64_t outputs,
                                          kplane_array sums, const kplane_options* options);

/* The sum of the atoms, with N x outputs weights. */
KPLANE_API kplane_status kplane_network_create(const kplane_atoms* atoms, const double* weights,
                                               int64_t outputs, const kplane_options* options,
                                               kplane_network** network);
/* These read a .kpn file, or its bytes. */
KPLANE_API kplane_status kplane_network_load(const char* path, kplane_network** network);
KPLANE_API kplane_status kplane_network_from_bytes(const void* bytes, size_t size,
                                                   kplane_network** network);
KPLANE_API kplane_status kplane_network_save(const kplane_network* network, const char* path);
KPLANE_API void kplane_network_destroy(kplane_network* network);

typedef struct kplane_network_info {
  int64_t dim;     /* d */
  int64_t rank;    /* m */
  int64_t count;   /* N */
  int64_t outputs; /* q */
  /* These last as long as the network. */
  const double* frames;
  const double* offsets;
  const double* weights;
} kplane_network_info;

KPLANE_API kplane_status kplane_network_describe(const kplane_network* network,
                                                 kplane_network_info* info);

/* Writes (M, q) values. */
KPLANE_API kplane_status kplane_network_evaluate(const kplane_network* network, kplane_array points,
                                                 kplane_array values,
                                                 const kplane_options* options);
/* Writes (M, q, d) gradients, and the values unless they are absent. */
KPLANE_API kplane_status kplane_network_gradient(const kplane_network* network, kplane_array points,
                                                 kplane_array gradients, kplane_array values,
                                                 const kplane_options* options);

/* What is absent is not computed. The last three are float64, and the last two come together. */
typedef struct kplane_gradients {
  kplane_array values;  /* (M, q) */
  kplane_array points;  /* (M, d) */
  kplane_array weights; /* (N, q) */
  kplane_array offsets; /* (N, m) */
  kplane_array frames;  /* (N, m, d), tangent to the Stiefel manifold */
} kplane_gradients;

/* Writes the gradients of the sum of (M, q) residuals times the values. */
KPLANE_API kplane_status kplane_network_backward(const kplane_network* network, kplane_array points,
                                                 kplane_array residuals,
                                                 const kplane_gradients* gradients,
                                                 const kplane_options* options);

/* The projector onto polynomials. It works on the host, in float64. A projection is written as the
 * (monomials, q) coefficients of 1, x0, x1, x0 x0, x0 x1, x1 x1 and so on. */

typedef struct kplane_projector kplane_projector;

KPLANE_API kplane_status kplane_projector_create(int64_t dim, int64_t degree,
                                                 kplane_projector** projector);
KPLANE_API void kplane_projector_destroy(kplane_projector* projector);
KPLANE_API kplane_status kplane_projector_monomials(const kplane_projector* projector,
                                                    int64_t* count);

KPLANE_API kplane_status kplane_project_network(const kplane_projector* projector,
                                                const kplane_network* network,
                                                kplane_array coefficients,
                                                const kplane_options* options);
/* `samples` is one function on a centred grid with d axes, and `spacing` has d values. */
KPLANE_API kplane_status kplane_project_samples(const kplane_projector* projector,
                                                kplane_array samples, const double* spacing,
                                                kplane_array coefficients,
                                                const kplane_options* options);

/* NOLINTEND(modernize-use-using) */

#ifdef __cplusplus
}
#endif

#endif
