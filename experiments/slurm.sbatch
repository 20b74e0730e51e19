#!/usr/bin/env bash
# Runs a scenario as a Slurm job array, one shard for each task:
#
#     sbatch --wait --array=1-8 experiments/slurm.sbatch SCENARIO DIR [OPTIONS OF lab run]
#     keyshare lab report DIR/shard-* --out DIR/merged
#
# The engine is vm unless the options name another. It needs no privilege, and other jobs on the
# node do not disturb it. Set KEYSHARE if the program is not on PATH. To resume, submit the same
# array again; to resume some tasks only, also set SHARDS to the size of the whole array.
#
#SBATCH --job-name=keyshare
#SBATCH --cpus-per-task=1
#SBATCH --requeue
set -euo pipefail

if (($# < 2)) || [[ -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
    echo "usage: sbatch --array=1-N slurm.sbatch SCENARIO DIR [OPTIONS OF lab run]" >&2
    exit 2
fi
scenario=$1 out=$2
shift 2

defaults=()
# Not every cluster hides the cores that a job was not given.
[[ " $* " == *" --engine"* ]] || defaults=(--engine vm)
[[ " $* " == *" --lanes"* || ${#defaults[@]} == 0 ]] || defaults+=(--lanes "${SLURM_CPUS_PER_TASK:-1}")

exec "${KEYSHARE:-keyshare}" lab run "$scenario" --out "$out/shard-$SLURM_ARRAY_TASK_ID" \
    --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" "${defaults[@]}" "$@"
