/* CF's units and calendars. NULL stands for an attribute that is absent. */
#ifndef WELD_UNITS_H
#define WELD_UNITS_H

bool weld_calendars_equal(const char *a, const char *b);

/* Whether values in units FROM become values in units TO by adding *SHIFT: the units are synonyms,
 * or count the same steps since two dates of CALENDAR. */
bool weld_units_shift(const char *from, const char *to, const char *calendar, long double *shift);

#endif
