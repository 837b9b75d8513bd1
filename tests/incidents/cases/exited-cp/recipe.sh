#!/bin/bash
memory_disk nullb0 5000 2
filesystem btrfs /dev/nullb0
fill dump.sql 100
sync
warm cp
set_queue nullb0 wbt_lat_usec 0
echo 100 >/proc/sys/vm/dirty_writeback_centisecs
echo 200 >/proc/sys/vm/dirty_expire_centisecs
client profiles commit /mnt/profiles.db wal
capture -d /dev/nullb0 --files
pause 3
cp --sparse=never dump.sql /mnt/
pause 2
cause_begins
pause 3
cause_ends
pause 3
