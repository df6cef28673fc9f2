#!/usr/bin/env bash
# From a checkout on a shared file system, after `make setup`:
#     sbatch cluster/slurm.sh sweep=full
#SBATCH --job-name=trex-rl
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@60
#SBATCH --requeue
set -euo pipefail

export PATH="$PWD/.venv/bin:$PATH" RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
# Other users share the network: only holders of this token may join.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=$((20000 + SLURM_JOB_ID % 10000))
address="${nodes[0]}:$port"
# Since Slurm 22.05, a step gets one CPU unless it asks for more itself.
step=(srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK")
start=(ray start --block --num-cpus="$SLURM_CPUS_PER_TASK")

# With this file in its home, the head does not ask cloud metadata addresses where it runs.
[ -e ~/ray_bootstrap_config.yaml ] || echo '{}' > ~/ray_bootstrap_config.yaml
"${step[@]}" --nodelist="${nodes[0]}" "${start[@]}" --head --port="$port" --include-dashboard=false &
head=$!
until ray health-check --address="$address" 2>/dev/null; do
    kill -0 "$head"  # Ends the job if the head could not start.
    sleep 2
done
steps=("$head")
for node in "${nodes[@]:1}"; do
    "${step[@]}" --nodelist="$node" "${start[@]}" --address="$address" &
    steps+=($!)
done

# A sweep checks its trials and its storage against the nodes that are up when it starts.
count_nodes='import ray; ray.init(); print(sum(node["Alive"] for node in ray.nodes()))'
until [ "$(RAY_ADDRESS=$address python -c "$count_nodes" 2>/dev/null | tail -n 1)" = "${#nodes[@]}" ]; do
    for pid in "${steps[@]}"; do
        kill -0 "$pid"  # Ends the job if a node could not start.
    done
    sleep 2
done

# exec, so that the signal before the time limit reaches the driver and the trials save.
RAY_ADDRESS=$address exec trex-rl sweep "$@"
