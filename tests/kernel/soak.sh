#!/bin/bash
# Runs in the guest, for `make soak`: a recorder goes through a hang every half minute, among many
# short-lived processes. It must catch every hang, and its memory must stay level.
set -eu
[[ -f /w/.script ]] || { echo "this suspends a disk: run it with \`make soak\`" >&2; exit 2; }
# shellcheck source=tests/kernel/guest/helpers.sh
source /harness/helpers.sh
minutes=$(</w/minutes) hangs=0 processes=0
max_growth_kib=1024

# The capture's own process and its child, with what they hold in nameless files.
memory_kib() {
	local pid
	for pid in $iocap $(cat /proc/"$iocap"/task/*/children); do
		awk '/^RssAnon/ { print $2 }' "/proc/$pid/status" 2>/dev/null || true
	done | awk '{ sum += $1 } END { print sum }'
}

side_files_kib() {
	find "/proc/$iocap/fd" -lname '/memfd:*' -exec stat -Lc %b {} + | awk '{ sum += $1 } END { print int(sum / 2) }'
}

cd /tmp
modprobe dm_mod
dmsetup create data --table '0 2048 linear /dev/vda 0'
echo data >/dev/dm-0
read -ra extra </w/flags || true
# shellcheck disable=SC2016
start_iocap iocap -d /dev/dm-0 -D dumps --ring 2M --trigger-latency 1s --after 1s --keep 5 --compress \
	--metrics metrics.prom --on-dump 'echo "$IOCAP_DUMP" >>hooks' "${extra[@]}"
echo "seconds hangs processes memory_kib side_files_kib" >/w/memory
for ((SECONDS = 0; SECONDS < 60 * minutes; hangs++)); do
	for ((until = SECONDS + 25; SECONDS < until; processes++)); do
		(read -rN 1 </dev/dm-0)
		pause 0.2
	done
	echo "$SECONDS $hangs $processes $(memory_kib) $(side_files_kib)" >>/w/memory
	dmsetup suspend data
	write_blocks dm-0 1 conv=notrunc seek=100 &
	pause 5
	dmsetup resume data
	wait $!
done
pause 5
stop_iocap
cp iocap.err metrics.prom /w/

starts=$(grep -c start hooks) ends=$(grep -c end hooks) kept=$(find dumps -name '*.meta.json' | wc -l)
# The first quarter is left for the fixed-size tables to fill.
growth=$(awk -v from=$((15 * minutes)) 'NR > 1 && $1 >= from { if (!first) first = $4; if ($4 > peak) peak = $4 }
	END { print peak - first }' /w/memory)
echo "$minutes minutes, $processes processes, $hangs hangs: $starts starts and $ends ends dumped, $kept kept."
echo "Memory grew by $growth KiB after the first quarter; the file \`memory\` has every sample."
((starts == hangs && ends == hangs && kept == 5 && growth <= max_growth_kib))
