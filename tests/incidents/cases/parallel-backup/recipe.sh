#!/bin/bash
cgroup system.slice/backup.service
memory_disk nullb0 4000 1
filesystem ext4 /dev/nullb0
for part in {1..12}; do
	fill "/mnt/archive.$part" 8
done
forget_cached_files /mnt/archive.*
warm cksum xargs
client payroll commit /mnt/payroll.db wal
capture -d /mnt
pause 4
cause_begins
printf '%s\n' /mnt/archive.* | inside system.slice/backup.service xargs -n 1 -P 12 cksum >/dev/null
cause_ends
pause 2
