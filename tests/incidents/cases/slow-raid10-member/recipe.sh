#!/bin/bash
for disk in nullb{0..2}; do
	memory_disk "$disk" 1000 8
done
scsi_disk 8
scsi_latency 1000
array 10 /dev/nullb0 /dev/sdb /dev/nullb[12]
filesystem xfs /dev/md0
client sessions commit /mnt/sessions.db delete
pause 3
cause_begins
scsi_latency 30000
capture -d /mnt --stack --files
pause 8
