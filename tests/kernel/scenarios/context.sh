#!/bin/bash
# A capture's context: who wrote, which files, and what the kernel's counters add.
# shellcheck disable=SC2154,SC2317  # helpers.sh sets $iocap, and calls `workload`

# named NAME PROGRAM: from now on NAME runs that program, under that name.
named() {
	ln -sf "$(command -v "$2")" "/tmp/bin/$1"
	defer rm "/tmp/bin/$1"
}

samples_taken() {
	local lines
	mapfile -t lines <trace.samples.jsonl
	[[ ${lines[*]} =~ $1.*\"sample\" ]]
}

scenario_page_cache() {
	mount_fresh ext4 /dev/vda
	chmod 777 /mnt
	mkdir -p /tmp/cgroups
	mount -t cgroup2 none /tmp/cgroups
	defer umount /tmp/cgroups
	mkdir /tmp/cgroups/batch
	defer rmdir /tmp/cgroups/batch
	for name in heavy light doomed cached; do
		named $name dd
	done
	named reaper dash
	workload() {
		# `light` lives until it has been sampled, and the others end between two samples.
		{ head -c 4M /dev/zero && wait_until samples_taken '"light"'; } | {
			echo "$BASHPID" >/tmp/cgroups/batch/cgroup.procs
			exec ionice -c 2 -n 6 setpriv --reuid 65534 light of=/mnt/light bs=1M iflag=fullblock status=none
		}
		{ wait_until samples_taken '"heavy"'; } | reaper -c '
			heavy if=/dev/zero of=/mnt/heavy bs=1M count=12 status=none
			read -r nothing
			cat /proc/$$/io >reaper.io'
		doomed if=/dev/zero of=/mnt/doomed bs=1M count=2 status=none
		rm /mnt/doomed
		cached if=/mnt/heavy of=/dev/null bs=1M status=none
		sync
	}
	record vda
}

fio_was_seen() {
	local journal
	[[ -s /mnt/buffered ]] || return 1
	for journal in *.files.jsonl; do
		file_says "$journal" /mnt/old && file_says "$journal" /mnt/direct &&
			file_says "$journal" /mnt/buffered || return 1
	done
}

# Reads a file that is older than the capture, and writes two new ones, one through the page cache.
# It runs for a second after iocap has noticed them, however long a busy host makes that take.
fio_on_files() {
	fio --output-format=json --output=fio.json --directory=/mnt --bs=64k --rate=1m --size=64M \
		--name=reader --filename=old --rw=randread --direct=1 --size=6M --time_based --runtime=64 \
		--name=writer --filename=direct --rw=randwrite --direct=1 \
		--name=buffered --filename=buffered --rw=write --fallocate=none --create_on_open=1 &
	local fio=$!
	wait_until fio_was_seen
	pause 1
	kill -TERM $fio
	wait $fio || (($? == 128))
	sync
}

# files_on ext4|xfs DEVICE_PATH
files_on() {
	mount_fresh "$@"
	dd if=/dev/zero of=/mnt/old bs=1M count=6 oflag=direct status=none
	sync
	workload() { fio_on_files; }
}

scenario_files_on_ext4_partition() {
	partition vda start=4096,size=524288
	files_on ext4 /dev/vda1
	start_iocap partition --files -d /dev/vda1 -o partition
	local on_partition=$iocap
	record vda -- --files
	stop_iocap "$on_partition"
	stat -c '%n %i %s' /mnt/{old,direct,buffered} >inodes
}

scenario_files_on_xfs() {
	files_on xfs /dev/nvme0n1
	record nvme0n1 -- --files
}

# A striped volume, as LVM makes it, on a partition and a disk.
scenario_files_on_volume() {
	partition vda
	modprobe dm_mod
	dmsetup create vg-data --table '0 524288 striped 2 64 /dev/vda1 4096 /dev/nvme0n1 8192'
	defer dmsetup remove vg-data
	files_on ext4 /dev/dm-0
	start_iocap stack --files --stack -d /dev/dm-0 -o stack
	local on_stack=$iocap
	record vda nvme0n1 -- --files
	stop_iocap "$on_stack"
}

scenario_files_on_btrfs() {
	modprobe btrfs
	mkfs.btrfs -qfK -d raid0 /dev/vda /dev/nvme0n1
	defer wipefs -qa /dev/vda /dev/nvme0n1
	mount -t btrfs /dev/vda /mnt
	defer umount /mnt
	dd if=/dev/zero of=/mnt/held bs=1M count=2 conv=fsync status=none
	{
		start_iocap iocap --files -d /mnt -o trace
		wait_until file_says trace.files.jsonl /mnt/held
		dd if=/mnt/held of=/dev/null bs=1M iflag=direct status=none
		stop_iocap
	} 5</mnt/held
}

has_in_flight() {
	local fields
	read -ra fields <"/sys/block/$1/stat"
	((fields[8] > 0))
}

# A loop device cannot finish a write while the file system beneath it is frozen.
scenario_hung_disk() {
	mount_fresh ext4 /dev/vda
	truncate -s 8M /mnt/disk
	modprobe loop
	losetup /dev/loop0 /mnt/disk
	defer losetup -d /dev/loop0
	start_iocap during -d /dev/loop0 -o during
	local during=$iocap
	fsfreeze -f /mnt
	defer eval 'fsfreeze -u /mnt 2>/dev/null'
	dd if=/dev/zero of=/dev/loop0 bs=4k count=1 oflag=direct status=none &
	local writer=$!
	wait_until has_in_flight loop0
	start_iocap iocap -d /dev/loop0 -o trace
	pause 3
	stop_iocap
	stop_iocap "$during"
	fsfreeze -u /mnt
	wait $writer
}

is_stuck() {
	local stat
	for stat in /proc/[0-9]*/stat; do
		! file_says "$stat" "($1) D" 2>/dev/null || return 0
	done
	return 1
}

# A file with many extents keeps them in a block of their own, which FIEMAP must read.
scenario_hung_file_system() {
	modprobe dm_mod
	dmsetup create stuck --table '0 131072 linear /dev/vda 0'
	defer dmsetup remove stuck
	mount_fresh ext4 /dev/dm-0
	dd if=<(for _ in {1..8}; do printf '%4096s' x && head -c 4096 /dev/zero; done) of=/mnt/holes \
		bs=4k iflag=fullblock conv=sparse status=none
	umount /mnt
	mount /dev/dm-0 /mnt
	exec 5</mnt/holes
	echo 1 >/proc/sys/vm/drop_caches
	dmsetup suspend --nolockfs stuck
	defer eval 'dmsetup resume stuck && wait_until eval "! is_stuck iocap-files"'
	start_iocap iocap --files -d /dev/dm-0 -d /dev/sda -o trace 5<&-
	wait_until is_stuck iocap-files
	dd if=/dev/sda of=/dev/null bs=4k count=20 iflag=direct status=none
	stop_iocap
	ls /sys/kernel/tracing/instances >instances
}
