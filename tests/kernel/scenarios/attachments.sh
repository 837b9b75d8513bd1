#!/bin/bash
# One workload, captured at once to files, through a pipe and over loopback.

scenario_three_ways() {
	local flags=(-d /dev/vda -d /dev/sda --files --waits) pids=() name
	mount_fresh ext4 /dev/vda
	start_listener 8465
	start_iocap files "${flags[@]}" -o trace
	pids+=("$iocap")
	start_iocap pipe "${flags[@]}" -o - --compress >pipe.zst
	pids+=("$iocap")
	start_iocap network "${flags[@]}" -h 127.0.0.1 -p 8465
	pids+=("$iocap")
	exec 4>/mnt/table
	dd if=/dev/zero of=/mnt/table bs=4k count=50 oflag=direct conv=fsync status=none
	fsfreeze -f /mnt
	dd if=/dev/zero of=/mnt/table bs=4k count=1 oflag=direct conv=notrunc status=none &
	pause 2
	fsfreeze -u /mnt
	wait $!
	sync
	settle vda
	pause 1
	for name in "${pids[@]}"; do
		stop_iocap "$name"
	done
	exec 4>&-
	wait_until file_says listener.err Received
	stop_iocap "$listener"
}
