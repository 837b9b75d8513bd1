#!/bin/bash
# Drivers whose events depart from the usual Q, G, D and C, or that emit no remap.

# Linux 6.12 lacks md's linear personality, so raid0 stands in there.
scenario_md_linear() {
	local level=linear
	modprobe linear 2>/dev/null || { level=0; modprobe raid0; }
	mdadm --create /dev/md0 --run --quiet --metadata=1.2 --level=$level --raid-devices=2 /dev/vda /dev/nvme0n1
	defer wipefs -qa /dev/vda /dev/nvme0n1
	defer mdadm --quiet --stop /dev/md0
	workload() {
		mixed_io md0
		write_blocks md0 4 conv=notrunc,fsync seek=300000
		# This read crosses from the first disk of a linear array to the second.
		dd if=/dev/md0 of=/dev/null bs=1M count=2 iflag=direct,skip_bytes skip=1072168960 status=none
	}
	record md0 vda nvme0n1
}

# btrfs writes to a zoned disk by appending. With this parameter Linux 6.12 emulates appends in the
# block layer, while 6.1 ignores it and leaves them to the driver.
scenario_zone_append() {
	null_blk zoned=1 zone_size=16 memory_backed=1 zone_append_max_sectors=0
	scheduler nullb0 mq-deadline
	mkfs.btrfs -qf -d single -m single /dev/nullb0 >/dev/null 2>&1
	mount /dev/nullb0 /mnt
	defer umount /mnt
	sync
	workload() {
		dd if=/dev/zero of=/mnt/small bs=16k count=20 oflag=direct status=none
		dd if=/dev/zero of=/mnt/large bs=1M count=2 conv=fsync status=none
		sync
	}
	record nullb0
}

scenario_bcache() {
	modprobe bcache
	wipefs -qa /dev/sda /dev/nvme0n1
	defer wipefs -qa /dev/sda /dev/nvme0n1
	make-bcache -B /dev/sda -C /dev/nvme0n1 >/dev/null
	echo /dev/nvme0n1 >/sys/fs/bcache/register
	echo /dev/sda >/sys/fs/bcache/register
	wait_until test -b /dev/bcache0
	defer wait_until test ! -e /sys/block/nvme0n1/bcache -a ! -e /sys/block/sda/bcache
	defer eval "echo 1 | tee /sys/block/bcache0/bcache/stop /sys/fs/bcache/*-*/stop"
	echo 0 >/sys/block/bcache0/bcache/sequential_cutoff
	echo 0 | tee /sys/fs/bcache/*-*/congested_{read,write}_threshold_us >/dev/null
	workload() {
		read_blocks bcache0 20 skip=1000 # misses
		read_blocks bcache0 20 skip=1000 # hits
		write_blocks bcache0 10 conv=notrunc,fsync
	}
	record bcache0 sda nvme0n1
}

# The disk has a write cache and no FUA, so a flush follows each synchronous write.
scenario_dm_multipath() {
	modprobe -a dm_multipath dm_round_robin
	volume paths '0 1048576 multipath 0 0 1 1 round-robin 0 1 1 /dev/vda 1'
	workload() {
		write_blocks dm-0 10 conv=notrunc,fsync oflag=direct,dsync
		read_blocks dm-0 10
	}
	record dm-0 vda
}

scenario_loop_on_a_disk() {
	modprobe loop
	losetup --direct-io=on /dev/loop0 /dev/vda
	defer losetup -d /dev/loop0
	workload() { write_blocks loop0 20; read_blocks loop0 10; }
	record loop0 vda
}

# The first path's controller loses its access to memory. Its reads time out and take the other path.
scenario_nvme_failover() {
	local paths=(/sys/block/nvme*c*n1) head
	for head in /sys/block/nvme?n1; do
		[[ ! -e ${head%n1}c${paths[-1]##*c} ]] || break
	done
	paths=("${head%n1}"c*) head=${head##*/}
	set_queue "${paths[0]##*/}" io_timeout 1000
	defer eval "echo numa >/sys/block/$head/device/iopolicy"
	echo round-robin >"/sys/block/$head/device/iopolicy"
	start_iocap iocap -o trace "/dev/$head"
	diskstats "${paths[@]##*/}" >diskstats.before
	read_blocks "$head" 10 skip=100
	printf '\x02' | dd of="${paths[0]}/device/device/config" bs=1 seek=4 conv=notrunc status=none
	read_blocks "$head" 10 skip=200
	diskstats "${paths[@]##*/}" >diskstats.after
	stop_iocap
	wait_until file_says "${paths[0]}/device/state" live
}
