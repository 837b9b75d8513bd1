#!/bin/bash
cgroup system.slice/search.service
memory_disk nullb0 4000 4
filesystem ext4 /dev/nullb0
fill /mnt/swapfile 96
chmod 600 /mnt/swapfile
mkswap -q /mnt/swapfile
swapon /mnt/swapfile
inside system.slice/search.service client search touch 40
pause 2
cause_begins
echo 28M >"$cgroups/system.slice/search.service/memory.high"
pause 2
capture -d /mnt --files
pause 5
