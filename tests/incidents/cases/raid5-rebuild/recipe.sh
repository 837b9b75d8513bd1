#!/bin/bash
for disk in nullb{0..2}; do
	memory_disk "$disk" 6000 1 size=200
done
array 5 /dev/nullb[012]
filesystem ext4 /dev/md0
fill /mnt/catalog 16
sync
mdadm --quiet /dev/md0 --fail /dev/nullb2
wait_until mdadm --quiet /dev/md0 --remove /dev/nullb2
mdadm --zero-superblock /dev/nullb2
echo 200000 >/sys/block/md0/md/sync_speed_min
echo 2048 >/sys/block/md0/md/stripe_cache_size
client catalog lookup /mnt/catalog
pause 3
cause_begins
mdadm --quiet /dev/md0 --add /dev/nullb2
pause 1
capture -d /mnt --stack --files
pause 2
