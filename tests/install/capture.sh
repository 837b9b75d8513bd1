#!/bin/bash
# Runs in the guest: each copy of iocap under /w records 50 reads, and its own ioparse reports on them.
set -eu
[[ -f /w/.script ]] || { echo "this traces the kernel: it runs only inside the guest" >&2; exit 2; }
reads=(dd if=/dev/vda of=/dev/null bs=4096 count=50 iflag=direct)

for copy in /w/*/; do
	cd "$copy"
	usr/bin/iocap -d /dev/vda -o installed -- "${reads[@]}"
	usr/bin/ioparse report installed --format json -o installed.json

	# A root with no library at all.
	root=$(mktemp -d)
	cp iocap-static /boot/busybox "$root"
	for folder in dev proc sys; do
		mkdir "$root/$folder"
		mount --rbind /$folder "$root/$folder"
	done
	chroot "$root" /iocap-static -d /dev/vda -o static -- /busybox "${reads[@]}"
	usr/bin/ioparse report "$root/static" --format json -o static.json
done
