#!/bin/bash
scsi_disk 8
filesystem xfs /dev/sdb
for pack in 1 2 3; do
	fill "/mnt/tiles-$pack.pack" 4
done
sync
first=$(filefrag -b512 -v /mnt/tiles-2.pack | awk '$1 == "0:" { print $4 + 0 }')
echo $((first + 2048)) >/sys/module/scsi_debug/parameters/medium_error_start
echo 256 >/sys/module/scsi_debug/parameters/medium_error_count
scsi_latency 1000
client maps lookup /mnt/tiles-2.pack
capture -d /mnt --files
pause 2
cause_begins
echo 2 >/sys/bus/pseudo/drivers/scsi_debug/opts
pause 5
