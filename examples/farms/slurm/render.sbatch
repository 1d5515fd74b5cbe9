#!/bin/bash
# sbatch --array=0-99 render.sbatch SCENARIO OUT [options of `synthgen generate`]
#
# Each task renders one shard into OUT, which all nodes must see. Submit it again to finish what was cut off. To run
# only some tasks, say how many there were: SHARDS=100 sbatch --array=7,31 render.sbatch ...
#SBATCH --job-name=synthgen
#SBATCH --array=0-9
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=1G
#SBATCH --time=02:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=synthgen-%A_%a.log
set -eu

# With exec, Slurm's signals reach the job, and its exit code reaches Slurm.
exec synthgen generate "$1" --out "$2" --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" "${@:3}"
