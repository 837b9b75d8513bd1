#!/bin/bash
# iocap against blktrace, both recording the same I/O at once.

# It prints nothing when it has started, but only then do its threads wait in poll().
has_blktrace_started() {
	grep -qs '^7 ' /proc/"$1"/task/*/syscall
}

# start_blktrace DEVICE...: returns once it is tracing into the folder `peer`.
start_blktrace() {
	blktrace -D peer "${@/#//dev/}" >blktrace.out 2>&1 &
	blktrace=$!
	wait_until has_blktrace_started "$blktrace"
}

stop_blktrace() {
	kill -INT "$blktrace"
	wait "$blktrace"
}

# record_both DEVICE... [-- IOCAP_FLAG...]
record_both() {
	local words=$* devices
	read -ra devices <<<"${words%% -- *}"
	start_blktrace "${devices[@]}"
	record "$@"
	stop_blktrace
}

scenario_three_drivers() {
	workload() {
		job --rw=randrw --bsrange=4k-64k --iodepth=8 --number_ios=150 \
			--name=virtio --filename=/dev/vda --cpus_allowed=0 \
			--name=nvme --filename=/dev/nvme0n1 --cpus_allowed=1 \
			--name=scsi --filename=/dev/sda --rw=write --bsrange=4k-4k --iodepth_batch_submit=8
	}
	record_both vda nvme0n1 sda
}

scenario_ext4_fsync() {
	partition sda
	mount_fresh ext4 /dev/sda1
	workload() {
		job --name=wal --directory=/mnt --ioengine=sync --direct=0 --rw=write --bs=8k --size=160k \
			--fsync=1 --numjobs=3
		sync
	}
	record_both sda
}

scenario_plugs() {
	null_blk
	workload() {
		# A busy neighbour switches the kernel's filter on, which must not hide whose plug is whose.
		read_blocks nullb0 1000
		wait_until file_says /sys/kernel/tracing/instances/iocap-*/events/block/block_rq_issue/filter dev
		cat /sys/kernel/tracing/instances/iocap-*/events/block/block_getrq/filter >getrq.filter
		read_blocks_on 1 vda 5 bs=4M &
		read_blocks_on 1 sda 5 bs=4M
		wait $!
	}
	record_both vda -- --plugs
}
