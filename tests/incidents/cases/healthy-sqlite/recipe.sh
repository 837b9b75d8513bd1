#!/bin/bash
memory_disk nullb0 300 32
filesystem btrfs /dev/nullb0
client notes commit /mnt/notes.db delete
capture -d /dev/nullb0 --files
pause 3
cause_begins
sync -f /mnt
pause 3
