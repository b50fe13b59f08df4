#!/bin/sh
# One h5weld job on many nodes: sbatch mpi-job.sbatch merge -o all.h5 --nest runs/
#SBATCH --job-name=h5weld
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=16
#SBATCH --time=01:00:00
exec srun --mpi=pmi2 h5weld "$@"
