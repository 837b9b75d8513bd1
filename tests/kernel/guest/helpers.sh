#!/bin/bash
# What scenarios share. A scenario runs under `set -e` in its own empty folder, which is its result.

run_scenario() {
	set -eE
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $?: $BASH_COMMAND" >&2' ERR
	"$1"
}

# defer COMMAND...: runs it once the scenario has ended, however it ended; the latest first.
defer() {
	echo "${*@Q}" >>/tmp/deferred
}

run_deferred() {
	local commands=() i
	[[ -f /tmp/deferred ]] || return 0
	mapfile -t commands </tmp/deferred
	rm /tmp/deferred
	for ((i = ${#commands[@]} - 1; i >= 0; i--)); do
		eval "${commands[i]}" || true
	done
}

# Sleeps without starting a process, which is slow under emulation.
pause() {
	[[ -p /tmp/never ]] || mkfifo /tmp/never
	read -rt "$1" <>/tmp/never || true
}

# wait_until COMMAND...: fails after a minute.
wait_until() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2; return 1; }
		pause 0.05
	done
}

file_says() {
	[[ -f $1 && $(<"$1") == *"$2"* ]]
}

# attempt NAME COMMAND...: runs what may fail, and keeps NAME.out, NAME.err and NAME.status.
attempt() {
	local status=0
	"${@:2}" >"$1.out" 2>"$1.err" || status=$?
	echo $status >"$1.status"
}

# Devices. Each is put back as it was when the scenario ends.

job() {
	fio --randseed=1 --output-format=json --output=fio.json --ioengine=libaio --direct=1 "$@"
}

# set_queue DEVICE SETTING VALUE
set_queue() {
	local file=/sys/block/$1/queue/$2 old
	old=$(<"$file")
	old=${old#*[} old=${old%]*}
	defer eval "echo $old >$file"
	echo "$3" >"$file"
}

scheduler() {
	[[ $2 != bfq ]] || modprobe bfq
	set_queue "$1" scheduler "$2"
}

# null_blk PARAMETER...: makes /dev/nullb0.
null_blk() {
	modprobe null_blk gb=1 "$@"
	defer wait_until rmmod null_blk
}

# scsi_debug PARAMETER...: makes /dev/sdb, and waits for the kernel to finish probing it.
scsi_debug() {
	modprobe scsi_debug dev_size_mb=256 "$@"
	defer wait_until rmmod scsi_debug
	wait_until test -b /dev/sdb
	: </dev/sdb
	settle sdb
}

# partition DEVICE [SFDISK_LINE...]: one partition over the whole disk unless told otherwise.
partition() {
	printf '%s\n' "${2:-start=2048}" "${@:3}" | sfdisk -q --wipe always "/dev/$1" 2>/dev/null
	defer wipefs -qa "/dev/$1"
}

# mount_fresh ext4|xfs DEVICE_PATH [MOUNT_OPTIONS]: an empty, quiet file system at /mnt.
mount_fresh() {
	local options=${3:-defaults}
	# ext4 would otherwise read its bitmaps at a random moment in the next five seconds.
	[[ $1 != ext4 ]] || options+=,no_prefetch_block_bitmaps
	case $1 in
	ext4) mkfs.ext4 -qF -b 4096 -N 4096 -J size=16 -E nodiscard,lazy_itable_init=0,lazy_journal_init=1 "$2" ;;
	xfs) mkfs.xfs -qfK "$2" ;;
	esac
	mount -t "$1" -o "$options" "$2" /mnt
	defer umount /mnt
	sync
}

# diskstats DEVICE...: their lines of /proc/diskstats.
diskstats() {
	local line fields
	while IFS= read -r line; do
		read -ra fields <<<"$line"
		[[ " $* " != *" ${fields[2]} "* ]] || echo "$line"
	done </proc/diskstats
}

is_idle() {
	local before fields
	before=$(diskstats "$@")
	while read -ra fields; do
		((fields[11] == 0)) || return 1
	done <<<"$before"
	pause 0.1
	[[ $(diskstats "$@") == "$before" ]]
}

settle() {
	wait_until is_idle "$@"
}

# Captures.

# start_iocap NAME ARGUMENT...: returns once it is tracing, with its pid in $iocap and its messages
# going to NAME.err.
start_iocap() {
	# The messages of an earlier run must be gone before the wait begins.
	: >"$1.err"
	iocap "${@:2}" 2>"$1.err" &
	iocap=$!
	wait_until is_tracing_or_gone "$1.err" $iocap
	file_says "$1.err" Tracing || { cat "$1.err" >&2; return 1; }
}

is_tracing_or_gone() {
	file_says "$1" Tracing || [[ ! -d /proc/$2 ]]
}

# stop_iocap [PID]: fails unless it exits with 0.
stop_iocap() {
	kill -TERM "${1:-$iocap}"
	wait "${1:-$iocap}"
}

# record DEVICE... [-- IOCAP_FLAG...]: captures to `trace` while the function `workload` runs, and
# keeps diskstats.before and diskstats.after, both taken with the devices idle and the capture on.
record() {
	local devices=()
	while (($#)) && [[ $1 != -- ]]; do
		devices+=("$1")
		shift
	done
	settle "${devices[@]}"
	start_iocap iocap -o trace "${@:2}" "${devices[@]/#//dev/}"
	diskstats "${devices[@]}" >diskstats.before
	workload
	settle "${devices[@]}"
	diskstats "${devices[@]}" >diskstats.after
	stop_iocap $iocap
}

# read_blocks DEVICE COUNT [DD_FLAG...]: so many reads of 4 KiB. It starts far faster than fio.
read_blocks() {
	dd if="/dev/$1" of=/dev/null bs=4k count="$2" iflag=direct status=none "${@:3}"
}

# read_blocks_on CPU DEVICE COUNT [DD_FLAG...]
read_blocks_on() (
	taskset -pc "$1" $BASHPID >/dev/null
	read_blocks "${@:2}"
)

write_blocks() {
	dd if=/dev/zero of="/dev/$1" bs=4k count="$2" oflag=direct status=none "${@:3}"
}

# The ftrace instances that exist.
instances() {
	local folder
	for folder in /sys/kernel/tracing/instances/*/; do
		[[ ! -d $folder ]] || basename "$folder"
	done
}

# has_completed DEVICE COUNT: at least so many reads since it appeared.
has_completed() {
	local fields
	read -ra fields <"/sys/block/$1/stat"
	((fields[0] >= $2))
}
