#!/bin/bash
# What `iocap --files` costs while a busy process holds 100,000 files open. It runs in the guest:
#
#   mkdir -p /tmp/work/bin && cp build/iocap build/ioparse /tmp/work/bin
#   tests/kernel/guest/boot -i -t 1800 /tmp/work tests/bench/open_files.sh
[[ -f /w/.script ]] || { echo "this formats a disk: it runs only inside the guest" >&2; exit 2; }
set -e
# shellcheck source=tests/kernel/guest/helpers.sh
source /harness/helpers.sh
files=100000

show() {
	local on_cpu_ns memory
	read -r on_cpu_ns _ <"/proc/$scanner/schedstat"
	memory=$(grep VmHWM "/proc/$scanner/status")
	echo "after $((SECONDS - began)) s: $(grep -c '"claim"' trace.files.jsonl) files known," \
		"$((on_cpu_ns / 1000000)) ms of CPU, ${memory//[^0-9]/} KiB of memory"
}

cd /tmp
mkfs.ext4 -qF -b 4096 -N $((files + 1000)) -O ^has_journal /dev/vda
mount /dev/vda /mnt
echo $((2 * files)) >/proc/sys/fs/file-max
ulimit -n $((files + 100))
python3 -c "
import os, time
for i in range($files):
    os.posix_fallocate(os.open(f'/mnt/{i}', os.O_CREAT | os.O_RDWR), 0, 4096)
os.sync()
busy = os.open('ready', os.O_CREAT | os.O_WRONLY)
while os.pwrite(busy, b'x', 0):
    time.sleep(0.1)" &
until [[ -f ready ]]; do pause 1; done

start_iocap iocap --files -d /dev/vda -o trace
began=$SECONDS
read -r scanner _ <"/proc/$iocap/task/$iocap/children" || true
for _ in {1..8}; do
	pause 20
	show
done
stop_iocap
cat iocap.err
du -k trace.files.jsonl
cp trace.* /w
