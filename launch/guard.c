/* Turns a worker's crash into a report. */
#include "launch/guard.h"
#include "proto/base/activity.h"
#include "proto/transport/channel.h"
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { STUCK_CPU_SECONDS = 10, HANDLER_STACK_BYTES = 64 << 10 };

static int hub;

static void report(const char *cause)
{
    const char *file = weld_activity.file ? weld_activity.file : "";
    struct weld_prefix prefix = weld_prefix_of(WELD_FRAME_CRASH, strlen(file), strlen(cause));
    struct iovec parts[] = {
        {&prefix, sizeof prefix}, {(char *)file, strlen(file)}, {(char *)cause, strlen(cause)}};
    _exit(writev(hub, parts, 3) < 0);
}

static void on_crash(int signal)
{
    if (weld_activity.file)
        report("HDF5 crashed on this file; it is probably damaged");
    report(signal == SIGABRT || signal == SIGTRAP
               ? "a worker aborted; it may have run out of memory"
               : "a worker crashed");
}

static void on_cpu_time(int signal [[maybe_unused]])
{
    static unsigned long steps_before;
    if (weld_activity.file && weld_activity.steps == steps_before)
        report("HDF5 does not get through this file; it is probably damaged");
    steps_before = weld_activity.steps;
}

void weld_guard_start(int hub_fd)
{
    static char stack[HANDLER_STACK_BYTES];
    hub = hub_fd;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = on_cpu_time, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{STUCK_CPU_SECONDS, 0}, {STUCK_CPU_SECONDS, 0}},
              NULL);
    const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK},
                  NULL);

    /* Plugins and the C library print on their way down; an error is to be one line. */
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
#ifndef __SANITIZE_ADDRESS__
    dup2(nowhere, STDERR_FILENO);
#endif
    close(nowhere);
}
