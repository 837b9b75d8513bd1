#!/bin/bash
# The flight recorder, left running.

# times_said TEXT COUNT
times_said() {
	(($(grep -c "$1" iocap.err) >= $2))
}

# hang_until COMMAND...: the volume `data` holds a new write every so often, until that succeeds.
hang_until() {
	local writers=()
	dmsetup suspend data
	write_blocks dm-0 1 conv=notrunc &
	writers+=($!)
	wait_until "$@"
	for _ in 1 2 3 4; do
		write_blocks dm-0 1 conv=notrunc &
		writers+=($!)
		pause 0.4
	done
	cp metrics.prom hanging.prom 2>/dev/null || true
	dmsetup resume data
	wait "${writers[@]}"
}

scenario_repeated_hangs() {
	volume data '0 2048 linear /dev/vda 0'
	defer dmsetup resume data
	# shellcheck disable=SC2016
	start_iocap iocap -d /dev/dm-0 -D dumps --ring 1M --trigger-latency 1s --after 100ms --keep 3 \
		--metrics metrics.prom --on-dump 'echo "$IOCAP_DUMP $IOCAP_REASON $1" >>hooks; cp "$1".* copies'
	mkdir copies
	read_blocks dm-0 10
	for incident in 1 2; do
		hang_until times_said ^Wrote $((2 * incident - 1))
		wait_until times_said 'Armed again' $incident
	done
	wait_until times_said ^Wrote 4
	stop_iocap
}

# A frozen file system sends no request, so only the wait shows.
scenario_long_wait() {
	mount_fresh ext4 /dev/vda
	start_iocap iocap -d /dev/vda -D dumps --ring 4M --trigger-wait 3s --after 200ms
	fsfreeze -f /mnt
	defer fsfreeze -u /mnt
	dd if=/dev/zero of=/mnt/table bs=4k count=1 status=none &
	wait_until times_said ^Wrote 1
	fsfreeze -u /mnt
	wait $!
	wait_until times_said ^Wrote 2
	stop_iocap
}

# dump_now COUNT
dump_now() {
	kill -USR1 "$iocap"
	wait_until times_said '^Wrote\|dump is lost' "$1"
}

scenario_keep_and_full_disk() {
	local flags=(-d /dev/vda -o db -D /mnt --ring 1M --after 0) first
	mount -t tmpfs -o size=4M small /mnt
	defer umount /mnt
	start_iocap iocap "${flags[@]}"
	dump_now 1
	stop_iocap
	echo mine >/mnt/db-20200101-000000.blktrace.0
	ls /mnt >not_its_own

	start_iocap iocap "${flags[@]}" --keep 2
	dump_now 1
	dump_now 2
	stop_iocap
	mv iocap.err first_run.err
	first=$(sed -n 's/^Wrote.* report //p' first_run.err | head -n 1)
	echo notes >"$first.txt"

	# The first command fails, and the others outlast iocap.
	start_iocap iocap "${flags[@]}" --keep 2 --metrics metrics.prom \
		--on-dump '[ -e ran ] || { : >ran; exit 3; }; exec sleep 200'
	read_blocks vda 10
	dump_now 1
	cat /dev/zero >/mnt/filler 2>/dev/null || true
	ls /mnt >before_full
	dump_now 2
	ls /mnt >after_full
	rm /mnt/filler
	dump_now 3
	stop_iocap
	ls /mnt >at_end
}

scenario_metrics() {
	scsi_debug
	start_iocap iocap -d /dev/sdb -o 'a"b' -D dumps --ring 1M --metrics metrics.prom
	diskstats sdb >diskstats.before
	read_blocks sdb 40
	write_blocks sdb 25
	echo 2 >/sys/bus/pseudo/drivers/scsi_debug/opts # a medium error at sector 4660
	attempt dd read_blocks sdb 1 skip=582
	settle sdb
	diskstats sdb >diskstats.after
	cp metrics.prom running.prom
	stop_iocap
}

# systemd runs as the first process of new namespaces, and knows no unit but ours.
scenario_systemd_unit() {
	local units=/tmp/units name
	mount_fresh ext4 /dev/vda
	chmod 777 /mnt
	mkdir -p $units /tmp/etc/iocap /var/lib /var/tmp /opt/bin
	cp /tmp/bin/* /opt/bin/
	sed 's|@BINDIR@|/opt/bin|' /w/scenarios/iocap@.service.in >$units/iocap@.service
	for name in sysinit basic shutdown; do
		printf '[Unit]\nDefaultDependencies=no\n' >$units/$name.target
	done
	mkdir -p $units/iocap@.service.d
	printf '[Service]\nStandardError=append:%s/iocap.err\n' "$PWD" >$units/iocap@.service.d/log.conf
	cp /etc/{passwd,group,ld.so.cache} /tmp/etc/
	echo "OPTIONS=--stack --files --ring 4M --keep 2 --after 0 --waits" >/tmp/etc/iocap/mnt.conf
	cat >/tmp/etc/iocap/on-dump <<-'END'
		#!/bin/sh
		grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status >"$1.status"
		head -c 1 /dev/vda 2>"$1.disk" >/dev/null
		/opt/bin/ioparse report --format json -o "$1.report" "$1"
	END
	chmod +x /tmp/etc/iocap/on-dump
	defer rm -rf $units /tmp/etc /var/lib/iocap /opt/bin
	SYSTEMD_UNIT_PATH=$units SYSTEMD_GENERATOR_PATH=/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none container=test \
		unshare --mount --pid --fork --kill-child --mount-proc sh -c \
		'mount --bind /tmp/etc /etc; mount -t tmpfs run /run; mount -t cgroup2 none /sys/fs/cgroup
		exec /usr/lib/systemd/systemd --unit=iocap@mnt.service --log-target=console' >systemd.log 2>&1 &
	local unshare=$! systemd
	wait_until test -e iocap.err
	wait_until grep -qs '^Tracing\|^iocap: [^w]' iocap.err
	file_says iocap.err Tracing
	systemd=$(<"/proc/$unshare/task/$unshare/children")
	inside() { nsenter -t "${systemd% }" --mount --pid "$@"; }
	inside setpriv --reuid nobody sh -c \
		'exec 3>/mnt/table; dd if=/dev/zero of=/mnt/table bs=4k count=20 oflag=direct status=none; sync /mnt/table; exec sleep 100' &
	wait_until test -s /mnt/table
	pause 3
	inside kill -USR1 "$(sed -n 's/.*kill -USR1 \([0-9]*\).*/\1/p' iocap.err)"
	has_reported() { compgen -G '/var/lib/iocap/mnt/*.report' >/dev/null; }
	wait_until has_reported
	inside cat /run/iocap/mnt.prom >metrics.prom
	cp -r /var/lib/iocap/mnt dumps
	kill -KILL "${systemd% }"
	wait "$unshare" || true
	iocap -k 2>/dev/null
}
