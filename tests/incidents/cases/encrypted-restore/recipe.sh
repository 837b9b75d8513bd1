#!/bin/bash
memory_disk nullb0 8000 1
modprobe -a dm-crypt xts aesni-intel
dmsetup create secure --table "0 1048576 crypt aes-xts-plain64 $(printf '%02x' {1..32}) 0 /dev/nullb0 0"
dmsetup mknodes
filesystem ext4 /dev/mapper/secure
client vault commit /mnt/vault.db wal
capture -d /mnt --stack --files
pause 4
cause_begins
dd if=/dev/zero of=/mnt/restore.img bs=8M count=6 oflag=direct status=none
cause_ends
pause 2
