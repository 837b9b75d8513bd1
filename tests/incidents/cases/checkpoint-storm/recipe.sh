#!/bin/bash
scsi_disk 1
filesystem ext4 /dev/sdb
postgres shared_buffers=128MB checkpoint_flush_after=0 bgwriter_lru_maxpages=0
sql "create table history as select n, repeat('x', 900) from generate_series(1, 50000) n"
sync
set_queue sdb max_sectors_kb 64
set_queue sdb wbt_lat_usec 0
scsi_latency 4000
capture -d /mnt --files
(
	pause 4
	cause_begins
	sql checkpoint
	cause_ends
) &
pgbench_client 11 -N -c 2 -R 30
