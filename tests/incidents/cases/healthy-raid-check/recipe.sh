#!/bin/bash
memory_disk nullb0 300 32
memory_disk nullb1 400 32
array 1 /dev/nullb[01]
filesystem xfs /dev/md0
postgres
sync
echo 2000 >/sys/block/md0/md/sync_speed_max
capture -d /mnt --stack --files
(
	pause 4
	cause_begins
	echo check >/sys/block/md0/md/sync_action
) &
pgbench_client 8 -N -c 2 -R 30
