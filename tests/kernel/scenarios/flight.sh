#!/bin/bash
# The flight recorder.

# has_dumped COUNT
has_dumped() {
	[[ $(grep -c '^Wrote' iocap.err) == "$1" ]]
}

scenario_ring_signal() {
	null_blk
	start_iocap iocap -d /dev/nullb0 -o ring --ring 1M --after 0 --max-dumps 2 --compress
	read_blocks_on 0 nullb0 5000 &
	read_blocks_on 1 nullb0 5000 skip=10000
	wait $!
	ls >before_signal
	kill -USR1 "$iocap"
	wait_until has_dumped 1
	write_blocks nullb0 3
	kill -USR1 "$iocap"
	wait "$iocap"
}

# A suspended volume holds its I/O for as long as one likes.
scenario_ring_hang() {
	volume data '0 2048 linear /dev/vda 0'
	start_iocap iocap -d /dev/dm-0 -D dumps --ring 4M --trigger-latency 1s --after 200ms
	read_blocks dm-0 10
	dmsetup suspend data
	defer dmsetup resume data
	write_blocks dm-0 1 conv=notrunc &
	wait_until has_dumped 1
	dmsetup resume data
	wait $!
	stop_iocap
}

scenario_ring_error() {
	scsi_debug
	start_iocap iocap -d /dev/sdb -D dumps --ring 4M --trigger-error --after 10m --files
	read_blocks sdb 10
	echo 2 >/sys/bus/pseudo/drivers/scsi_debug/opts # a medium error at sector 4660
	attempt dd read_blocks sdb 1 skip=582
	wait_until file_says iocap.err Triggered
	write_blocks sdb 5
	stop_iocap
}
