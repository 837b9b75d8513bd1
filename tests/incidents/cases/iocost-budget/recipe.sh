#!/bin/bash
cgroup system.slice/geo.service
memory_disk nullb0 500 16
filesystem ext4 /dev/nullb0
fill /mnt/regions 16
sync
inside system.slice/geo.service client geo lookup /mnt/regions
capture -d /mnt
pause 3
cause_begins
echo "$(</sys/block/nullb0/dev) ctrl=user model=linear rbps=2000000 rseqiops=20 rrandiops=20 wbps=2000000 wseqiops=20 wrandiops=20" >"$cgroups/io.cost.model"
echo "$(</sys/block/nullb0/dev) enable=1 ctrl=user min=100 max=100" >"$cgroups/io.cost.qos"
pause 6
