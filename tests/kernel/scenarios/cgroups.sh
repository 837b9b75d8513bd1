#!/bin/bash
# What a capture records of cgroups, swap and titles.

scenario_cgroup_limits() {
	local top=/sys/fs/cgroup parent=/sys/fs/cgroup/tenant folder worker
	mount -t cgroup2 none $top
	defer umount $top
	mkdir -p $parent/db
	defer wait_until rmdir $parent/db $parent
	for folder in $top $parent; do
		echo '+io +memory' >"$folder/cgroup.subtree_control"
		defer eval "echo '-io -memory' >$folder/cgroup.subtree_control"
	done
	echo "$(</sys/block/vda/dev) riops=100" >$parent/io.max
	echo 200M >$parent/db/memory.high
	partition sda
	mkswap -q /dev/sda1
	swapon /dev/sda1
	defer swapoff /dev/sda1
	workload() {
		wait_until file_says trace.samples.jsonl '"sample"'
		(
			echo 0 >"$parent/db/cgroup.procs"
			exec -a 'db: writer --password=hunter2' dd if=/dev/vda of=/dev/null bs=4k iflag=direct status=none
		) &
		worker=$!
		wait_until file_says trace.samples.jsonl 'db: writer'
		wait_until file_says trace.samples.jsonl '"riops"'
		kill "$worker"
		wait "$worker" || true
	}
	record vda -- --files
	cp $parent/db/io.stat $parent/db/io.pressure .
}
