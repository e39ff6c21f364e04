#!/usr/bin/env bash
# Runs a command against a private one-node SLURM on loopback.
# Usage, as root: unshare -n -m single_node_slurm.sh SCRATCH_FOLDER COMMAND...
set -euo pipefail
dir=$1
shift
mkdir -p "$dir"/{etc,run,state,spool}
ip link set lo up
ip addr add 127.0.0.2/8 dev lo  # getaddrinfo wants an address besides 127.0.0.1
echo "127.0.0.1 localhost $(hostname)" >"$dir/hosts"
mount --bind "$dir/hosts" /etc/hosts
cat >"$dir/etc/slurm.conf" <<CONF
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/run/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/run/ctld.pid
SlurmdPidFile=$dir/run/d.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
AccountingStorageType=accounting_storage/none
MinJobAge=3600
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=debug Nodes=localhost Default=YES State=UP
CONF
mount --bind "$dir/etc" /etc/slurm  # the srun inside each job ignores SLURM_CONF

stop_daemons() {
  # Last started first, since the others need munged. slurmctld writes its state as it stops.
  for daemon in $(jobs -p | tac); do
    kill "$daemon" && wait "$daemon" || true
  done
}
trap stop_daemons EXIT
mungekey -c -k "$dir/run/munge.key"
munged -F -f --socket "$dir/run/munge.sock" --key-file "$dir/run/munge.key" \
  --pid-file "$dir/run/munge.pid" --seed-file "$dir/run/munge.seed" >"$dir/munge.log" 2>&1 &
sleep 1
slurmctld -D >"$dir/slurmctld.log" 2>&1 &
slurmd -D -N localhost >"$dir/slurmd.log" 2>&1 &
for _ in $(seq 60); do
  [ "$(sinfo -h -o %t 2>/dev/null)" = idle ] && break
  sleep 0.5
done
"$@"
squeue -h -t all -o "slurm job: %T %C"
