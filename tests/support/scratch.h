/* A temporary folder for one Criterion test. Use both calls as the suite's .init and .fini. */
#ifndef WELD_TEST_SCRATCH_H
#define WELD_TEST_SCRATCH_H

/* Makes the folder the working directory, and starts HDF5. */
void scratch_enter(void);
void scratch_leave(void);

#endif
