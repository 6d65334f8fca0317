#ifndef RUSHLIGHT_STATUS_H
#define RUSHLIGHT_STATUS_H

#define RUSH_API __attribute__((visibility("default")))
#define RUSH_MUST_USE __attribute__((warn_unused_result))

#ifdef __cplusplus
#define RUSH_BEGIN_DECLARATIONS extern "C" {
#define RUSH_END_DECLARATIONS }
#else
#define RUSH_BEGIN_DECLARATIONS
#define RUSH_END_DECLARATIONS
#endif

RUSH_BEGIN_DECLARATIONS

/* Later releases may add codes; treat any code but RUSH_OK as a failure. */
typedef enum rush_status {
    RUSH_OK = 0,
    RUSH_INVALID_ARGUMENT = 1, /* a wrong shape, dtype, index or value */
    RUSH_UNSUPPORTED = 2,      /* valid in PyTorch, but beyond this release or its limits */
    RUSH_NOT_FOUND = 3,        /* no operator or tensor has that name */
    RUSH_BAD_FILE = 4,         /* damaged, or not the kind of file expected */
    RUSH_IO_ERROR = 5,
    RUSH_OUT_OF_MEMORY = 6,
    RUSH_DEVICE_ERROR = 7, /* no usable GPU or driver, or a fault on the device */
} rush_status;

/* Describes this thread's latest failure. Valid until the thread's next call into the library. */
RUSH_API const char *rush_last_error(void);

RUSH_END_DECLARATIONS

#endif
