#!/bin/bash
memory_disk nullb0 5000 1
filesystem xfs /dev/nullb0
set_queue nullb0 wbt_lat_usec 0
mkdir release
for part in {1..6}; do
	fill "release/part$part.jar" 12
done
tar -cf release.tar release
echo 100 >/proc/sys/vm/dirty_writeback_centisecs
echo 200 >/proc/sys/vm/dirty_expire_centisecs
client billing commit /mnt/billing.db wal
capture -d /mnt --files
pause 3
tar -xf release.tar -C /mnt
pause 2
cause_begins
pause 4
cause_ends
pause 3
