#!/bin/sh
# A daemon for a campaign: sbatch daemon.sbatch ROOT
# Once it is ready, ROOT/.address says where it listens. array.sbatch reads that.
#SBATCH --job-name=h5weld-daemon
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --time=24:00:00
#SBATCH --signal=B:TERM@60
set -eu
exec h5weld serve --root "$1" --listen "${H5WELD_HOST:-$(hostname)}:0" >"$1/.address"
