#!/bin/bash
# The guest's half of capture_cost.py. Its clock counts instructions, and its one CPU never idles
# while fio runs, so fio's run time includes every instruction of the tracer's.
[[ -f /w/.script ]] || { echo "this runs inside the guest: see capture_cost.py" >&2; exit 2; }
set -e
# shellcheck source=tests/kernel/guest/helpers.sh
source /harness/helpers.sh

# measure NAME
measure() {
	job --name="$1" --filename=/dev/nullb0 --rw=randread --norandommap --iodepth=16 --number_ios=60000 \
		--gtod_reduce=1 --output="/w/$1.json"
}

cd /tmp
null_blk irqmode=1
scheduler nullb0 none
measure untraced

blktrace -d /dev/nullb0 -o peer >/w/blktrace.out &
pause 1
measure blktrace
kill -INT $!
wait $!

start_iocap /w/iocap -d /dev/nullb0 -o trace
measure iocap
stop_iocap

start_iocap /w/filtered -d /dev/nullb0 -o trace
read_blocks vda 500
wait_until file_says /sys/kernel/tracing/instances/iocap-*/events/block/block_rq_issue/filter dev
pause 1
measure filtered
stop_iocap
