#!/bin/bash
# Captures sent over the guest's loopback.

# is_listening PORT
is_listening() {
	grep -q ":$(printf %04X "$1") 00000000:0000 0A" /proc/net/tcp
}

# start_listener PORT: its pid is "$listener", and it writes into the folder `received`.
start_listener() {
	iocap --listen --bind 127.0.0.1 --port "$1" -D received 2>listener.err &
	listener=$!
	wait_until is_listening "$1"
}

scenario_to_blktrace() {
	mkdir received
	(cd received && exec stdbuf -oL blktrace -l >../server.out 2>&1) &
	local server=$!
	wait_until is_listening 8462
	start_iocap iocap -h 127.0.0.1 /dev/vda /dev/sda
	diskstats vda sda >diskstats.before
	read_blocks vda 500
	write_blocks sda 20
	diskstats vda sda >diskstats.after
	stop_iocap
	wait_until file_says server.out Total
	kill -INT "$server"
	wait "$server" || true
}

scenario_from_blktrace() {
	start_listener 8463
	blktrace -s -h 127.0.0.1 -p 8463 -d /dev/vda >client.out 2>&1 &
	local client=$!
	wait_until has_blktrace_started "$client"
	write_blocks vda 30
	kill -INT "$client"
	wait "$client"
	wait_until file_says listener.err Received
	stop_iocap "$listener"
}

scenario_server_goes_away() {
	start_listener 8464
	start_iocap iocap --host localhost --port 8464 -d /dev/vda
	read_blocks vda 30
	has_arrived() { (($(cat received/*/vda.* | wc -c) >= 120 * 48)); }
	wait_until has_arrived
	kill -KILL "$listener"
	attempt iocap_wait wait "$iocap"
	instances >instances
}
