#!/bin/bash
# The real iostat beside a capture.

# Each iostat takes one interval, which SIGALRM ends once the disk is idle again, so that it covers
# the same requests as the trace.
scenario_iostat() {
	null_blk irqmode=2 completion_nsec=5000000 hw_queue_depth=4
	scheduler nullb0 mq-deadline
	# shellcheck disable=SC2317 # record calls it
	workload() {
		local flags pids=()
		for flags in dkx dk; do
			LC_ALL=C iostat "-$flags" -o JSON nullb0 3600 2 >"iostat-$flags.json" &
			pids+=($!)
			wait_until file_says "iostat-$flags.json" nullb0
			wait_until is_pausing $!
		done
		job --filename=/dev/nullb0 --time_based --runtime=2 --iodepth=16 \
			--name=reader --rw=read --bs=4k --name=writer --rw=write --bs=8k --offset=512m
		settle nullb0
		kill -ALRM "${pids[@]}"
		wait "${pids[@]}"
	}
	record nullb0
}

is_pausing() {
	file_says "/proc/$1/wchan" pause
}
