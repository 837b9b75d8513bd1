#!/bin/bash
container=system.slice/docker-$(printf '5d%.0s' {1..32}).scope
cgroup "$container"
memory_disk nullb0 300 32
memory_disk nullb1 300 32
mkswap -q /dev/nullb1
swapon /dev/nullb1
filesystem ext4 /dev/nullb0
fill /mnt/assets 80
forget_cached_files /mnt/assets
echo "$(</sys/block/nullb0/dev) riops=20000 wiops=2000 wbps=104857600" >"$cgroups/$container/io.max"
echo 48M >"$cgroups/$container/memory.max"
warm cksum
inside "$container" client wiki commit /mnt/wiki.db wal
capture -d /mnt -d /dev/nullb1 --files
pause 3
cause_begins
inside "$container" cksum /mnt/assets
pause 3
