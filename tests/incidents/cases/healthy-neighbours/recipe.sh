#!/bin/bash
cgroup machine.slice/web.scope
cgroup machine.slice/indexer.scope
memory_disk nullb0 2000 64
filesystem ext4 /dev/nullb0
fill /mnt/pages 16
fill /mnt/corpus 32
sync
inside machine.slice/web.scope client node lookup /mnt/pages
capture -d /mnt --files
pause 3
cause_begins
inside machine.slice/indexer.scope python_as node scan /mnt/corpus 2 2
cause_ends
pause 1
