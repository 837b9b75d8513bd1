#!/bin/bash
container=system.slice/docker-$(printf 'a41f%.0s' {1..16}).scope
cgroup "$container"
memory_disk nullb0 500 16
filesystem btrfs /dev/nullb0
fill /mnt/thumbnails 16
sync
inside "$container" client gallery lookup /mnt/thumbnails
pause 2
cause_begins
echo "$(</sys/block/nullb0/dev) riops=20" >"$cgroups/$container/io.max"
pause 1
capture -d /dev/nullb0
pause 7
