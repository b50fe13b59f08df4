/* CF's units and calendars. */
#include "client/values/units.h"
#include <glib.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Each line is one meaning. Those of time come first, as in seconds_per_unit. */
static const char *const synonyms[] = {
    " s sec secs second seconds ",
    " min mins minute minutes ",
    " h hr hrs hour hours ",
    " d day days ",
    " ms msec millisecond milliseconds ",
    " us microsecond microseconds ",
    " ns nanosecond nanoseconds ",
    " K kelvin Kelvin degK deg_K degree_K degrees_K ",
    " degC deg_C degree_C degrees_C degreeC celsius Celsius degree_Celsius degrees_Celsius ",
    " m meter meters metre metres ",
    " km kilometer kilometers kilometre kilometres ",
    " Pa pascal pascals ",
    " hPa mbar millibar millibars ",
    " % percent ",
    " degree degrees ",
    " degrees_north degree_north degree_N degrees_N degreeN degreesN ",
    " degrees_east degree_east degree_E degrees_E degreeE degreesE ",
};
static const long double seconds_per_unit[] = {1, 60, 3600, 86400, 1e-3L, 1e-6L, 1e-9L};

enum calendar { STANDARD, PROLEPTIC, JULIAN, NO_LEAP, ALL_LEAP, DAYS_360 };
static const char *const calendars[] = {
    " standard gregorian ",     " proleptic_gregorian ", " julian ",
    " noleap no_leap 365_day ", " all_leap 366_day ",    " 360_day "};

static int line_of(const char *const *lines, size_t count, const char *word)
{
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);
    for (size_t i = 0; i < count && !strchr(word, ' '); i++)
        if (strstr(lines[i], spaced))
            return (int)i;
    return -1;
}

static int calendar_of(const char *name)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(name ? name : "standard", -1));
    return line_of(calendars, G_N_ELEMENTS(calendars), lower);
}

bool weld_calendars_equal(const char *a, const char *b)
{
    return g_strcmp0(a, b) == 0 || (calendar_of(a) >= 0 && calendar_of(a) == calendar_of(b));
}

static int64_t floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static int64_t day_number(enum calendar calendar, int64_t year, int month, int day)
{
    if (calendar == DAYS_360)
        return year * 360 + month * 30 + day;
    if (calendar == STANDARD)
        calendar = year * 10000 + month * 100 + day >= 15821015 ? PROLEPTIC : JULIAN;
    /* Years begin in March here, so that the leap day comes last. */
    year -= month < 3;
    int64_t days =
        year * (calendar == ALL_LEAP ? 366 : 365) + (153 * ((month + 9) % 12) + 2) / 5 + day;
    if (calendar == JULIAN)
        return days + floor_divide(year, 4) - 2;
    return calendar == PROLEPTIC
               ? days + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400)
               : days;
}

/* Of "UNIT since DATE [TIME] [ZONE]": the unit's line, or -1, and the date in seconds. */
static int parse_epoch(const char *units, enum calendar calendar, long double *seconds)
{
    static GRegex *form;
    if (!form)
        form = g_regex_new("^\\s*(\\w+)\\s+since\\s+(-?\\d{1,9})-(\\d\\d?)-(\\d\\d?)(?:[ "
                           "T]+(\\d\\d?)(?::(\\d\\d?)(?::(\\d\\d?(?:\\.\\d*)?))?)?)?"
                           "\\s*(?:Z|UTC|GMT|([+-]?)(\\d\\d?):?(\\d\\d)?)?\\s*$",
                           G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    enum { UNIT = 1, YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, SIGN, ZONE_HOUR, ZONE_MINUTE, FIELDS };
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, units, 0, &match))
        return -1;
    g_auto(GStrv) words = g_match_info_fetch_all(match);
    double at[FIELDS] = {0};
    for (guint i = YEAR; i < g_strv_length(words); i++)
        at[i] = i == SIGN ? (*words[i] == '-' ? -1 : 1) : g_ascii_strtod(words[i], NULL);
    *seconds = 86400.0L * day_number(calendar, (int64_t)at[YEAR], (int)at[MONTH], (int)at[DAY]) +
               3600 * at[HOUR] + 60 * at[MINUTE] + at[SECOND] -
               at[SIGN] * (3600 * at[ZONE_HOUR] + 60 * at[ZONE_MINUTE]);
    g_autofree char *unit = g_ascii_strdown(words[UNIT], -1);
    return at[MONTH] >= 1 && at[MONTH] <= 12
               ? line_of(synonyms, G_N_ELEMENTS(seconds_per_unit), unit)
               : -1;
}

bool weld_units_shift(const char *from, const char *to, const char *calendar, long double *shift)
{
    *shift = 0;
    g_autofree char *a = g_strstrip(g_strdup(from ? from : "")),
                    *b = g_strstrip(g_strdup(to ? to : ""));
    int line = line_of(synonyms, G_N_ELEMENTS(synonyms), a);
    if (g_str_equal(a, b) || (line >= 0 && line == line_of(synonyms, G_N_ELEMENTS(synonyms), b)))
        return true;
    long double since_a, since_b;
    line = calendar_of(calendar) < 0 ? -1 : parse_epoch(a, calendar_of(calendar), &since_a);
    if (line < 0 || line != parse_epoch(b, calendar_of(calendar), &since_b))
        return false;
    *shift = (since_a - since_b) / seconds_per_unit[line];
    return true;
}
