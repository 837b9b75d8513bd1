#!/bin/bash
# What --waits and --call-stacks record, and that they do no harm.

tracing=/sys/kernel/tracing

# side_cgroup NAME: a cgroup with the io controller, at /tmp/cgroups/NAME.
side_cgroup() {
	mkdir -p /tmp/cgroups
	mount -t cgroup2 none /tmp/cgroups
	defer umount /tmp/cgroups
	echo +io >/tmp/cgroups/cgroup.subtree_control
	defer eval 'echo -io >/tmp/cgroups/cgroup.subtree_control'
	mkdir "/tmp/cgroups/$1"
	defer wait_until rmdir "/tmp/cgroups/$1"
}

# side_run CGROUP COMMAND...
side_run() (
	echo 0 >"/tmp/cgroups/$1/cgroup.procs"
	exec "${@:2}"
)

# side_files FILE_SYSTEM: a short-lived process writes and syncs a file on a partition.
side_files() {
	partition vda
	if [[ $1 == btrfs ]]; then
		mkfs.btrfs -qfK /dev/vda1 >/dev/null
		mount /dev/vda1 /mnt
		defer umount /mnt
	else
		mount_fresh "$1" /dev/vda1
	fi
	side_cgroup shop
	workload() {
		side_run shop dd if=/dev/zero of=/mnt/orders.db bs=64k count=8 conv=fsync status=none
		dd if=/mnt/orders.db of=/dev/null bs=4k count=5 iflag=direct status=none
		echo 'the last words' >/dev/kmsg
	}
	record vda1 -- --waits --call-stacks
	stat -c %i /mnt/orders.db >inode
	cat /sys/block/vda/dev >disk
	{ instances; cat $tracing/kprobe_events; } >left
}

scenario_side_ext4() { side_files ext4; }
scenario_side_xfs() { side_files xfs; }
scenario_side_btrfs() { side_files btrfs; }

scenario_side_throttled() {
	null_blk
	side_cgroup slow
	echo "$(</sys/block/nullb0/dev) riops=5" >/tmp/cgroups/slow/io.max
	workload() { side_run slow dd if=/dev/nullb0 of=/dev/null bs=4k count=6 iflag=direct status=none; }
	record nullb0 -- --waits
}

scenario_side_sampling() {
	null_blk
	workload() {
		read_blocks nullb0 1024
		dd if=/dev/zero of=/dev/nullb0 bs=1M count=128 oflag=direct status=none
	}
	record nullb0 -- --call-stacks=15
}

scenario_side_drivers() {
	scsi_debug
	local options=/sys/bus/pseudo/drivers/scsi_debug
	echo 1 >/sys/block/sdb/device/timeout
	workload() {
		echo 2 >"$options/opts"
		attempt bad read_blocks sdb 1 skip=$((0x1234 / 8))
		echo 4 >"$options/opts"
		echo 1 >"$options/every_nth"
		read_blocks sdb 1 skip=100 &
		wait_until file_says /sys/block/sdb/inflight 1
		pause 0.2
		echo 0 >"$options/opts"
		wait $! || true
		# This is NVME_IOCTL_IO_CMD, with an opcode that does not exist.
		perl -e 'open my $disk, "<", "/dev/nvme0n1"; ioctl $disk, 0xc0484e43, my $command = pack "C x3 L x64", 0x7c, 1'
	}
	record sdb -- --waits
	cat /sys/block/sdb/dev >disk
	cat /sys/block/nvme0n1/dev >nvme
}

# side_without NAME MOUNT_ARGUMENT...: captures with something of the kernel's hidden.
side_without() {
	attempt "$1" unshare -m sh -c "mount ${*:2} && exec iocap -r $tracing -d /dev/vda --waits -o $1 -- \
		dd if=/dev/vda of=/dev/null bs=4k count=20 iflag=direct status=none"
}

scenario_side_without() {
	: >empty
	side_without btf -t tmpfs none /sys/kernel/btf
	side_without kprobes -o bind,ro empty $tracing/kprobe_events
	side_without kallsyms --bind empty /proc/kallsyms
	side_without event -t tmpfs none $tracing/events/sched/sched_waking
}

scenario_side_sigkill() {
	echo 'p:users/own vfs_read' >>$tracing/kprobe_events
	defer eval "echo -:users/own >>$tracing/kprobe_events"
	start_iocap live -d /dev/sda -o live --waits
	local live=$iocap
	start_iocap iocap -d /dev/vda -o trace --waits
	read_blocks vda 20
	wait_until grep -qs __schedule trace.events.0 trace.events.1
	kill -KILL "$iocap"
	wait "$iocap" || true
	echo "$live $iocap" >pids
	cat $tracing/instances/iocap-"$iocap"-*/tracing_on >stale.on
	iocap -d /dev/vda -o next -w 1ms 2>next.err
	cat $tracing/kprobe_events >probes.between
	stop_iocap "$live"
	{ instances; cat $tracing/kprobe_events; } >left
}

# Each look at a shared folder is a sleep, and the buffers are too small for them all.
scenario_side_flood() {
	start_iocap iocap -d /dev/sda -o trace --waits -b 16
	kill -STOP "$iocap"
	read_blocks_on 1 sda 50
	for _ in {1..600}; do [[ -e /w/selected ]]; done
	cat $tracing/instances/iocap-*+waits/per_cpu/cpu*/stats >kernel.stats
	kill -CONT "$iocap"
	stop_iocap
}

# One writer hangs from before the capture, and one from long before the dump's first event.
scenario_side_ring() {
	null_blk
	mount_fresh ext4 /dev/vda
	fsfreeze -f /mnt
	defer fsfreeze -u /mnt
	mkdir /mnt/early &
	wait_until file_says /proc/$!/status 'D (disk sleep)'
	start_iocap iocap -d /dev/nullb0 -o trace --waits --compress --ring 1M --after 0 --max-dumps 1
	touch /mnt/late &
	wait_until file_says /proc/$!/status 'D (disk sleep)'
	read_blocks nullb0 8000
	read_blocks sda 3
	kill -USR1 "$iocap"
	wait "$iocap"
}
