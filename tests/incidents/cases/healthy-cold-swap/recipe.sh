#!/bin/bash
cgroup system.slice/sessions.service
memory_disk nullb0 500 16
mkswap -q /dev/nullb0
swapon /dev/nullb0
inside system.slice/sessions.service client sessions touch 48 1
capture -d /dev/nullb0
pause 2
cause_begins
echo 16M >"$cgroups/system.slice/sessions.service/memory.reclaim"
pause 8
