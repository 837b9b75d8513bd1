#!/bin/bash
# blktrace's flags, and iocap's conveniences.

enabled_events() {
	cat /sys/kernel/tracing/instances/iocap-*/set_event
}

scenario_masks() {
	start_iocap issue -d /dev/vda -o issue -a issue --act-mask=complete -b 64 -n 8 -r /sys/kernel/debug
	local issue=$iocap
	enabled_events >issue.events
	cat /sys/kernel/tracing/instances/iocap-*/buffer_size_kb >issue.kib
	start_iocap write -d /dev/vda -o write -A 2 -s
	read_blocks vda 5
	write_blocks vda 3
	stop_iocap "$issue"
	stop_iocap
}

scenario_long_forms() {
	echo /dev/vda >devices
	start_iocap iocap --input-devs=devices --output-dir=out --output=long --stopwatch=1h --set-mask=2 \
		--buffer-size=32 --num-sub-buffers=4 --no-sendfile --relay=/sys/kernel/debug
	cat /sys/kernel/tracing/instances/iocap-*/buffer_size_kb >buffer.kib
	read_blocks vda 5
	write_blocks vda 3
	iocap --kill --dev=/dev/vda 2>kill.err
	wait "$iocap"
}

scenario_stopping() {
	local signal
	for signal in INT HUP; do
		start_iocap $signal -d /dev/vda -o $signal
		read_blocks vda 5
		kill -$signal "$iocap"
		wait "$iocap"
	done
	iocap /dev/vda /dev/sda -D new -w 1 2>stopwatch.err

	start_iocap bystander -d /dev/sda -o bystander
	local bystander=$iocap
	start_iocap killed -d /dev/vda -o killed
	iocap -k -d /dev/vda 2>kill.err
	wait "$iocap"
	instances >after_kill.instances
	stop_iocap "$bystander"
	instances >end.instances
}

scenario_command() {
	local reader=(dd if=/dev/vda of=/dev/null bs=4k count=6 iflag=direct status=none)
	iocap -d /dev/vda -o trace -- "${reader[@]}" 2>iocap.err
	attempt failing iocap -d /dev/vda -o failing -- sh -c 'exit 7'
	attempt pipe iocap -d /dev/vda -d /dev/sda -o - -- sh -c "echo chatter; ${reader[*]}"
	start_iocap silent -d /dev/vda -o - >silent.out
	read_blocks vda 1
	has_grown() { (($(grep -ac '"type":"sample"' silent.out) >= 4)); }
	wait_until has_grown
	read_blocks vda 1
	stop_iocap
	attempt outlasting iocap -d /dev/vda -o outlasting -w 1ms -- sh -c 'sleep 1; echo finished'
	start_iocap signalled -d /dev/vda -o signalled -- sleep 100
	kill -TERM "$iocap"
	attempt signalled_wait wait "$iocap"
}

scenario_compress_and_limit() {
	null_blk
	start_iocap limited -d /dev/nullb0 -o limited --max-size 100k
	local limited=$iocap
	workload() {
		read_blocks_on 0 nullb0 1000 &
		read_blocks_on 1 nullb0 1000 skip=5000
		wait $!
	}
	record nullb0 -- --compress
	wait "$limited"
}

scenario_terminal() {
	mkdir -p /dev/pts
	mount -t devpts devpts /dev/pts
	defer umount /dev/pts
	script -qec 'iocap -d /dev/vda -o trace -w 2.5; iocap -d /dev/vda -o -' /dev/null >screen || true
}

# Only the traced disk is busy at first, and then only another.
scenario_busy_neighbour_disk() {
	null_blk
	has_filter() { file_says /sys/kernel/tracing/instances/iocap-*/events/block/block_rq_issue/filter "$1"; }
	workload() {
		read_blocks vda 20
		has_filter none
		read_blocks nullb0 1000
		wait_until has_filter 'dev =='
		read_blocks nullb0 1000
		read_blocks vda 20
	}
	record vda
}

scenario_idle() {
	switches() { cat /proc/"$iocap"/task/*/status | awk '/^voluntary_ctxt/ { n += $2 } END { print n }'; }
	start_iocap iocap -d /dev/vda -o trace
	pause 1
	echo "$(switches) $EPOCHREALTIME" >wakes
	pause 3
	echo "$(switches) $EPOCHREALTIME" >>wakes
	stop_iocap
}

scenario_full_speed() {
	null_blk
	start_iocap iocap -d /dev/nullb0 -o /tmp/full/
	defer rm -r /tmp/full
	job --name=flat-out --filename=/dev/nullb0 --rw=randread --norandommap --iodepth=32 --numjobs=2 \
		--time_based --runtime=30 --group_reporting --gtod_reduce=1
	cat /sys/kernel/tracing/instances/iocap-*/per_cpu/cpu*/stats >kernel.stats
	stop_iocap
}

# Buffered writes of single sectors are merged, which the report must follow without G.
scenario_light() {
	scheduler vda mq-deadline
	workload() {
		dd if=/dev/zero of=/dev/vda bs=512 count=2000 conv=fsync status=none
		read_blocks vda 50
	}
	record vda -- --light
	start_iocap killed -d /dev/vda -o killed --light
	read_blocks vda 20
	wait_until has_records killed 60
	kill -KILL "$iocap"
	wait "$iocap" || true
	iocap -k
}
