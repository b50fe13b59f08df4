#!/bin/sh
# Each task runs a simulation and adds its result to total.h5, through the daemon of daemon.sbatch:
#     sbatch --dependency=after:DAEMON_JOB array.sbatch ROOT SIMULATION...
# SIMULATION gets the name of the file to write as its last argument.
#SBATCH --job-name=h5weld-array
#SBATCH --array=1-100
#SBATCH --time=01:00:00
set -eu
root=$1
shift
result=${TMPDIR:-/tmp}/run-$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID.h5
"$@" "$result"

# Trying again is safe: a run that the output already holds is skipped.
for pause in 0 10 60 300; do
    sleep $pause
    address=$(sed -n 's/^listening on //p' "$root/.address") || continue
    h5weld sum -o total.h5 --append --to "$address" "$result" && exec rm "$result"
done
exit 1
