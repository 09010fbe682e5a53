#!/bin/sh
# One batch as a Slurm array: 16 shards, 4 at a time, so that a slow one leaves no
# worker idle. Submit it from a folder that the nodes share, with file locks:
#
#   sbatch slurm-array.sh --budget 50 --template 'Label this ticket: {{text}}' tickets.csv
#
# The arguments go to `agentctl batch`, and the model and its key come from your
# environment. To resume, submit it again, with any --array that counts from 0.
#
#SBATCH --job-name=agentctl
#SBATCH --array=0-15%4
#SBATCH --requeue
#SBATCH --open-mode=append

# On a requeue or preemption, wait while agentctl stores what its runs have cost.
trap : TERM

agentctl batch --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --output results/ "$@"
status=$?

# For the last shard, $SLURM_JOB_ID would name the whole array.
shard=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
case $status in
75) # The provider is busy or down: try again, however often.
	scontrol requeue "$shard"
	;;
137) # Killed, as when it runs out of memory.
	[ "${SLURM_RESTART_COUNT:-0}" -lt 2 ] && scontrol requeue "$shard"
	;;
esac
exit "$status"
