#!/bin/bash
cgroup app.slice/tokens.service
cgroup app.slice/report.service
scsi_disk 4
partition sdb ,128M ,
mkswap -q /dev/sdb1
swapon /dev/sdb1
scsi_latency 2000
echo 56M >"$cgroups/app.slice/memory.max"
inside app.slice/tokens.service client tokens touch 32
capture -d /dev/sdb
pause 2
cause_begins
inside app.slice/report.service python_as report touch 32 >/dev/null &
pause 7
