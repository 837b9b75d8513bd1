#!/bin/bash
scsi_disk 8
filesystem btrfs /dev/sdb
scsi_latency 500
client queue commit /mnt/queue.db wal
pause 3
cause_begins
echo 'temporary write back' >/sys/block/sdb/device/scsi_disk/*/cache_type
capture -d /dev/sdb --files
pause 7
