#!/bin/bash
# What can go wrong around a capture.

scenario_refusals() {
	mkdir -m 777 out
	cd out || return
	attempt ../no_root setpriv --reuid=65534 --regid=65534 --clear-groups iocap -d /dev/vda -o trace
	attempt ../no_tracefs unshare -m sh -c \
		'umount -l /sys/kernel/tracing /sys/kernel/debug; iocap -d /dev/vda -o trace'
	attempt ../no_device iocap -d /dev/sdz -o trace
	attempt ../not_block iocap -d /dev/null -o trace
	attempt ../not_on_block iocap -d /tmp -o trace
	attempt ../no_folder iocap -d /dev/vda -o missing/trace
	attempt ../no_memory iocap -d /dev/vda -D new -b 1048576 -n 64
	attempt ../no_server iocap -d /dev/vda -h 127.0.0.1 -p 9
	instances >../instances
}

scenario_overrun() {
	null_blk
	scheduler nullb0 none
	start_iocap iocap -d /dev/nullb0 -o trace -b 4 -n 4
	for _ in 1 2; do
		kill -STOP "$iocap"
		read_blocks_on 1 nullb0 1000
		kill -CONT "$iocap"
		wait_until buffers_are_empty
	done
	cat /sys/kernel/tracing/instances/iocap-*/per_cpu/cpu*/stats >kernel.stats
	stop_iocap
	mkdir alone
	cp trace.blktrace.* alone
}

buffers_are_empty() {
	! grep -q '^entries: [1-9]' /sys/kernel/tracing/instances/iocap-*/per_cpu/cpu*/stats
}

# has_records NAME COUNT: the capture's files hold at least so many.
has_records() {
	(($(cat "$1".blktrace.* | wc -c) >= $2 * 48))
}

scenario_sigkill() {
	start_iocap live -d /dev/sda -o live
	local live=$iocap
	start_iocap iocap -d /dev/vda -o trace --files
	read_blocks vda 50
	# A second and a bit, in steps, so that one pause of the host cannot use it all up.
	for _ in {1..12}; do pause 0.1; done
	kill -KILL "$iocap"
	wait "$iocap" || true
	wait_until file_says /sys/kernel/tracing/instances/iocap-"$iocap"-*/tracing_on 0
	cat /sys/kernel/tracing/instances/iocap-"$iocap"-*/buffer_size_kb >stale.kib
	mkdir /sys/kernel/tracing/instances/iocap-notes
	defer rmdir /sys/kernel/tracing/instances/iocap-notes
	iocap -d /dev/vda -o next -w 1ms 2>next.err
	instances >instances
	read_blocks sda 5
	stop_iocap "$live"
}

scenario_started_together() {
	local pids=() name
	for name in a b c d; do
		(for _ in 1 2 3; do iocap -d /dev/vda -o $name -w 1ms -b 64; done) 2>>all.err &
		pids+=($!)
	done
	wait "${pids[@]}"
	instances >instances
}

scenario_output_fails() {
	null_blk
	mount -t tmpfs -o size=256k small /mnt
	defer umount /mnt
	start_iocap full -d /dev/nullb0 -o /mnt/full
	read_blocks nullb0 3000
	attempt full_wait wait "$iocap"
	cp /mnt/full.blktrace.* .

	{ attempt closed_wait sh -c 'exec iocap -d /dev/nullb0 -o - 2>closed.err >&3' 3>&1; } | head -c 1 >/dev/null

	mkfifo /tmp/unread
	exec 4<>/tmp/unread
	start_iocap stuck -d /dev/nullb0 -o - >&4
	read_blocks nullb0 1000
	kill -TERM "$iocap"
	wait_until file_says /sys/kernel/tracing/instances/iocap-*/tracing_on 0
	pause 1.2
	kill -TERM "$iocap"
	attempt stuck_wait wait "$iocap"
	instances >instances
}

scenario_device_removed() {
	scsi_debug ndelay=1000000
	start_iocap iocap -d /dev/sdb -o trace
	attempt dd read_blocks sdb 60000 &
	wait_until has_records trace 40
	echo 1 >/sys/block/sdb/device/delete
	wait "$iocap"
	instances >instances
}

scenario_company() {
	local top=/sys/kernel/tracing
	defer eval "echo 0 >$top/events/enable; echo 1 >$top/options/overwrite; echo >$top/trace"
	echo 0 >$top/options/overwrite
	echo 1 >$top/events/block/block_rq_issue/enable
	settings() { grep . $top/{tracing_on,trace_clock,buffer_size_kb,set_event,trace_options,current_tracer}; }
	settings >top.before
	start_iocap second -d /dev/vda -o second
	local second=$iocap
	workload() {
		write_blocks vda 20
		iocap -d /dev/vda -o /tmp/brief -w 1ms 2>brief.err
		write_blocks vda 20
	}
	record_both vda
	stop_iocap "$second"
	settings >top.after
	cp $top/trace top.trace
}

scenario_replacing() {
	mkdir out
	iocap -D out -o trace --files /dev/vda /dev/sda -w 1ms 2>first.err
	touch out/trace.{blktrace.7,old.blktrace.0,txt}
	md5sum out/* >sums
	attempt bad_command iocap -D out -o trace -d /dev/vda -- no-such-program
	md5sum --quiet -c sums
	ls -A out >after_failure

	echo precious >victim
	ln -s ../victim out/trace.blktrace.0
	ln -sf ../victim out/trace.meta.json
	SUDO_UID=1234 SUDO_GID=5678 start_iocap second -D out -o trace -d /dev/vda
	attempt same_name iocap -D out -o trace -d /dev/sda -w 1ms
	stop_iocap
	(cd out && stat -c '%n %a %u %g %F' -- *) >after_success
	ls -A out >everything
}

scenario_lockdown() {
	mount -t securityfs security /sys/kernel/security
	echo integrity >/sys/kernel/security/lockdown
	attempt blktrace blktrace -d /dev/vda -D peer -w 1
	workload() { read_blocks vda 10; }
	record vda -- --waits
	echo confidentiality >/sys/kernel/security/lockdown
	attempt confidential iocap -d /dev/vda -o secret -w 1ms
}
