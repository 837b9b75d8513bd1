#!/bin/bash
scsi_disk 16
filesystem xfs /dev/sdb
fill /mnt/stock 16
sync
scsi_latency 1000
python_as audit commit /mnt/audit.db wal >/dev/null &
client stock lookup /mnt/stock
capture -d /mnt --files
pause 5
cause_begins
scsi_latency 35000
pause 4
cause_ends
scsi_latency 1000
pause 2
