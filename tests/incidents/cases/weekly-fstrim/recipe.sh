#!/bin/bash
cgroup system.slice/fstrim.service
scsi_disk 1 lbpu=1 unmap_max_blocks=1024
filesystem ext4 /dev/sdb
set_queue sdb wbt_lat_usec 0
scsi_latency 4000
warm fstrim
client mailstore commit /mnt/mail.db wal
capture -d /mnt --files
pause 4
cause_begins
inside system.slice/fstrim.service fstrim /mnt
cause_ends
pause 2
