#!/bin/bash
# The guest's half of capture_cost.py. Its clock counts instructions, so the time that its one CPU
# is not idle is the work of the load, the kernel and the tracer together.
[[ -f /w/.script ]] || { echo "this runs inside the guest: see capture_cost.py" >&2; exit 2; }
set -e
# shellcheck source=tests/kernel/guest/helpers.sh
source /harness/helpers.sh
reads=40000 fsyncs=2000

busy_ns() {
	awk '/^now at/ { busy = $3 } /\.(idle|iowait)_sleeptime/ { busy -= $3 } END { printf "%.0f\n", busy }' /proc/timer_list
}

# read_load COUNT [FIO_FLAG...]
read_load() {
	job --name=load --filename=/dev/nullb0 --rw=randread --norandommap --iodepth=16 --number_ios="$1" \
		--gtod_reduce=1 "${@:2}"
}

fsync_load() {
	job --name=load --filename="/mnt/$((++files))" --ioengine=psync --direct=0 --rw=write --bs=4k --fsync=1 \
		--fallocate=none --create_on_open=1 --size=$((4 * $1))k --gtod_reduce=1
}

# work LOAD COUNT: sets `spent`. In the pause the tracer drains and writes all that is left.
work() {
	local before
	before=$(busy_ns)
	"$1_load" "$2"
	pause 2
	spent=$(($(busy_ns) - before))
}

# measure LOAD COUNT NAME: a run of 16 operations is subtracted, so that what is fixed cancels out.
measure() {
	work "$1" 16 # This one pays for whatever happens only once.
	work "$1" 16
	local fixed=$spent
	work "$1" $(($2 + 16))
	echo "cost $1 $3 $(((spent - fixed) / $2))" >>/w/results
}

# start blktrace|iocap|light|waits|stacks [FLAG...]
start() {
	rm -f tracer.err
	case $1 in
	blktrace)
		blktrace -d /dev/nullb0 -o trace "${@:2}" >tracer.err 2>&1 &
		tracer=$!
		pause 1
		return
		;;
	light | waits) set -- "$1" "--$1" "${@:2}" ;;
	stacks) set -- "$1" --call-stacks "${@:2}" ;;
	esac
	start_iocap tracer -d /dev/nullb0 -o trace "${@:2}"
	tracer=$iocap
}

# Fails if the tracer lost events.
stop() {
	kill -INT "$tracer"
	wait "$tracer"
	rm trace.*
	! grep -qE 'were lost|stream lost|dropped +[1-9]' tracer.err
}

# loss_free TRACER KIB: lowers the rate until nothing is lost. The first rate is no limit.
loss_free() {
	for rate in 0 64000 48000 32000 16000 8000; do
		start "$1" -b "$2" -n 4
		read_load $((rate && rate < reads ? rate : reads)) --rate_iops=$rate
		stop || continue
		echo "rate $2 $1 $(grep -m1 '"iops"' fio.json | tr -dc '0-9.')" >>/w/results
		return
	done
	echo "rate $2 $1 0" >>/w/results
}

cd /tmp
null_blk irqmode=1
scheduler nullb0 none
measure read $reads untraced
for name in blktrace iocap light; do
	start $name
	measure read $reads $name
	stop
done
start iocap
read_blocks vda 500
wait_until file_says /sys/kernel/tracing/instances/iocap-*/events/block/block_rq_issue/filter dev
measure read $reads filtered
stop

for kib in 512 32; do
	for name in blktrace iocap light; do
		loss_free $name $kib
	done
done

rmmod null_blk
null_blk irqmode=1 memory_backed=1
scheduler nullb0 none
mount_fresh ext4 /dev/nullb0
measure fsync $fsyncs untraced
for name in iocap waits stacks; do
	start $name
	measure fsync $fsyncs $name
	stop
done
