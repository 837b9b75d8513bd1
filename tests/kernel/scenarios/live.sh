#!/bin/bash
# `ioparse live -d`, which starts iocap itself: on a screen, and in blocks.

in_tmux() {
	tmux -S /tmp/live.tmux -f /dev/null "$@"
}

# screen_says NAME PATTERN: keeps the screen in NAME.screen.
screen_says() {
	in_tmux capture-pane -p >"$1.screen"
	grep -qE "$2" "$1.screen"
}

is_not_tracing() {
	[[ -z $(instances) ]]
}

scenario_live() {
	local live
	null_blk irqmode=2 completion_nsec=5000000
	mkdir -p /dev/pts
	mountpoint -q /dev/pts || mount -t devpts devpts /dev/pts
	dd if=/dev/nullb0 of=/dev/null bs=4k iflag=direct status=none &

	in_tmux new-session -d -x 80 -y 24 'ioparse live -d /dev/nullb0 --waits; echo $? >screen.status'
	wait_until screen_says parties '^dd '
	in_tmux send-keys 3
	wait_until screen_says waits '^dd .* read '
	in_tmux send-keys q
	wait_until test -s screen.status
	instances >instances.screen

	attempt blocks ioparse live -d /dev/nullb0 --interval 200ms -n 2
	instances >instances.blocks
	attempt missing ioparse live -d /dev/missing

	ioparse live -d /dev/nullb0 --interval 200ms >killed.out &
	live=$!
	wait_until file_says killed.out nullb0
	kill -KILL $live
	wait_until is_not_tracing
}
