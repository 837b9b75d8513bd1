#!/bin/bash
# Each kind of device, and each way to name one.

# volume NAME TABLE: makes /dev/dm-0, with a link in /dev/mapper.
volume() {
	modprobe dm_mod
	dmsetup create "$1" --table "$2"
	defer dmsetup remove "$1"
}

# raid LEVEL MDADM_FLAG...: makes /dev/md0 out of vda and nvme0n1.
raid() {
	modprobe "raid$1"
	mdadm --create /dev/md0 --run --quiet --metadata=1.2 --level="$1" --raid-devices=2 "${@:2}" \
		/dev/vda /dev/nvme0n1
	[[ $1 == 0 ]] || echo 0 >/sys/block/md0/md/safe_mode_delay # or it writes its superblock when idle
	defer wipefs -qa /dev/vda /dev/nvme0n1
	defer mdadm --quiet --stop /dev/md0
}

# mixed_io DEVICE: small and large reads and writes, side by side.
mixed_io() {
	dd if="/dev/$1" of=/dev/null bs=384k count=10 skip=100 iflag=direct status=none &
	write_blocks "$1" 40 conv=notrunc
	wait $!
}

# traced NAME IOCAP_ARGUMENT...: keeps, in NAME.err, what iocap says that it traces.
traced() {
	iocap -o "/tmp/$1" -w 1ms "${@:2}" 2>"$1.err"
}

scenario_mirror_under_volume() {
	raid 1 --assume-clean --bitmap=none
	volume data '0 1048576 linear /dev/md0 4096'
	workload() { mixed_io dm-0; }
	record dm-0 md0 vda nvme0n1
	traced stack --stack /dev/mapper/data
}

scenario_volume_on_partition() {
	partition sda start=2048,size=100000 start=204800
	volume data '0 1048576 linear /dev/sda2 4096'
	workload() { mixed_io dm-0; write_blocks dm-0 1 conv=notrunc,fsync; }
	start_iocap partition -o partition/ /dev/dm-0 /dev/sda2
	local partition=$iocap
	record dm-0 sda
	stop_iocap "$partition"
	traced stack --stack /dev/dm-0
}

scenario_striped_volume() {
	volume data '0 1048576 striped 2 128 /dev/vda 0 /dev/nvme0n1 0'
	workload() { mixed_io dm-0; }
	record dm-0 vda nvme0n1
}

scenario_raid0() {
	raid 0 --chunk=64
	workload() { mixed_io md0; }
	record md0 vda nvme0n1
}

scenario_nvme_multipath() {
	local paths=(/sys/block/nvme*c*n1) head
	for head in /sys/block/nvme?n1; do
		[[ ! -e ${head%n1}c${paths[-1]##*c} ]] || break
	done
	head=${head##*/}
	paths=(/sys/block/"${head%n1}"c*)
	echo "$head" >namespace
	start_iocap iocap -o trace "/dev/$head"
	diskstats "${paths[@]##*/}" >diskstats.before
	read_blocks "$head" 50
	write_blocks "$head" 30 conv=notrunc
	diskstats "${paths[@]##*/}" >diskstats.after
	stop_iocap

	# Older kernels list the paths with no numbers.
	sed -E 's/^ *[0-9]+ +[0-9]+ (nvme[0-9]+c)/   0       0 \1/' /proc/diskstats >/tmp/diskstats
	unshare --mount sh -c 'mount --bind /tmp/diskstats /proc/diskstats; exec "$@"' sh iocap -o unnumbered \
		"/dev/$head" -- dd if="/dev/$head" of=/dev/null bs=4k count=20 iflag=direct status=none 2>unnumbered.err
}

scenario_partitions() {
	partition sda start=2048,size=8192 start=10240,size=8192 start=18432
	workload() {
		read_blocks sda1 4 skip=1020
		read_blocks sda3 5
		read_blocks sda 1
		read_blocks sda2 10
		write_blocks sda2 7 seek=1017 conv=notrunc
	}
	record sda2
	traced with_disk /dev/sda1 /dev/sda /dev/sda2
}

scenario_loop_and_zram() {
	modprobe -a loop zram
	defer rmmod zram
	echo 16M >/sys/block/zram0/disksize
	mount_fresh ext4 /dev/vda
	truncate -s 16M /mnt/image
	losetup /dev/loop0 /mnt/image
	defer losetup -d /dev/loop0
	workload() { write_blocks loop0 20; read_blocks loop0 10; write_blocks zram0 20; read_blocks zram0 10; }
	record loop0 zram0

	traced loop_stack --stack /dev/loop0
	traced mount_point -d /mnt
	traced file -d /mnt/image
	ln -s /dev/nvme0n1 /tmp/by-id-link
	printf '# disks\n/dev/sda\n\n  /tmp/by-id-link \n' >/tmp/devices
	traced list -I /tmp/devices --dev=/dev/vda vda
	iocap -d /dev/vda -D /mnt -w 1ms 2>feedback.err
}

scenario_offline_cpu() {
	local online=/sys/devices/system/cpu/cpu1/online
	defer eval "echo 1 >$online"
	echo 0 >"$online"
	workload() {
		read_blocks vda 10
		echo 1 >"$online"
		read_blocks_on 1 vda 20
		echo 0 >"$online"
	}
	record vda
}
