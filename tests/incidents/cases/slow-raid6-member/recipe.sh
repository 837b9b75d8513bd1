#!/bin/bash
for disk in nullb{0..2}; do
	memory_disk "$disk" 1000 8
done
scsi_disk 8
scsi_latency 1000
array 6 /dev/nullb[01] /dev/sdb /dev/nullb2
filesystem ext4 /dev/md0
client tickets commit /mnt/tickets.db wal
capture -d /mnt --stack --files
pause 4
cause_begins
scsi_latency 40000
pause 6
