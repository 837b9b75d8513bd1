#!/bin/bash
memory_disk nullb0 2000 8
memory_disk nullb1 2000 8
scsi_disk 8
modprobe dm-mod
dmsetup create vg-data --table '0 1572864 striped 3 128 /dev/nullb0 0 /dev/nullb1 0 /dev/sdb 0'
dmsetup mknodes
filesystem xfs /dev/mapper/vg-data
fill /mnt/graph 16
sync
scsi_latency 2000
client graph lookup /mnt/graph
pause 2
cause_begins
scsi_latency 45000
capture -d /mnt --stack
pause 7
