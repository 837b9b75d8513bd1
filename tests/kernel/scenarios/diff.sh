#!/bin/bash
# The same reads, four at a time, from a device that serves one in 1 ms and then one in 5 ms.

scenario_slower_device() {
	local ms
	# shellcheck disable=SC2317 # record calls it
	workload() { job --name=reader --filename=/dev/nullb0 --rw=randread --iodepth=4 --number_ios=200; }
	for ms in 1 5; do
		mkdir "${ms}ms"
		cd "${ms}ms" || return
		null_blk irqmode=2 hw_queue_depth=1 completion_nsec="${ms}000000"
		scheduler nullb0 mq-deadline
		set_queue nullb0 nr_requests $((ms == 1 ? 64 : 32))
		record nullb0
		run_deferred
		cd ..
	done
}
